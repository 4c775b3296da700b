//! Decoded chunks as one list of records, any stretch of which can be committed.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use bytes::Bytes;
use chrono::{DateTime, Utc};

use super::decode::{Decoded, Record};
use crate::mapping::Outcome;
use crate::model::{Advance, Chunk, Counts, Error, ErrorKind, Message, Partition, Reject, Result, Run};
use crate::observe::TimeSpan;
use crate::sink::Step;

pub(super) struct Batch {
    /// Also what `now()` gives in it.
    pub started: DateTime<Utc>,
    pub records: Vec<Record>,
    /// Of the rows, and of the messages that were rejected.
    pub bytes: usize,
    chunks: Vec<(Chunk, Bytes)>,
}

impl Batch {
    pub(super) fn new() -> Self {
        Self { started: Utc::now(), records: Vec::new(), bytes: 0, chunks: Vec::new() }
    }

    pub(super) fn push(&mut self, decoded: Decoded) {
        let chunk = self.chunks.len() as u32;
        let rejects = decoded.records.iter().filter(|record| matches!(record.outcome, Outcome::Rejected(_)));
        self.bytes += decoded.rows.bytes.len() + rejects.map(|record| record.payload.len()).sum::<usize>();
        self.records.extend(decoded.records.into_iter().map(|record| Record { chunk, ..record }));
        self.chunks.push((decoded.chunk, decoded.rows.bytes.into()));
    }

    /// The writer has them now, and may keep a copy of its own until the commit ends.
    pub(super) fn release_rows(&mut self) {
        self.chunks.iter_mut().for_each(|(_, rows)| *rows = Bytes::new());
    }

    /// A position can be stored only between two messages.
    pub(super) fn is_between_messages(&self, index: usize) -> bool {
        self.records.get(index).is_none_or(|record| record.part == 0)
    }

    fn run_of(&self, record: &Record) -> (&Chunk, &Run) {
        let (chunk, _) = &self.chunks[record.chunk as usize];
        (chunk, &chunk.runs[record.run as usize])
    }

    pub(super) fn message_of(&self, record: &Record) -> Message<'_> {
        let (chunk, run) = self.run_of(record);
        Message { partition: &run.claim.partition, messages: &*chunk.messages, index: record.message as usize }
    }

    pub(super) fn row_of(&self, record: &Record) -> &[u8] {
        &self.chunks[record.chunk as usize].1[record.row.clone()]
    }

    /// The rows of `records`, in as few pieces as can be.
    pub(super) fn step<'r>(&self, records: impl Iterator<Item = &'r Record>, is_deletion: bool) -> Step {
        let (mut pieces, mut count) = (Vec::<(u32, Range<usize>)>::new(), 0);
        for record in records {
            count += record.documents as usize;
            match pieces.last_mut() {
                Some((chunk, bytes)) if *chunk == record.chunk && bytes.end == record.row.start => {
                    bytes.end = record.row.end
                }
                _ => pieces.push((record.chunk, record.row.clone())),
            }
        }
        Step {
            rows: pieces.into_iter().map(|(chunk, bytes)| self.chunks[chunk as usize].1.slice(bytes)).collect(),
            count,
            is_deletion,
        }
    }

    /// How far `range` takes each partition.
    pub(super) fn advances(&self, range: Range<usize>) -> Result<Vec<Advance>> {
        let mut advances: BTreeMap<&Partition, Advance> = BTreeMap::new();
        for records in self.records[range].chunk_by(|a, b| (a.chunk, a.run) == (b.chunk, b.run)) {
            let (chunk, run) = self.run_of(&records[0]);
            let (first, last) = (records[0].message as usize, records[records.len() - 1].last_message());
            let from = if first == run.messages.start { run.from } else { chunk.messages.position_after(first - 1) };
            let to = if last + 1 >= run.messages.end { run.to } else { chunk.messages.position_after(last) };
            let advance = advances.entry(&run.claim.partition).or_insert_with(|| Advance {
                claim: run.claim.clone(),
                from,
                to: from,
            });
            if advance.to.offset != from.offset {
                return Err(Error::new(
                    ErrorKind::Stale,
                    format!("a batch skips from offset {} of {}", advance.to.offset, run.claim.partition),
                ));
            }
            advance.to = to;
        }
        Ok(advances.into_values().collect())
    }

    pub(super) fn time_spans(&self) -> HashMap<&Partition, TimeSpan> {
        let mut spans = HashMap::new();
        for (chunk, _) in &self.chunks {
            let time = |index: Option<usize>| DateTime::from_timestamp_micros(chunk.messages.timestamp(index?)?);
            for Run { claim, messages, .. } in &chunk.runs {
                if let Some((first, last)) = time(messages.clone().next()).zip(time(messages.clone().next_back())) {
                    spans.entry(&claim.partition).or_insert((first, last)).1 = last;
                }
            }
        }
        spans
    }

    /// The counts of `range` if the table takes every row, and its rejects.
    pub(super) fn account(&self, range: Range<usize>) -> (Counts, Vec<Reject<'_>>) {
        let (mut counts, mut rejects) = (Counts::default(), Vec::new());
        for record in &self.records[range] {
            let documents = u64::from(record.documents);
            match &record.outcome {
                Outcome::NoMessage => continue,
                Outcome::Tombstone | Outcome::DeletingTombstone => counts.tombstones += documents,
                Outcome::Deletion => counts.deletions += documents,
                Outcome::Filtered => counts.filtered += documents,
                Outcome::Dropped => counts.dropped += documents,
                Outcome::Row if record.is_duplicate => counts.duplicates += documents,
                Outcome::Row => {
                    counts.loaded += documents;
                    counts.cut_values += u64::from(record.cut_values);
                }
                Outcome::Rejected(reason) => {
                    let message = self.message_of(record);
                    let payload =
                        message.value().map(|value| &value[record.payload.start as usize..record.payload.end as usize]);
                    let is_part = payload.map(<[u8]>::len) != message.value().map(<[u8]>::len);
                    rejects.push(Reject { message, part: record.part, is_part, payload, reason });
                }
            }
            counts.read += if record.part == 0 { documents } else { 0 };
            counts.documents += documents;
            counts.asked_values += u64::from(record.asked_values);
            counts.bytes += record.payload.len() as u64;
        }
        counts.rejected = rejects.len() as u64;
        (counts, rejects)
    }
}
