//! A batch in the journal: noted before any of it is sent, and struck out when all of it is stored.

use chrono::Utc;

use super::journal::{Journal, Pending, Row};
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::sink::Ledger;

pub(super) struct Intent {
    /// The journal's rows that the batch moves, each with its part in it.
    pub rows: Vec<Row>,
    pub token: String,
    /// It is not in the journal yet, so no part of it can be in the table.
    pub is_new: bool,
    /// It is in the journal, but with fewer rejects.
    pub has_more_rejects: bool,
}

/// The row under which a job's replays are noted. No topic has this name.
pub(super) fn replay_partition() -> Partition {
    Partition { topic: String::new(), id: "replay".into() }
}

impl Intent {
    /// The one that the journal has for just these ranges, or else a new one.
    pub(super) fn of(journal: &Journal, ledger: &Ledger<'_>, mapping: &str) -> Result<Self> {
        let moved = || Error::new(ErrorKind::Stale, "the batch does not start where the stored offsets are");
        // Nobody can make this token again, whatever becomes of the topic or the offsets.
        let token = uuid::Uuid::new_v4().simple().to_string();
        let read = ledger.counters.iter().find(|(name, _)| name == "read");
        let (messages, partitions) = match &ledger.replayed {
            Some(places) => (places.len() as u64, 1),
            None => (read.map_or(0, |(_, count)| *count as u64), ledger.advances.len()),
        };
        let rejected = ledger.rejects.len() as u64;
        let pending = |to| Pending {
            token: token.clone(),
            mapping: mapping.to_owned(),
            started: ledger.started,
            messages,
            rejected,
            partitions,
            to,
            places: ledger.replayed.clone().unwrap_or_default(),
        };
        let mut rows = Vec::new();
        if let Some(places) = &ledger.replayed {
            let mut row = journal.rows.get(&replay_partition()).ok_or_else(moved)?.clone();
            let is_repeat = |old: &Pending| places.first().is_some_and(|place| old.places.contains(place));
            row.pending = row.pending.filter(is_repeat).or_else(|| Some(pending(row.position)));
            rows.push(row);
        }
        for (advance, latest) in ledger.advances.iter().filter(|_| ledger.replayed.is_none()) {
            let mut row = journal.rows.get(&advance.claim.partition).ok_or_else(moved)?.clone();
            let to = row.pending.get_or_insert_with(|| pending(advance.to)).to;
            if (row.position.offset, to.offset) != (advance.from.offset, advance.to.offset) {
                return Err(moved());
            }
            row.latest_offset = latest.to_string();
            rows.push(row);
        }
        let mut tokens = rows.iter().filter_map(|row| Some(&row.pending.as_ref()?.token));
        let used = tokens.next().filter(|first| tokens.all(|other| other == *first)).ok_or_else(moved)?.clone();
        let mut has_more_rejects = false;
        for pending in rows.iter_mut().filter_map(|row| row.pending.as_mut()).filter(|it| it.rejected < rejected) {
            (pending.rejected, has_more_rejects) = (rejected, true);
        }
        Ok(Self { rows, is_new: used == token, has_more_rejects, token: used })
    }

    pub(super) fn fulfilled(mut self) -> Vec<Row> {
        for row in &mut self.rows {
            if let Some(Pending { to, started, .. }) = row.pending.take() {
                (row.position, row.batch_start, row.batch_end) = (to, Some(started), Some(Utc::now()));
            }
        }
        self.rows
    }

    pub(super) fn withdrawn(mut self) -> Vec<Row> {
        self.rows.iter_mut().for_each(|row| row.pending = None);
        self.rows
    }
}
