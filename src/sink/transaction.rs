//! What one transaction carries.

use bytes::Bytes;
use chrono::{DateTime, Utc};

use crate::model::{Advance, Offset, OwnedMessage, Partition, Reject, Result};

/// Stores rows and their ledger together or not at all.
pub trait Writer: Send {
    /// Those of `keys` that are stored. Called between transactions.
    fn known_keys(&mut self, keys: &[&[u8]]) -> Result<Vec<KnownKey>>;
    /// Opens a transaction with these changes. If they are accepted, `commit` or `roll_back` follows.
    fn write(&mut self, changes: &Changes) -> Result<Written>;
    /// Judges the changes, and stores nothing.
    fn try_out(&mut self, changes: &Changes) -> Result<Written> {
        let verdict = self.write(changes)?;
        if matches!(verdict, Written::Accepted { .. }) {
            self.roll_back()?;
        }
        Ok(verdict)
    }
    /// Fails, storing nothing, unless every advance starts at the stored position and epoch.
    fn commit(&mut self, ledger: Ledger<'_>) -> Result<()>;
    fn roll_back(&mut self) -> Result<()>;
}

pub struct Changes {
    pub keys: Vec<KeyChange>,
    /// To be done in order.
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Step {
    pub rows: Vec<Bytes>,
    pub count: usize,
    pub is_deletion: bool,
}

/// A de-duplication key as it is stored.
pub struct KnownKey {
    pub key: Vec<u8>,
    pub version: i64,
    /// In rising order.
    pub times: Vec<i64>,
}

pub struct KeyChange {
    pub key: Vec<u8>,
    /// The version that was seen; `None` for a new key.
    pub replaces: Option<i64>,
    pub times: Vec<i64>,
}

pub enum Written {
    /// A trigger or a rule can keep rows out of the table.
    Accepted { kept_out: u64 },
    /// At least one row is bad. `row` is a guess at which.
    Refused { reason: String, row: Option<usize> },
    /// Another writer has changed one of the keys, so they must be looked up again.
    Contended,
}

/// What is committed with the rows.
pub struct Ledger<'a> {
    /// One for each partition, with that partition's end as last seen.
    pub advances: Vec<(Advance, Offset)>,
    pub rejects: Vec<Reject<'a>>,
    /// What to add to each. One whose name starts with a date replaces that of an earlier day.
    pub counters: Vec<(String, i64)>,
    pub started: DateTime<Utc>,
    /// In a replay no position moves. These rejects are taken out instead, and must all be there.
    pub replayed: Option<Vec<RejectPlace>>,
}

/// Names a stored reject for as long as that stays unchanged.
pub type RejectPlace = String;

pub struct StoredReject {
    pub places: Vec<RejectPlace>,
    pub partition: Partition,
    pub offset: Offset,
    pub part: u32,
    pub is_part: bool,
    /// Its value is the rejected document, where that was kept.
    pub message: OwnedMessage,
}

impl StoredReject {
    pub fn is_whole(&self) -> bool {
        self.message.value.as_ref().is_some_and(|value| !value.is_empty())
    }
}
