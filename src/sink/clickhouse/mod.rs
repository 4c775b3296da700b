//! ClickHouse, over HTTP.
//!
//! It has no transactions. So a batch's ranges are noted first, its rows are one block under a token
//! that the table takes only once, and after any doubt just those ranges are sent again.

mod catalog;
mod codes;
mod connection;
mod encode;
mod guarantee;
mod inspect;
mod intent;
mod journal;
mod keys;
mod kind;
mod loader;
mod native;
mod offsets;
mod oracle;
mod overtaking;
mod rejects;
mod schema;
mod sql;
mod trial;
mod unsteady;
mod writer;

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chrono::{DateTime, Utc};

use self::catalog::Relation;
use self::connection::{Connection, Server};
use self::guarantee::{Guarantee, WINDOW};
use self::intent::replay_partition;
use self::journal::{Journal, Pending};
use self::schema::Books;
use super::{ClaimRequest, Inspector, JobNames, KnownKey, Loader, RejectPlace, Sink, StoredReject, Unsettled};
use crate::config::{Job, Mapping, Sharing};
use crate::model::{
    Claim, Environment, Error, ErrorKind, Identifier, Input, Layout, Position, Progress, Result, Table, Type,
};

pub(super) struct ClickHouse {
    connection: Connection,
    server: Server,
    job: Job,
    names: JobNames,
    books: Books,
    relation: Option<Relation>,
    guarantee: Guarantee,
    mapping: String,
    writers: usize,
    /// As of this process's last entry. Its writers go on from the claim.
    journal: Arc<Mutex<Journal>>,
}

/// What a job may ask of PostgreSQL only.
fn refusals(job: &Job) -> Vec<String> {
    let shaping = &job.output.shaping;
    let refusals = [
        (
            !shaping.match_columns.is_empty(),
            "ClickHouse has no upsert; remove mode and match_columns, and load into a ReplacingMergeTree table that is ordered by the key",
        ),
        (
            job.input.sharing == Sharing::Group,
            "assignment = \"group\" needs transactions, which ClickHouse lacks; remove it, and run one loader for the job",
        ),
        (
            shaping.dedup.is_some() && job.commit.writers > Some(1),
            "on ClickHouse, dedup needs a single writer; remove commit.writers",
        ),
        (
            job.bridge.as_ref().is_some_and(|it| it.has_tables()),
            "the ext_*_table keys need PostgreSQL's foreign tables; remove them",
        ),
    ];
    refusals.into_iter().filter(|(applies, _)| *applies).map(|(_, why)| why.to_owned()).collect()
}

impl ClickHouse {
    pub(super) fn open(job: &Job) -> Result<Self> {
        Error::all_of(ErrorKind::Config, &refusals(job))?;
        let (server, books) = (Server::probe(&job.database)?, Books::new(job));
        let connection = server.connect()?;
        let relation = Relation::describe(&connection, &books.output, &server.zone)?;
        let guarantee = relation.as_ref().map(|_| Guarantee::examine(&connection, &books.output)).transpose()?;
        Ok(Self {
            names: JobNames {
                server: format!("ClickHouse {} at {} as {}", server.version, server.address(), job.database.user),
                database: job.database.name.clone(),
                group: books.group.clone(),
                output_table: books.output.to_string(),
                reject_table: books.rejects.to_string(),
                job_id: format!("{} {} {}", server.address(), books.group, books.output),
            },
            journal: Arc::new(Mutex::new(Journal::empty(&books))),
            guarantee: guarantee.unwrap_or_default(),
            mapping: offsets::mapping_id(job),
            writers: job.commit.writers.unwrap_or(if job.output.shaping.dedup.is_some() { 1 } else { 2 }),
            job: job.clone(),
            connection,
            server,
            books,
            relation,
        })
    }

    fn relation(&self) -> Result<&Relation> {
        let missing = || Error::config(format!("table {} does not exist; run `dgkafka setup`", self.books.output));
        self.relation.as_ref().ok_or_else(missing)
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pending_replay(&self) -> Option<Pending> {
        self.journal().rows.get(&replay_partition())?.pending.clone()
    }
}

impl Sink for ClickHouse {
    fn names(&self) -> &JobNames {
        &self.names
    }

    fn table(&self) -> Option<&Table> {
        self.relation.as_ref().map(|relation| &relation.table)
    }

    fn environment(&self) -> Result<Environment> {
        catalog::environment(&self.connection, &self.server.zone)
    }

    fn loader(&self, layout: &Layout) -> Result<Result<Arc<dyn Loader>, Vec<String>>> {
        Ok(loader::TableLoader::new(self, layout)?.map(|loader| Arc::new(loader) as Arc<dyn Loader>))
    }

    fn result_columns(&self, _: &[Input], mappings: &[Mapping]) -> Result<Vec<(String, Type)>> {
        crate::mapping::result_columns(&self.job, mappings, &self.environment()?)
    }

    fn imagine_columns(&mut self, columns: Vec<(String, Type)>) {
        let relation = self.relation.get_or_insert_default();
        columns.into_iter().for_each(|(name, ty)| relation.add(name, kind::spelling_for(&ty), "", String::new(), true));
    }

    fn create_output_table(&self, inputs: &[Input], mappings: &[Mapping], _: &[Identifier]) -> Result<()> {
        let mut columns = self.result_columns(inputs, mappings)?;
        // A table needs a column, even before `add_columns` has seen a message.
        columns.extend(columns.is_empty().then(|| ("_timestamp".into(), Type::Timestamptz(Some(3)))));
        let columns =
            sql::list(columns.iter().map(|(name, ty)| format!("{} {}", sql::column(name), kind::spelling_for(ty))));
        let definition = format!(
            "({columns}) ENGINE = MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = {WINDOW}"
        );
        schema::create_table(&self.connection, &self.books.output, &definition)
    }

    fn is_set_up(&self) -> Result<bool> {
        Ok(self.books.missing(&self.connection)?.is_empty())
    }

    fn create_bookkeeping(&self) -> Result<Vec<(String, bool)>> {
        self.books.create(&self.connection)
    }

    fn alter_tables(&self) -> Result<Vec<String>> {
        self.guarantee.alterations.iter().try_for_each(|statement| self.connection.execute(statement))?;
        Ok(self.guarantee.alterations.clone())
    }

    fn check_access(&self) -> Result<()> {
        self.guarantee.check()?;
        self.books.check_access(&self.connection, &self.job.database.user)
    }

    fn may_have_rows(&self) -> Result<bool> {
        let found = self.connection.rows::<[u8; 1]>(&format!("SELECT 1 FROM {} LIMIT 1", self.books.output));
        Ok(schema::if_allowed(found)?.is_none_or(|rows| !rows.is_empty()))
    }

    fn progress(&self) -> Result<Vec<Progress>> {
        Journal::read(&self.connection, &self.books).map(offsets::progress)
    }

    fn claim(&self, owner: &str, requests: &[&ClaimRequest]) -> Result<Vec<Claim>> {
        let (connection, books) = (&self.connection, &self.books);
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        rejects::record_gaps(connection, books, requests)?;
        *self.journal() =
            offsets::take_over(connection, books, &self.mapping, |it| offsets::claimed_rows(it, owner, requests))?;
        rejects::forget_repeated(connection, books, &mut self.journal())?;
        Ok(offsets::claims(&self.journal(), requests))
    }

    fn unsettled(&self) -> Vec<Unsettled> {
        offsets::unsettled(&self.journal())
    }

    fn totals(&self) -> Result<BTreeMap<String, i64>> {
        let sql =
            format!("SELECT name, sum(value) FROM {} WHERE {} GROUP BY name", self.books.counters, self.books.of_job());
        Ok(self.connection.rows(&sql)?.into_iter().collect())
    }

    fn reject_count(&self) -> Result<Option<i64>> {
        rejects::count(&self.connection, &self.books)
    }

    fn inspector(&self) -> &dyn Inspector {
        self
    }

    fn known_keys(&self, keys: &[&[u8]]) -> Result<Vec<KnownKey>> {
        keys::known(&self.connection, self.books.keys.as_ref(), keys, &[])
    }

    fn forget_keys(&self, prefix: &[u8], before: Option<i64>) -> Result<bool> {
        self.books.keys.iter().try_for_each(|table| keys::forget(&self.connection, table, prefix, before))?;
        Ok(true)
    }

    fn clock(&self) -> Result<DateTime<Utc>> {
        self.connection.row("SELECT now64(6)").map(|[now]: [_; 1]| now)
    }

    /// Fences other replays. The rejects of a batch that one of them left unsettled come first.
    fn reject_places(&self, before: DateTime<Utc>) -> Result<VecDeque<(Vec<RejectPlace>, i64)>> {
        let (partition, books) = (replay_partition(), Books { topics: vec![String::new()], ..self.books.clone() });
        *self.journal() = offsets::take_over(&self.connection, &books, &self.mapping, |journal| {
            let stored = journal.rows.get(&partition).cloned();
            Ok(vec![stored.unwrap_or_else(|| journal.new_row(&partition, Position::at(0)))])
        })?;
        let pending: HashSet<RejectPlace> = self.pending_replay().into_iter().flat_map(|it| it.places).collect();
        let mut places = rejects::places(&self.connection, &self.books, before)?;
        // What that batch has rejected anew must outlast it.
        for (same, _) in places.iter_mut().filter(|(same, _)| same.iter().any(|place| pending.contains(place))) {
            same.retain(|place| pending.contains(place));
        }
        places.make_contiguous().sort_by_key(|(same, _)| !pending.contains(&same[0]));
        let mut row = self.journal().rows[&partition].clone();
        // Its rejects are removed last, so with none left the batch is whole.
        if !places.front().is_some_and(|(same, _)| pending.contains(&same[0])) && row.pending.take().is_some() {
            self.journal().go_on(&self.connection, vec![row])?;
        }
        Ok(places)
    }

    fn take_rejects(&self, places: &mut VecDeque<(Vec<RejectPlace>, i64)>) -> Result<Vec<StoredReject>> {
        let pending: HashSet<RejectPlace> = self.pending_replay().into_iter().flat_map(|it| it.places).collect();
        let unsettled = places.iter().take_while(|(same, _)| pending.contains(&same[0])).count();
        let count = if unsettled > 0 { unsettled } else { super::rejects::page_length(places) };
        rejects::read(&self.connection, &self.books, super::rejects::take_page(places, count))
    }
}
