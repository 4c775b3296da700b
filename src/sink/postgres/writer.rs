//! One transaction: the rows, then the ledger, whose last statement is the fence.

use std::sync::Arc;
use std::time::Instant;

use tokio_postgres::Client;

use super::connection::{self, Connection, PgResult, first_row};
use super::defaults::{Stretch, stretches};
use super::loader::TableLoader;
use super::{abandoned, keys, ledger, sqlstate};
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::sink::{Changes, KnownKey, Ledger, Writer, Written, patience};

pub(super) struct PostgresWriter {
    connection: Connection,
    loader: Arc<TableLoader>,
    settle: String,
    home: Option<Partition>,
}

impl PostgresWriter {
    pub(super) fn new(connection: Connection, loader: Arc<TableLoader>) -> Self {
        // Deferred constraints fire here, where a failure can still be put down to a row.
        let settle = format!("SET CONSTRAINTS ALL IMMEDIATE; {}", loader.relation.fingerprint_sql);
        Self { connection, loader, settle, home: None }
    }

    /// Gives the count of rows kept out, or `None` if the keys are contended. `sent` counts the rows
    /// before the statement in hand.
    async fn send(&self, changes: &Changes, sent: &mut usize) -> PgResult<Option<u64>> {
        let (client, loader) = (&self.connection.client, &*self.loader);
        if let Some(table) = loader.books.keys.as_ref().filter(|_| !changes.keys.is_empty())
            && !keys::claim(client, table, &changes.keys).await?
        {
            return Ok(None);
        }
        let mut kept_out = 0;
        for step in changes.steps.iter().filter(|step| step.count > 0) {
            for stretch in stretches(client, loader, &step.rows, step.count).await? {
                let affected = send_stretch(client, loader, &stretch, step.is_deletion).await?;
                if !step.is_deletion && !loader.multiplies_rows {
                    kept_out += (stretch.count as u64).saturating_sub(affected);
                }
                *sent += stretch.count;
            }
        }
        Ok(Some(kept_out))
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

async fn send_stretch(client: &Client, loader: &TableLoader, stretch: &Stretch, is_deletion: bool) -> PgResult<u64> {
    if loader.needs_insert.is_none() {
        return connection::copy(client, &loader.copy_statement(&stretch.fields), &stretch.rows).await;
    }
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
        let client = &self.connection.client;
        let (mut sent, started) = (0, Instant::now());
        // Nothing may be on its way before this has succeeded, or it could commit alone.
        self.connection.execute(&abandoned::begin(&self.loader.books.job_id, self.loader.books.version))?;
        let outcome = self.connection.attempt(async {
            let Some(kept_out) = self.send(changes, &mut sent).await? else { return Ok(None) };
            Ok(Some((kept_out, client.simple_query(&self.settle).await?)))
        })?;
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
