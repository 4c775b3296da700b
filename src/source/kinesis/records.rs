//! Records as they arrive, and the messages that they hold.

use bytes::Bytes;

use super::clock::micros;
use super::unpack::{Part, unpack};
use crate::model::{Error, ErrorKind, Header, Messages, Offset, Position, Result, Watermark};

pub(super) struct Record {
    pub number: Offset,
    /// Of its arrival, in microseconds since 1970.
    pub time: i64,
    key: Option<Bytes>,
    data: Bytes,
}

impl Record {
    pub(super) fn new(record: aws_sdk_kinesis::types::Record) -> Result<Self> {
        let strange = |what| Error::new(ErrorKind::Source, format!("Kinesis sent a strange record: {what}"));
        let time = record.approximate_arrival_timestamp.ok_or_else(|| strange("it has no arrival time".into()))?;
        Ok(Self {
            number: record.sequence_number.parse::<Offset>().map_err(strange)?.with_index(0),
            time: micros(&time),
            key: record.partition_key.map(Bytes::from),
            data: record.data.into_bytes(),
        })
    }

    /// At least one, and the same every time.
    pub(super) fn into_entries(self, retention_hours: i32) -> impl Iterator<Item = Entry> {
        let read_to = Watermark { time: self.time, retention_hours };
        let entry = move |(part, index)| Entry { offset: self.number.with_index(index), read_to, part };
        unpack(self.key, self.data).into_iter().zip(0..).map(entry)
    }
}

/// One message.
pub(super) struct Entry {
    pub offset: Offset,
    read_to: Watermark,
    part: Part,
}

impl Entry {
    pub(super) fn position_after(&self) -> Position {
        Position { read_to: Some(self.read_to), ..Position::at(self.offset.with_index(self.offset.index() + 1)) }
    }
}

#[derive(Default)]
pub(super) struct Entries {
    entries: Vec<Entry>,
    defects: Vec<(usize, String)>,
}

impl Entries {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn push(&mut self, mut entry: Entry) {
        self.defects.extend(entry.part.defect.take().map(|reason| (self.entries.len(), reason)));
        self.entries.push(entry);
    }
}

impl Messages for Entries {
    fn value(&self, index: usize) -> Option<&[u8]> {
        Some(&self.entries[index].part.value)
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        self.entries[index].part.key.as_deref()
    }

    fn headers(&self, _: usize) -> Vec<Header<'_>> {
        Vec::new()
    }

    fn timestamp(&self, index: usize) -> Option<i64> {
        Some(self.entries[index].read_to.time)
    }

    fn offset(&self, index: usize) -> Offset {
        self.entries[index].offset
    }

    fn position_after(&self, index: usize) -> Position {
        self.entries[index].position_after()
    }

    fn defects(&self) -> &[(usize, String)] {
        &self.defects
    }
}
