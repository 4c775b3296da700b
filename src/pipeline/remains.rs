//! What is kept of messages once their rows are made.
//!
//! A message and the client's record of it take several times the memory of its row. Letting them
//! go early allows large batches, which the database takes faster, and frees memory that is still
//! in the cache. If the database then refuses a row, its message has to be read again.

use std::collections::HashMap;
use std::sync::Arc;

use super::decode::{Decoded, Record};
use crate::mapping::Outcome;
use crate::model::{Header, Messages, Offset, OwnedMessage, Position};

#[derive(Default)]
pub(super) struct Remains {
    /// After the last message of each record, by rising index.
    positions: Vec<(usize, Position)>,
    whole: HashMap<usize, OwnedMessage>,
    /// Of the first and the last message of each run.
    timestamps: HashMap<usize, i64>,
}

impl Decoded {
    /// Keeps the positions between records, and the messages that are rejected or may yet be.
    pub(super) fn release_messages(&mut self) {
        let (messages, runs) = (&*self.chunk.messages, &self.chunk.runs);
        let ends =
            self.records.iter().filter(|it| it.part == 0 && it.outcome != Outcome::NoMessage).map(Record::last_message);
        let positions = ends.map(|index| (index, messages.position_after(index))).collect();
        let mut whole = HashMap::new();
        for record in self.records.iter().filter(|it| it.asked_values > 0 || matches!(it.outcome, Outcome::Rejected(_)))
        {
            let index = record.message as usize;
            whole.entry(index).or_insert_with(|| OwnedMessage::copy(messages, index));
        }
        let edges = runs.iter().flat_map(|run| [run.messages.clone().next(), run.messages.clone().next_back()]);
        let timestamps = edges.filter_map(|index| Some((index?, messages.timestamp(index?)?))).collect();
        self.chunk.messages = Arc::new(Remains { positions, whole, timestamps });
    }
}

impl Messages for Remains {
    fn value(&self, index: usize) -> Option<&[u8]> {
        self.whole.get(&index)?.value.as_deref()
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        self.whole.get(&index)?.key.as_deref()
    }

    fn headers(&self, index: usize) -> Vec<Header<'_>> {
        self.whole.get(&index).map_or(Vec::new(), OwnedMessage::headers)
    }

    fn timestamp(&self, index: usize) -> Option<i64> {
        self.whole.get(&index).map_or_else(|| self.timestamps.get(&index).copied(), |it| it.timestamp)
    }

    fn offset(&self, index: usize) -> Offset {
        self.position_after(index).offset.previous()
    }

    fn position_after(&self, index: usize) -> Position {
        self.positions[self.positions.partition_point(|(kept, _)| *kept < index)].1
    }
}
