//! Stops a load that rejects too much, before the rejects that break the limit are committed.

use std::collections::VecDeque;

use super::decode::Record;
use crate::config::ErrorLimit;
use crate::mapping::Outcome;

/// With no limit set, this many rejects in a row mean that the table or a mapping is broken.
const LONGEST_STREAK: u64 = 1000;
/// A share is of this many messages.
const WINDOW: u64 = 10_000;

pub(super) struct Guard {
    limit: Option<ErrorLimit>,
    rejected: u64,
    streak: u64,
    seen: u64,
    /// When, by `seen`, each reject of the window came.
    recent: VecDeque<u64>,
}

pub(super) struct Breach {
    /// The record that broke the limit.
    pub at: usize,
    /// How many of the records may still be committed.
    pub keep: usize,
    pub what: String,
}

impl Guard {
    /// `rejected` is the count of this run so far.
    pub(super) fn new(limit: Option<ErrorLimit>, rejected: u64) -> Self {
        Self { limit, rejected, streak: 0, seen: 0, recent: VecDeque::new() }
    }

    pub(super) fn admit(&mut self, records: &[Record]) -> Result<(), Breach> {
        for (at, record) in records.iter().enumerate() {
            self.seen += if record.outcome == Outcome::NoMessage { 0 } else { record.documents.into() };
            match record.outcome {
                Outcome::Row | Outcome::Deletion | Outcome::DeletingTombstone => self.streak = 0,
                Outcome::Rejected(_) => {
                    let Some(what) = self.count_reject() else { continue };
                    // Leaving a streak unread keeps restarts from draining the topic bit by bit.
                    let after_last_row = || records[..at].iter().rposition(Record::is_row).map_or(0, |row| row + 1);
                    return Err(Breach { at, keep: if self.limit.is_some() { at } else { after_last_row() }, what });
                }
                Outcome::Tombstone | Outcome::Filtered | Outcome::Dropped | Outcome::NoMessage => {}
            }
        }
        Ok(())
    }

    fn count_reject(&mut self) -> Option<String> {
        self.rejected += 1;
        self.streak += 1;
        match self.limit {
            None => (self.streak >= LONGEST_STREAK)
                .then(|| format!("{LONGEST_STREAK} messages in a row were rejected, and no error_limit allows that")),
            Some(ErrorLimit::Count(most)) => {
                (self.rejected > most).then(|| format!("more messages were rejected than error_limit = {most} allows"))
            }
            Some(ErrorLimit::Percent(percent)) => {
                self.recent.push_back(self.seen);
                let expired = self.recent.partition_point(|seen| seen + WINDOW <= self.seen);
                self.recent.drain(..expired);
                let is_past = self.recent.len() as f64 > (percent / 100.0 * WINDOW as f64).round();
                is_past.then(|| {
                    format!("more of the last {WINDOW} messages were rejected than error_limit = \"{percent}%\" allows")
                })
            }
        }
    }
}
