//! The offset table as a chain of entries, each of which only one loader can add.
//!
//! An entry is one insert of the rows that change, under a token made from the entry before. Of two
//! loaders that build on the same entry, the table drops the second one's, and reading back tells
//! each whose is there. That is the compare-and-set which the server itself lacks.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::{DateTime, Utc};
use md5::{Digest, Md5};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::catalog::fingerprint_sql;
use super::connection::Connection;
use super::schema::{Books, FORMAT_VERSION};
use crate::model::{Error, ErrorKind, Offset, Partition, Position, Result};
use crate::sink::RejectPlace;

/// A token outlives its rows if they are deleted, or if the server dies between the two.
const MAX_SPENT_TOKENS: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Row {
    consumer_group: String,
    output_table: String,
    pub topic: String,
    pub partition_id: String,
    /// The offset of `position`, for people to query.
    committed_offset: String,
    pub latest_offset: String,
    pub batch_start: Option<DateTime<Utc>>,
    pub batch_end: Option<DateTime<Utc>>,
    pub cluster_id: String,
    pub topic_id: String,
    #[serde(serialize_with = "to_text", deserialize_with = "from_text")]
    pub position: Position,
    pub owner: String,
    pub owner_epoch: i64,
    pub generation: i64,
    #[serde(serialize_with = "to_text", deserialize_with = "from_text")]
    pub pending: Option<Pending>,
    /// The offsets that a reset went back over, until their rejects are removed.
    #[serde(serialize_with = "to_text", deserialize_with = "from_text")]
    pub repeats: Vec<Range<Offset>>,
    entry_id: String,
    version: u64,
    format_version: u8,
}

/// A batch that may be in the table, wholly or in part.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pending {
    pub token: String,
    /// Stands for all of the config that decides what a message's row is.
    pub mapping: String,
    pub started: DateTime<Utc>,
    /// These three are of the whole batch. A replay counts its rejects' rows as messages.
    pub messages: u64,
    pub rejected: u64,
    pub partitions: usize,
    pub to: Position,
    /// In a replay, the rejects that the batch is made of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<RejectPlace>,
}

fn to_text<S: Serializer>(value: &impl Serialize, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&serde_json::to_string(value).map_err(serde::ser::Error::custom)?)
}

fn from_text<'de, D: Deserializer<'de>, T: DeserializeOwned>(text: D) -> Result<T, D::Error> {
    serde_json::from_str(&String::deserialize(text)?).map_err(serde::de::Error::custom)
}

impl Row {
    pub(super) fn partition(&self) -> Partition {
        Partition { topic: self.topic.clone(), id: self.partition_id.clone() }
    }
}

/// A job's rows as of one entry.
#[derive(Clone)]
pub(super) struct Journal {
    books: Books,
    pub rows: BTreeMap<Partition, Row>,
    /// The version and the id of that entry.
    head: (u64, String),
}

impl Journal {
    pub(super) fn empty(books: &Books) -> Self {
        Self { books: books.clone(), rows: BTreeMap::new(), head: (0, String::new()) }
    }

    pub(super) fn read(connection: &Connection, books: &Books) -> Result<Self> {
        let sql = format!(
            "SELECT * FROM {} WHERE {} ORDER BY version DESC, entry_id DESC LIMIT 1 BY topic, partition_id",
            books.offsets,
            books.of_job()
        );
        let mut journal = Self::empty(books);
        for row in connection.rows_in::<serde_json::Value>(&sql, "JSONEachRow")? {
            let row = Row::deserialize(row).ok().filter(|row| row.format_version <= FORMAT_VERSION).ok_or_else(|| {
                Error::config(format!("{} has rows of a later release of dgkafka, or of something else; run that release, or name another offset_table", books.offsets))
            })?;
            journal.head = journal.head.max((row.version, row.entry_id.clone()));
            journal.rows.insert(row.partition(), row);
        }
        Ok(journal)
    }

    pub(super) fn new_row(&self, partition: &Partition, position: Position) -> Row {
        Row {
            consumer_group: self.books.group.clone(),
            output_table: self.books.output.to_string(),
            topic: partition.topic.clone(),
            partition_id: partition.id.clone(),
            committed_offset: String::new(),
            latest_offset: position.offset.to_string(),
            batch_start: None,
            batch_end: None,
            cluster_id: String::new(),
            topic_id: String::new(),
            position,
            owner: String::new(),
            owner_epoch: 0,
            generation: 0,
            pending: None,
            repeats: Vec::new(),
            entry_id: String::new(),
            version: 0,
            format_version: FORMAT_VERSION,
        }
    }

    /// `None` if another loader was first. For an intent, it gives the output table's fingerprint as of then.
    pub(super) fn append(
        &mut self,
        connection: &Connection,
        mut rows: Vec<Row>,
        is_claim: bool,
    ) -> Result<Option<u64>> {
        // A claim outranks its rival even if that comes when the token is forgotten.
        let entry = (self.head.0 + 1 + u64::from(is_claim), uuid::Uuid::new_v4().simple().to_string());
        let mut lines = String::new();
        for row in &mut rows {
            (row.version, row.entry_id) = entry.clone();
            row.committed_offset = row.position.offset.to_string();
            lines += &format!("{}\n", serde_json::json!(row));
        }
        let (table, of_job) = (&self.books.offsets, self.books.of_job());
        let before = if self.rows.is_empty() { hex::encode(Md5::digest(&of_job)) } else { self.head.1.clone() };
        let is_intent = !is_claim && rows.iter().any(|row| row.pending.is_some());
        let fingerprint = if is_intent { fingerprint_sql(&self.books.output) } else { "0".into() };
        let look = format!(
            "SELECT max(version), argMax(entry_id, (version, entry_id)), ({fingerprint}) FROM {table} WHERE {of_job}"
        );
        for attempt in 0..MAX_SPENT_TOKENS {
            let (statement, token) = (format!("INSERT INTO {table} FORMAT JSONEachRow"), format!("{before}-{attempt}"));
            let inserted = connection.insert_once(&statement, &token, lines.clone().into());
            inserted.map_err(|error| error.context(format_args!("cannot write to {table}")))?;
            let (version, id, fingerprint) = connection.row(&look)?;
            let found = (version, id);
            if found == entry {
                self.rows.extend(rows.into_iter().map(|row| (row.partition(), row)));
                self.head = entry;
                return Ok(Some(fingerprint));
            }
            if found != self.head {
                return Ok(None);
            }
        }
        Err(Error::new(
            ErrorKind::Target,
            format!("{table} does not keep what is written to it; name another offset_table"),
        ))
    }

    /// For one who has claimed the rows.
    pub(super) fn go_on(&mut self, connection: &Connection, rows: Vec<Row>) -> Result<u64> {
        let moved = || Error::new(ErrorKind::Stale, "the stored offsets are not where this loader left them");
        self.append(connection, rows, false)?.ok_or_else(moved)
    }
}
