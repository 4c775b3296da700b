//! One transaction: the rows, then the ledger with its fence.
//!
//! When little arrives, its round trips are most of a row's delay. So a statement that needs no answer
//! first is sent together with the one before it.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::OptionFuture;
use tokio_postgres::{Client, SimpleQueryMessage, Statement};

use super::connection::{Connection, PgResult, first_row, pipelined, start_copy};
use super::defaults::{Stretch, stretches};
use super::loader::TableLoader;
use super::{abandoned, keys, ledger, sqlstate};
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::sink::{Changes, KnownKey, Ledger, Writer, Written, patience};

pub(super) struct PostgresWriter {
    connection: Connection,
    loader: Arc<TableLoader>,
    settle: String,
    /// The COPY of rows that have every field, if rows go by COPY.
    whole_copy: Option<String>,
    home: Option<Partition>,
}

impl PostgresWriter {
    pub(super) fn new(connection: Connection, loader: Arc<TableLoader>) -> Self {
        // Deferred constraints fire here, where a failure can still be put down to a row.
        let settle = format!("SET CONSTRAINTS ALL IMMEDIATE; {}", loader.relation.fingerprint_sql);
        let fields: Vec<usize> = (0..loader.layout.fields.len()).collect();
        let whole_copy = loader.needs_insert.is_none().then(|| loader.copy_statement(&fields));
        Self { connection, loader, settle, whole_copy, home: None }
    }

    /// Gives `whole_copy`, prepared. Nothing that writes may be on its way before this has succeeded, or it could commit alone.
    fn begin(&self) -> Result<Option<Statement>> {
        let (client, books) = (&self.connection.client, &self.loader.books);
        let begin = abandoned::begin(&books.job_id, books.version);
        let prepare =
            async { OptionFuture::from(self.whole_copy.as_ref().map(|sql| client.prepare(sql))).await.transpose() };
        self.connection.run(pipelined(client.batch_execute(&begin), prepare)).map(|((), statement)| statement)
    }

    /// Gives the count of rows kept out and the answer to `settle`, or `None` if the keys are contended.
    /// `sent` counts the rows before the statement in hand.
    async fn send(
        &self,
        changes: &Changes,
        mut whole_copy: Option<Statement>,
        sent: &mut usize,
    ) -> PgResult<Option<(u64, Vec<SimpleQueryMessage>)>> {
        let (client, loader) = (&self.connection.client, &*self.loader);
        if let Some(table) = loader.books.keys.as_ref().filter(|_| !changes.keys.is_empty())
            && !keys::claim(client, table, &changes.keys).await?
        {
            return Ok(None);
        }
        let total: usize = changes.steps.iter().map(|step| step.count).sum();
        let settle = async |is_due: bool| if is_due { client.simple_query(&self.settle).await } else { Ok(Vec::new()) };
        let (mut kept_out, mut answer) = (0, settle(total == 0).await?);
        for step in changes.steps.iter().filter(|step| step.count > 0) {
            for stretch in stretches(client, loader, &step.rows, step.count).await? {
                let settle = settle(*sent + stretch.count == total);
                let affected;
                (affected, answer) = if loader.needs_insert.is_some() {
                    pipelined(insert(client, loader, &stretch, step.is_deletion), settle).await?
                } else {
                    let statement = match whole_copy.take_if(|_| stretch.fields.len() == loader.layout.fields.len()) {
                        Some(statement) => statement,
                        None => client.prepare(&loader.copy_statement(&stretch.fields)).await?,
                    };
                    pipelined(start_copy(client, statement, &stretch.rows).await?, settle).await?
                };
                if !step.is_deletion && !loader.multiplies_rows {
                    kept_out += (stretch.count as u64).saturating_sub(affected);
                }
                *sent += stretch.count;
            }
        }
        Ok(Some((kept_out, answer)))
    }

    /// Binary cells carry no type, so rows encoded for another shape of the table must not stay.
    fn check_table(&self, fingerprint: Option<&str>) -> Result<()> {
        if fingerprint == Some(&self.loader.relation.fingerprint) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Stale, format!("table {} has changed", self.loader.relation.sql)))
    }

    fn refusal(&mut self, error: &tokio_postgres::Error, sent: usize) -> Result<Written> {
        let failure = sqlstate::to_error(error).context(format_args!("cannot write to {}", self.loader.relation.sql));
        let reason = sqlstate::row_fault(error, self.loader.layout.hides_values);
        if reason.is_none() && failure.is_transient() {
            return Err(failure);
        }
        let look = format!("ROLLBACK; {}", self.loader.relation.fingerprint_sql);
        let answer = self
            .connection
            .run(self.connection.client.simple_query(&look))
            .map_err(|error| if reason.is_some() { error } else { failure.clone() })?;
        self.check_table(first_row(&answer).and_then(|row| row.get(0)))?;
        let reason = reason.ok_or(failure)?;
        Ok(Written::Refused { reason, row: sqlstate::row_hint(error).map(|row| sent + row) })
    }
}

async fn insert(client: &Client, loader: &TableLoader, stretch: &Stretch, is_deletion: bool) -> PgResult<u64> {
    let columns = stretch.columns(loader);
    let selection = loader.selection(&stretch.fields, &columns, is_deletion);
    let statement = match (is_deletion, loader.layout.match_fields.is_empty()) {
        (true, _) => loader.delete(&selection),
        (_, true) => loader.insert(&selection),
        (_, false) => loader.upsert(&selection),
    };
    client.execute_typed(&statement, &columns.parameters()).await
}

impl Writer for PostgresWriter {
    fn known_keys(&mut self, wanted: &[&[u8]]) -> Result<Vec<KnownKey>> {
        self.loader.books.keys.as_ref().map_or(Ok(Vec::new()), |table| keys::known(&self.connection, table, wanted))
    }

    fn write(&mut self, changes: &Changes) -> Result<Written> {
        let (mut sent, started) = (0, Instant::now());
        let outcome = self.connection.attempt(self.send(changes, self.begin()?, &mut sent))?;
        patience::note_write(started.elapsed());
        match outcome {
            Ok(Some((kept_out, answer))) => {
                self.check_table(first_row(&answer).and_then(|row| row.get(0))).map(|()| Written::Accepted { kept_out })
            }
            Ok(None) => self.roll_back().map(|()| Written::Contended),
            Err(error) => self.refusal(&error, sent),
        }
    }

    fn commit(&mut self, ledger: Ledger<'_>) -> Result<()> {
        ledger::record(&self.connection, &self.loader.books, &ledger, self.loader.layout.hides_values, &mut self.home)?;
        self.connection.execute("COMMIT")
    }

    fn roll_back(&mut self) -> Result<()> {
        self.connection.execute("ROLLBACK")
    }
}
