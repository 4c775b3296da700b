//! Messages as a source delivers them.

use std::ops::Range;
use std::sync::Arc;

use super::{Claim, Offset, Partition, Position};

#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}

/// How the reason starts for a message that the source could not unpack. Its bytes are no document.
pub const PACKED: &str = "still packed: ";

/// Messages that stay in the source's own buffers. Whatever a job does not ask for costs nothing.
pub trait Messages: Send + Sync {
    fn value(&self, index: usize) -> Option<&[u8]>;
    fn key(&self, index: usize) -> Option<&[u8]>;
    fn headers(&self, index: usize) -> Vec<Header<'_>>;
    /// Microseconds since 1970.
    fn timestamp(&self, index: usize) -> Option<i64>;
    fn offset(&self, index: usize) -> Offset;
    /// Where reading goes on once this message is loaded.
    fn position_after(&self, index: usize) -> Position;

    /// The messages that the source could not unpack, by rising index, each with the reason.
    fn defects(&self) -> &[(usize, String)] {
        &[]
    }

    fn size(&self, index: usize) -> Size {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        Size { messages: 1, bytes: length(self.value(index)) + length(self.key(index)) }
    }
}

/// A copy that needs no source.
pub struct OwnedMessage {
    pub value: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    pub timestamp: Option<i64>,
}

impl OwnedMessage {
    pub fn copy(messages: &dyn Messages, index: usize) -> Self {
        let owned = <[u8]>::to_vec;
        Self {
            value: messages.value(index).map(owned),
            key: messages.key(index).map(owned),
            headers: messages.headers(index).iter().map(|it| (owned(it.name), it.value.map(owned))).collect(),
            timestamp: messages.timestamp(index),
        }
    }

    pub fn headers(&self) -> Vec<Header<'_>> {
        self.headers.iter().map(|(name, value)| Header { name, value: value.as_deref() }).collect()
    }
}

/// What a reader got in one go.
#[derive(Clone)]
pub struct Chunk {
    pub messages: Arc<dyn Messages>,
    pub runs: Vec<Run>,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub messages: usize,
    /// Of the values and keys.
    pub bytes: usize,
}

impl Size {
    pub fn fits(self, limit: Self) -> bool {
        self.messages <= limit.messages && self.bytes <= limit.bytes
    }

    pub fn reaches(self, limit: Self) -> bool {
        self.messages >= limit.messages || self.bytes >= limit.bytes
    }

    pub fn plus(self, other: Self) -> Self {
        Self { messages: self.messages + other.messages, bytes: self.bytes + other.bytes }
    }

    pub fn minus(self, other: Self) -> Self {
        Self { messages: self.messages.saturating_sub(other.messages), bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

impl Chunk {
    /// Keeps the messages that fit in `room`, but no fewer than `at_least`, and returns the rest.
    pub fn split_off(&mut self, room: Size, at_least: usize) -> Option<Self> {
        if self.size.fits(room) {
            return None;
        }
        let mut kept = Size::default();
        let mut places =
            self.runs.iter().enumerate().flat_map(|(run, it)| it.messages.clone().map(move |index| (run, index)));
        let (run, index) = places.find(|(_, index)| {
            let grown = kept.plus(self.messages.size(*index));
            let is_kept = grown.fits(room) || grown.messages <= at_least;
            kept = if is_kept { grown } else { kept };
            !is_kept
        })?;
        let mut runs = self.runs.split_off(run);
        let cut = &mut runs[0];
        if index > cut.messages.start {
            let middle = self.messages.position_after(index - 1);
            self.runs.push(Run { to: middle, messages: cut.messages.start..index, ..cut.clone() });
            (cut.from, cut.messages.start) = (middle, index);
        }
        let rest = Self { messages: self.messages.clone(), runs, size: self.size.minus(kept) };
        self.size = kept;
        Some(rest)
    }
}

/// All the messages of one partition from one position to another. There may be none.
#[derive(Clone, Debug)]
pub struct Run {
    pub claim: Arc<Claim>,
    pub from: Position,
    pub to: Position,
    pub messages: Range<usize>,
}

/// One message of a chunk.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub partition: &'a Partition,
    pub messages: &'a dyn Messages,
    pub index: usize,
}

impl<'a> Message<'a> {
    pub fn value(self) -> Option<&'a [u8]> {
        self.messages.value(self.index)
    }

    pub fn key(self) -> Option<&'a [u8]> {
        self.messages.key(self.index)
    }

    pub fn headers(self) -> Vec<Header<'a>> {
        self.messages.headers(self.index)
    }

    pub fn timestamp(self) -> Option<i64> {
        self.messages.timestamp(self.index)
    }

    pub fn offset(self) -> Offset {
        self.messages.offset(self.index)
    }
}

/// A message, or one document of a split message, that is set aside.
#[derive(Clone)]
pub struct Reject<'a> {
    pub message: Message<'a>,
    pub part: u32,
    /// It is not all of its message.
    pub is_part: bool,
    pub payload: Option<&'a [u8]>,
    pub reason: &'a str,
}
