//! Where rows go, and with them the job's progress. The database is the only truth about both.

mod clickhouse;
mod inspect;
mod patience;
mod postgres;
mod rejects;
mod tls;
mod transaction;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
pub use inspect::{Coverage, InspectedColumn, InspectedReject, Inspector, LONGEST_VALUE, Order, Sample};
pub use transaction::{Changes, KeyChange, KnownKey, Ledger, RejectPlace, Step, StoredReject, Writer, Written};

use crate::config::{Bridge, Database, Engine, Job, Mapping, MessageFormat};
use crate::model::{
    Claim, Encoder, Environment, Extent, Identifier, Input, Layout, NamedType, Offset, Partition, Position, Progress,
    Question, Result, Size, Table, Type,
};

/// One job's view of its database, as it was when it was opened.
pub trait Sink {
    fn names(&self) -> &JobNames;
    /// `None` if the output table does not exist.
    fn table(&self) -> Option<&Table>;
    fn environment(&self) -> Result<Environment>;
    fn named_type(&self, _name: &str) -> Option<NamedType> {
        None
    }
    /// Has the database plan each mapping as it was written, and gives what is wrong with it.
    fn vet(&self, _inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<Option<String>>> {
        Ok(vec![None; mappings.len()])
    }
    /// The inner error lists all that the table would not take.
    fn loader(&self, layout: &Layout) -> Result<Result<Arc<dyn Loader>, Vec<String>>>;

    /// The columns that a table made from `mappings` would have.
    fn result_columns(&self, inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<(String, Type)>>;
    /// For a preview: takes the output table to exist, and to have these columns too.
    fn imagine_columns(&mut self, columns: Vec<(String, Type)>);
    fn create_output_table(&self, inputs: &[Input], mappings: &[Mapping], key: &[Identifier]) -> Result<()>;
    /// Whether all the bookkeeping tables exist.
    fn is_set_up(&self) -> Result<bool>;
    /// Gives each table's name, and whether it is new.
    fn create_bookkeeping(&self) -> Result<Vec<(String, bool)>>;
    /// Gives existing tables the settings that exactly once needs, and says by which statements.
    fn alter_tables(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Fails with each table that is missing and each right that the user lacks.
    fn check_access(&self) -> Result<()>;

    /// `None` if the database cannot have xdrive's tables.
    fn bridge_host(&self) -> Option<&dyn BridgeHost> {
        None
    }

    fn may_have_rows(&self) -> Result<bool>;
    fn progress(&self) -> Result<Vec<Progress>>;
    /// Takes the partitions from whoever had them, and gives their positions as of that moment.
    fn claim(&self, owner: &str, requests: &[&ClaimRequest]) -> Result<Vec<Claim>>;
    /// As of the last claim. Each must be stored again, whole, before anything else is.
    fn unsettled(&self) -> Vec<Unsettled> {
        Vec::new()
    }
    /// Fails if the job's group also loads one of its topics into another table.
    fn check_group_is_ours(&self) -> Result<()> {
        Ok(())
    }
    /// Frees what a frozen or cut-off loader of this job still holds.
    fn end_abandoned(&self) -> Result<()> {
        Ok(())
    }
    /// The stored counters, over all runs.
    fn totals(&self) -> Result<BTreeMap<String, i64>>;
    /// `None` if the user may not read them.
    fn reject_count(&self) -> Result<Option<i64>>;
    fn inspector(&self) -> &dyn Inspector;

    fn known_keys(&self, keys: &[&[u8]]) -> Result<Vec<KnownKey>>;
    /// Forgets some of the keys with this prefix whose last time is `before`, or any. True if none is left.
    fn forget_keys(&self, prefix: &[u8], before: Option<i64>) -> Result<bool>;

    /// The time by which rejects are stamped.
    fn clock(&self) -> Result<DateTime<Utc>>;
    /// For each document that was rejected before then, its rows and its size.
    fn reject_places(&self, before: DateTime<Utc>) -> Result<VecDeque<(Vec<RejectPlace>, i64)>>;
    /// Reads as many from the front of `places` as make a batch.
    fn take_rejects(&self, places: &mut VecDeque<(Vec<RejectPlace>, i64)>) -> Result<Vec<StoredReject>>;
}

pub trait BridgeHost {
    /// Names for xdrive to know the database by, this user within it, and this job of the user.
    fn bridge_identity(&self, bridge: &Bridge) -> Result<[String; 3]>;
    /// Gives each relation's name, and whether it is new.
    fn create_bridge(
        &self,
        bridge: &Bridge,
        format: &MessageFormat,
        access: &BridgeAccess,
    ) -> Result<Vec<(String, bool)>>;

    /// Has the database log in to xdrive through one of the job's tables.
    fn check_bridge(&self, bridge: &Bridge) -> Result<()>;
}

/// A batch that may or may not be stored. It starts at the stored positions.
pub struct Unsettled {
    /// What `now()` gave in it.
    pub started: DateTime<Utc>,
    pub ends: Vec<(Partition, Position)>,
    /// `None` if some of its partitions have been moved since.
    pub messages: Option<u64>,
    pub rejected: u64,
}

impl Unsettled {
    /// How many rejects a repeat of so many messages must have.
    pub fn least_rejects(&self, messages: u64) -> u64 {
        if self.messages == Some(messages) { self.rejected } else { 0 }
    }
}

/// The job's names as the database resolves them.
#[derive(Clone, Debug)]
pub struct JobNames {
    /// The kind of server, its address and the user.
    pub server: String,
    pub database: String,
    pub group: String,
    pub output_table: String,
    pub reject_table: String,
    /// The same for all copies of the job, and different for a namesake on another server.
    pub job_id: String,
}

/// How the database logs in to xdrive, and names the job there.
pub struct BridgeAccess {
    pub login: String,
    pub password: String,
    pub job: String,
}

pub struct ClaimRequest {
    pub extent: Extent,
    /// The owner epoch last seen; `None` if the partition has no row yet.
    pub seen_epoch: Option<i64>,
    /// The stored offset last seen.
    pub seen_offset: Option<Offset>,
    /// Where to go on from, in place of the stored position. A partition with no row always has one.
    pub move_to: Option<Position>,
    /// The first offset that the move gives up for lost, and what to record about it.
    pub gap: Option<(Offset, String)>,
    /// The offsets that the move goes back over.
    pub repeats: Option<Range<Offset>>,
}

impl ClaimRequest {
    /// The offset at which the partition must still be. A loader that has gone on has not lost what a gap gives up.
    fn required_offset(&self) -> Option<Offset> {
        self.seen_offset.filter(|_| self.gap.is_some())
    }
}

/// What is fast for a sink.
pub struct Defaults {
    pub batch: Size,
    /// Between the batches of all writers together.
    pub interval: Duration,
    pub writers: usize,
}

/// A sink made ready for one layout.
pub trait Loader: Encoder {
    fn defaults(&self) -> Defaults;
    /// If not, `Writer::write` accepts any rows, and only `Writer::try_out` tells the bad ones.
    fn has_transactions(&self) -> bool {
        true
    }
    /// How rows reach the table, in words.
    fn method(&self) -> String;
    fn writer(self: Arc<Self>) -> Result<Box<dyn Writer>>;
    fn oracle(self: Arc<Self>) -> Result<Box<dyn Oracle>>;
}

/// An encoded value, or why its row is bad.
pub type Answer = Result<Vec<u8>, String>;

/// Does for the making of rows what only the database can.
pub trait Oracle: Send {
    /// The questions are all about one field.
    fn answer(&mut self, questions: &[&Question]) -> Result<Vec<Answer>>;
    /// An encoded row as a JSON object of its columns, or why it is bad.
    fn render(&mut self, row: &[u8], is_deletion: bool) -> Result<Result<String, String>>;
    fn add_columns(&mut self, columns: &[(String, Type)]) -> Result<()>;
}

/// The one value with which a server of PostgreSQL's protocol answers `statement`.
pub fn ask_server(server: &Database, statement: &str) -> Result<String> {
    postgres::ask(server, statement)
}

pub fn open(job: &Job) -> Result<Box<dyn Sink>> {
    Ok(match job.database.engine {
        Engine::Postgres => Box::new(postgres::Postgres::open(job)?),
        Engine::ClickHouse => Box::new(clickhouse::ClickHouse::open(job)?),
    })
}
