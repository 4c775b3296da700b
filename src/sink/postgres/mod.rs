//! PostgreSQL and its relatives.
//!
//! Bookkeeping SQL keeps to what 9.4 has, and nothing outlives a transaction on a connection, so
//! that Greenplum 6 and poolers in transaction mode can take it.

mod abandoned;
mod access;
mod bridge;
mod bridge_sql;
mod catalog;
mod connect;
mod connection;
mod defaults;
mod encode;
mod environment;
mod inspect;
mod keys;
mod ledger;
mod loader;
mod offsets;
mod oracle;
mod rejects;
mod schema;
mod sqlstate;
mod statements;
mod vet;
mod writer;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use chrono::{DateTime, Utc};

use self::catalog::Relation;
use self::connection::Connection;
use self::schema::Books;
use super::{
    BridgeAccess, BridgeHost, ClaimRequest, Inspector, JobNames, KnownKey, Loader, RejectPlace, Sink, StoredReject,
};
use crate::config::{Bridge, Database, Job, Mapping, MessageFormat};
use crate::model::{
    Claim, Column, ColumnDefault, Environment, Error, ErrorKind, Identifier, Input, Layout, NamedType, Progress,
    Result, Table, Type,
};

pub(super) struct Postgres {
    connection: Connection,
    database: Database,
    /// As `server_version_num`.
    version: i32,
    is_greenplum: bool,
    upserts: bool,
    names: JobNames,
    books: Books,
    topics: Vec<String>,
    relation: Option<Relation>,
}

impl Postgres {
    pub(super) fn open(job: &Job) -> Result<Self> {
        let connection = Connection::open(&job.database)?;
        let sql = "SELECT current_setting('server_version_num')::int, version(), current_database()::text";
        // A pooler lets clients in even when its server is down.
        let server = connection.query_one(sql, &[]).map_err(|error| match error.kind {
            ErrorKind::Stale => Error::new(ErrorKind::TargetDown, error.message),
            _ => error,
        })?;
        let (version, banner, database): (i32, &str, String) = (server.get(0), server.get(1), server.get(2));
        let output_table = catalog::resolve(&connection, &job.output.table)?;
        let group =
            job.input.consumer_group.clone().unwrap_or_else(|| format!("dgkafka.{database}.{}", output_table.sql));
        let books = Books::new(&connection, job, &output_table, &group, version)?;
        let product: Vec<&str> = banner.split(' ').take(2).collect();
        let names = JobNames {
            server: format!("{} at {} as {}", product.join(" "), connect::address(&job.database), job.database.user),
            database,
            group,
            output_table: output_table.sql.clone(),
            reject_table: books.rejects.clone(),
            job_id: books.job_id.clone(),
        };
        Ok(Self {
            relation: output_table
                .exists
                .then(|| Relation::describe(&connection, &output_table.sql, version))
                .transpose()?,
            is_greenplum: ["Greenplum", "Cloudberry"].iter().any(|name| banner.contains(name)),
            upserts: !job.output.shaping.match_columns.is_empty(),
            database: job.database.clone(),
            topics: job.input.topics().to_vec(),
            connection,
            version,
            names,
            books,
        })
    }

    fn relation(&self) -> Result<&Relation> {
        let missing =
            || Error::config(format!("table {} does not exist; run `dgkafka setup`", self.names.output_table));
        self.relation.as_ref().ok_or_else(missing)
    }
}

pub(super) fn ask(server: &Database, statement: &str) -> Result<String> {
    let connection = Connection::open(server)?;
    let answer = connection.run(connection.client.simple_query(statement))?;
    Ok(connection::first_row(&answer).and_then(|row| row.try_get(0).ok()?).unwrap_or_default().to_owned())
}

impl Sink for Postgres {
    fn names(&self) -> &JobNames {
        &self.names
    }

    fn table(&self) -> Option<&Table> {
        self.relation.as_ref().map(|relation| &relation.table)
    }

    fn environment(&self) -> Result<Environment> {
        environment::read(&self.connection, self.version)
    }

    fn named_type(&self, name: &str) -> Option<NamedType> {
        catalog::named_type(&self.connection, name).ok()
    }

    fn vet(&self, inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<Option<String>>> {
        vet::mappings(&self.connection, inputs, mappings)
    }

    fn loader(&self, layout: &Layout) -> Result<Result<Arc<dyn Loader>, Vec<String>>> {
        let mut loader = loader::TableLoader::new(self, layout)?;
        let problems = loader.plan(&self.connection)?;
        Ok(if problems.is_empty() { Ok(Arc::new(loader)) } else { Err(problems) })
    }

    fn result_columns(&self, inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<(String, Type)>> {
        schema::result_columns(&self.connection, inputs, mappings)
    }

    fn imagine_columns(&mut self, columns: Vec<(String, Type)>) {
        let relation = self
            .relation
            .get_or_insert_with(|| Relation { sql: self.names.output_table.clone(), ..Relation::default() });
        for (name, ty) in columns {
            relation.table.columns.push(Column {
                name,
                ty,
                type_id: 0,
                refuses_null: false,
                default: ColumnDefault::None,
                was_added: true,
                environment: None,
            });
            relation.element_ids.push(0);
        }
    }

    fn create_output_table(&self, inputs: &[Input], mappings: &[Mapping], key: &[Identifier]) -> Result<()> {
        schema::create_output_table(self, inputs, mappings, key)
    }

    fn is_set_up(&self) -> Result<bool> {
        self.books.all().iter().try_fold(true, |all, book| Ok(all && book.stored_columns(&self.connection)?.is_some()))
    }

    fn create_bookkeeping(&self) -> Result<Vec<(String, bool)>> {
        schema::create_bookkeeping(self)
    }

    fn check_access(&self) -> Result<()> {
        access::check(self)
    }

    fn bridge_host(&self) -> Option<&dyn BridgeHost> {
        Some(self)
    }

    fn may_have_rows(&self) -> Result<bool> {
        access::may_have_rows(&self.connection, self.relation()?)
    }

    fn progress(&self) -> Result<Vec<Progress>> {
        offsets::progress(&self.connection, &self.books, &self.topics)
    }

    fn claim(&self, owner: &str, requests: &[&ClaimRequest]) -> Result<Vec<Claim>> {
        offsets::claim(&self.connection, &self.books, owner, requests)
    }

    fn check_group_is_ours(&self) -> Result<()> {
        offsets::check_group_is_ours(&self.connection, &self.books, &self.topics)
    }

    fn end_abandoned(&self) -> Result<()> {
        abandoned::end_abandoned(&self.connection, &self.books.job_id)
    }

    fn totals(&self) -> Result<BTreeMap<String, i64>> {
        ledger::totals(&self.connection, &self.books, &self.topics)
    }

    fn reject_count(&self) -> Result<Option<i64>> {
        rejects::count(&self.connection, &self.books, &self.topics)
    }

    fn inspector(&self) -> &dyn Inspector {
        self
    }

    fn known_keys(&self, keys: &[&[u8]]) -> Result<Vec<KnownKey>> {
        self.books.keys.as_ref().map_or(Ok(Vec::new()), |table| keys::known(&self.connection, table, keys))
    }

    fn forget_keys(&self, prefix: &[u8], before: Option<i64>) -> Result<bool> {
        self.books.keys.as_ref().map_or(Ok(true), |table| keys::forget(&self.connection, table, prefix, before))
    }

    fn clock(&self) -> Result<DateTime<Utc>> {
        Ok(self.connection.query_one("SELECT now()", &[])?.get(0))
    }

    fn reject_places(&self, before: DateTime<Utc>) -> Result<VecDeque<(Vec<RejectPlace>, i64)>> {
        rejects::places(&self.connection, &self.books, &self.topics, before)
    }

    fn take_rejects(&self, places: &mut VecDeque<(Vec<RejectPlace>, i64)>) -> Result<Vec<StoredReject>> {
        rejects::take_page(&self.connection, &self.books, places)
    }
}

impl BridgeHost for Postgres {
    fn bridge_identity(&self, bridge: &Bridge) -> Result<[String; 3]> {
        bridge::identity(self, bridge)
    }

    fn create_bridge(
        &self,
        bridge: &Bridge,
        format: &MessageFormat,
        access: &BridgeAccess,
    ) -> Result<Vec<(String, bool)>> {
        bridge::create(self, bridge, format, access)
    }

    fn check_bridge(&self, bridge: &Bridge) -> Result<()> {
        bridge::probe(&self.connection, bridge)
    }
}
