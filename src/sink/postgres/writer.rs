//! One transaction: the rows, then the ledger, whose last statement is the fence.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::try_join;
use tokio_postgres::Client;

use super::connection::{self, Connection, PgResult, first_row};
use super::defaults::{Stretch, stretches};
use super::encode::{Columns, for_each_row};
use super::loader::{TableLoader, named};
use super::{ledger, patience, sqlstate};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{Ledger, Writer, Written};

pub(super) struct PostgresWriter {
    connection: Connection,
    loader: Arc<TableLoader>,
    settle: String,
}

impl PostgresWriter {
    pub(super) fn new(connection: Connection, loader: Arc<TableLoader>) -> Self {
        // Deferred constraints fire here, where a failure can still be put down to a row.
        let settle = format!("SET CONSTRAINTS ALL IMMEDIATE; {}", loader.relation.fingerprint_sql);
        Self { connection, loader, settle }
    }

    /// `sent` counts the rows before the statement in hand.
    async fn send(&self, rows: &[Bytes], count: usize, sent: &mut usize) -> PgResult<u64> {
        let mut accepted = 0;
        if count > 0 {
            for stretch in stretches(&self.connection.client, &self.loader, rows, count).await? {
                accepted += send_stretch(&self.connection.client, &self.loader, &stretch).await?;
                *sent += stretch.count;
            }
        }
        Ok(if self.loader.multiplies_rows { count as u64 } else { accepted })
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
        let reason = sqlstate::row_fault(error);
        if reason.is_none() && failure.is_transient() {
            return Err(failure);
        }
        let look = format!("ROLLBACK; {}", self.loader.relation.fingerprint_sql);
        let answer = self
            .connection
            .run(self.connection.client.simple_query(&look))
            .map_err(|error| if error.is_transient() { error } else { failure.clone() })?;
        self.check_table(first_row(&answer).and_then(|row| row.get(0)))?;
        let reason = reason.ok_or(failure)?;
        Ok(Written::Refused { reason, row: sqlstate::row_hint(error).map(|row| sent + row) })
    }
}

async fn send_stretch(client: &Client, loader: &TableLoader, stretch: &Stretch) -> PgResult<u64> {
    if loader.needs_insert.is_none() {
        return connection::copy(client, &loader.copy_statement(&stretch.fields), &stretch.rows).await;
    }
    let mut columns =
        Columns::new(stretch.fields.iter().map(|field| named(&loader.layout.fields[*field])), stretch.count);
    for_each_row(&stretch.rows, |cells| columns.ends().zip(cells).for_each(|(out, cell)| out.extend_from_slice(cell)));
    client.execute_typed(&loader.insert_statement(&stretch.fields, &columns), &columns.parameters()).await
}

impl Writer for PostgresWriter {
    fn write(&mut self, rows: &[Bytes], count: usize) -> Result<Written> {
        let client = &self.connection.client;
        let (mut sent, started) = (0, Instant::now());
        let begin = patience::begin(&self.loader.books.job_id, self.loader.books.version);
        let outcome = self.connection.attempt(async {
            // An INSERT must not be on its way before BEGIN has succeeded, or it could commit alone.
            // A COPY waits for an answer of its own first.
            let (begin, send) = (client.batch_execute(&begin), self.send(rows, count, &mut sent));
            let accepted = match self.loader.needs_insert {
                Some(_) => begin.await.map(|()| send)?.await?,
                None => try_join(begin, send).await?.1,
            };
            Ok((accepted, client.simple_query(&self.settle).await?))
        })?;
        patience::note_write(started.elapsed());
        match outcome {
            Ok((accepted, answer)) => {
                self.check_table(first_row(&answer).and_then(|row| row.get(0))).map(|()| Written::Accepted(accepted))
            }
            Err(error) => self.refusal(&error, sent),
        }
    }

    fn commit(&mut self, ledger: &Ledger<'_>) -> Result<()> {
        ledger::record(&self.connection, &self.loader.books, ledger)?;
        self.connection.execute("COMMIT")
    }

    fn roll_back(&mut self) -> Result<()> {
        self.connection.execute("ROLLBACK")
    }
}
