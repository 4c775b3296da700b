//! Where rows go, and with them the job's progress. The database is the only truth about both.

mod postgres;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};

use crate::config::{Bridge, Database, Job, Mapping, MessageFormat};
use crate::model::{
    Advance, Claim, Counts, Encoder, Environment, Extent, Input, Layout, NamedType, Progress, Question, Reject, Result,
    Size, Table,
};

/// One job's view of its database, as it was when it was opened.
pub trait Sink {
    fn names(&self) -> &JobNames;
    /// `None` if the output table does not exist.
    fn table(&self) -> Option<&Table>;
    fn environment(&self) -> Result<Environment>;
    fn named_type(&self, name: &str) -> Option<NamedType>;
    /// Has the database plan each mapping as it was written, and gives what is wrong with it.
    fn vet(&self, inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<Option<String>>>;
    /// The inner error lists all that the table would not take.
    fn loader(&self, layout: &Layout) -> Result<Result<Arc<dyn Loader>, Vec<String>>>;

    fn create_output_table(&self, inputs: &[Input], mappings: &[Mapping]) -> Result<()>;
    /// Gives each table's name, and whether it is new.
    fn create_bookkeeping(&self) -> Result<Vec<(String, bool)>>;
    /// Fails with each table that is missing and each right that the user lacks.
    fn check_access(&self) -> Result<()>;

    /// Names for xdrive to know the database by, this user within it, and this job of the user.
    fn bridge_identity(&self) -> Result<[String; 3]>;
    /// Gives each relation's name, and whether it is new.
    fn create_bridge(
        &self,
        bridge: &Bridge,
        format: &MessageFormat,
        access: &BridgeAccess,
    ) -> Result<Vec<(String, bool)>>;

    fn may_have_rows(&self) -> Result<bool>;
    fn progress(&self) -> Result<Vec<Progress>>;
    /// Takes the partitions from whoever had them, and gives their positions as of that moment.
    fn claim(&self, owner: &str, requests: &[&ClaimRequest]) -> Result<Vec<Claim>>;
    /// Fails if the job's group also loads one of its topics into another table.
    fn check_group_is_ours(&self) -> Result<()>;
    /// Frees what a frozen or cut-off loader of this job still holds.
    fn end_abandoned(&self) -> Result<()>;
    /// The stored counters, over all runs.
    fn totals(&self) -> Result<BTreeMap<String, i64>>;
    /// `None` if the user may not read them.
    fn reject_count(&self) -> Result<Option<i64>>;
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
    /// An offset to go on from, in place of the stored one.
    pub move_to: Option<i64>,
    /// The first offset that the move gives up for lost, and what to record about it.
    pub gap: Option<(i64, String)>,
}

/// What is fast for a sink.
pub struct Defaults {
    pub batch: Size,
    pub interval: Duration,
    pub writers: usize,
}

/// A sink made ready for one layout.
pub trait Loader: Encoder {
    fn defaults(&self) -> Defaults;
    /// How rows reach the table, in words.
    fn method(&self) -> String;
    fn writer(self: Arc<Self>) -> Result<Box<dyn Writer>>;
    fn oracle(self: Arc<Self>) -> Result<Box<dyn Oracle>>;
}

/// An encoded value, or why its row is bad.
pub type Answer = Result<Vec<u8>, String>;

/// Works out the values that compiled code is unsure of.
pub trait Oracle: Send {
    /// The questions are all about one field.
    fn answer(&mut self, questions: &[&Question]) -> Result<Vec<Answer>>;
}

/// Stores rows and their ledger together or not at all.
pub trait Writer: Send {
    /// Opens a transaction with these rows. Unless they are refused, `commit` or `roll_back` follows.
    fn write(&mut self, rows: &[Bytes], count: usize) -> Result<Written>;
    /// Fails, storing nothing, unless every advance starts at the stored position and epoch.
    fn commit(&mut self, ledger: &Ledger<'_>) -> Result<()>;
    fn roll_back(&mut self) -> Result<()>;
}

pub enum Written {
    /// This many went into the table; a trigger can keep rows out.
    Accepted(u64),
    /// At least one row is bad. `row` is a guess at which.
    Refused { reason: String, row: Option<usize> },
}

/// What is committed with the rows.
pub struct Ledger<'a> {
    /// One for each partition, with that partition's end as last seen.
    pub advances: Vec<(Advance, i64)>,
    pub rejects: Vec<Reject<'a>>,
    pub counts: Counts,
    pub started: DateTime<Utc>,
}

/// The one value with which a server of PostgreSQL's protocol answers `statement`.
pub fn ask_server(server: &Database, statement: &str) -> Result<String> {
    postgres::ask(server, statement)
}

pub fn open(job: &Job) -> Result<Box<dyn Sink>> {
    Ok(Box::new(postgres::Postgres::open(job)?))
}
