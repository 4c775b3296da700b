//! A connection for blocking callers. No statement outlives its transaction, so a pooler can share it.

use std::error::Error as StdError;

use bytes::{Bytes, BytesMut};
use futures_util::SinkExt;
use futures_util::future::join;
use tokio::runtime::Runtime;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Row, SimpleQueryMessage, Statement};

use super::{connect, sqlstate};
use crate::config::Database;
use crate::model::Result;
use crate::sink::patience;

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);
pub(super) type PgResult<T> = Result<T, tokio_postgres::Error>;

pub(super) struct Connection {
    pub client: Client,
    runtime: Runtime,
}

impl Connection {
    pub(super) fn open(database: &Database) -> Result<Self> {
        let runtime = patience::runtime()?;
        let client = runtime.block_on(connect::connect(database))?;
        Ok(Self { client, runtime })
    }

    /// Runs `work`, and leaves what the server said of it to the caller. After an error here, the
    /// connection is of no more use.
    pub(super) fn attempt<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        patience::wait_for(&self.runtime, work)
    }

    pub(super) fn run<T>(&self, work: impl Future<Output = PgResult<T>>) -> Result<T> {
        self.attempt(work)?.map_err(|error| sqlstate::to_error(&error))
    }

    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        self.run(self.client.batch_execute(statements))
    }

    pub(super) fn query(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
        self.run(self.client.query_typed(sql, parameters))
    }

    pub(super) fn query_one(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Row> {
        self.run(self.client.query_typed_one(sql, parameters))
    }
}

/// Sends encoded rows as a binary COPY, and gives the count that the table took.
pub(super) async fn copy(client: &Client, statement: &str, rows: &[Bytes]) -> PgResult<u64> {
    start_copy(client, client.prepare(statement).await?, rows).await?.await
}

/// Gives the rest of the work, behind which other statements can be queued.
pub(super) async fn start_copy(
    client: &Client,
    statement: Statement,
    rows: &[Bytes],
) -> PgResult<impl Future<Output = PgResult<u64>> + use<>> {
    const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
    const TRAILER: &[u8] = b"\xff\xff";
    let mut sink = Box::pin(client.copy_in(&statement).await?);
    sink.feed(Bytes::from_static(HEADER)).await?;
    for piece in rows {
        sink.feed(piece.clone()).await?;
    }
    sink.feed(Bytes::from_static(TRAILER)).await?;
    Ok(async move { sink.as_mut().finish().await })
}

/// Sends `second` without waiting for the answer to `first`. If both fail, the first is the cause.
pub(super) async fn pipelined<A, B>(
    first: impl Future<Output = PgResult<A>>,
    second: impl Future<Output = PgResult<B>>,
) -> PgResult<(A, B)> {
    let (first, second) = join(first, second).await;
    Ok((first?, second?))
}

/// The first row of a simple query's answer.
pub(super) fn first_row(answer: &[SimpleQueryMessage]) -> Option<&tokio_postgres::SimpleQueryRow> {
    answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    })
}

/// A parameter that is in the binary format already.
#[derive(Debug)]
pub(super) struct Encoded(pub Vec<u8>);

impl ToSql for Encoded {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn StdError + Sync + Send>> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
