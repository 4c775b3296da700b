//! Rejects and counters, which commit with the rows.

use std::collections::BTreeMap;

use bytes::BufMut;
use serde_json::Value as Json;
use tokio_postgres::Client;
use tokio_postgres::types::Type as Pg;

use super::connection::{self, Connection, PgResult};
use super::encode::put_value;
use super::offsets;
use super::schema::{Books, FORMAT_VERSION, OF_JOB};
use crate::model::{Counts, Error, ErrorKind, Partition, Reject, Result, Type, Value};
use crate::sink::{ClaimRequest, Ledger};

pub(super) fn record(connection: &Connection, books: &Books, ledger: &Ledger<'_>) -> Result<()> {
    let Some((first, _)) = ledger.advances.first() else {
        return Err(Error::new(ErrorKind::Other, "a commit moves no partition"));
    };
    let mut rejects = RejectRows::new(books);
    ledger.rejects.iter().for_each(|reject| rejects.add(reject));
    rejects.store(connection)?;
    let client = &connection.client;
    connection.run(add_counts(client, books, &first.claim.partition, &ledger.counts))?;
    if !connection.run(offsets::advance(client, books, &ledger.advances, ledger.started))? {
        return Err(Error::new(ErrorKind::Stale, "the stored offsets are not where this loader left them"));
    }
    Ok(())
}

/// A batch's counts go under one of its partitions, whose rows no other writer waits for.
/// Only their sum over the job means anything.
async fn add_counts(client: &Client, books: &Books, partition: &Partition, counts: &Counts) -> PgResult<()> {
    let counts: Json = counts.named().into_iter().filter(|(_, count)| *count > 0).collect();
    let (table, these) = (&books.counters, format!("{OF_JOB} AND topic = $3 AND partition_id = $4"));
    let update = format!("UPDATE {table} SET value = value + ($5->>name)::bigint WHERE {these} AND $5 ? name");
    let insert = format!(
        "INSERT INTO {table} (consumer_group, output_table, topic, partition_id, name, value, format_version)
        SELECT $1, $2, $3, $4, key, value::bigint, {FORMAT_VERSION} FROM jsonb_each_text($5)
        WHERE key NOT IN (SELECT name FROM {table} WHERE {these})"
    );
    let parameters = books.parameters(&[(&partition.topic, Pg::TEXT), (&partition.id, Pg::TEXT), (&counts, Pg::JSONB)]);
    let updated = client.execute_typed(&update, &parameters).await?;
    if updated < counts.as_object().map_or(0, |counts| counts.len() as u64) {
        client.execute_typed(&insert, &parameters).await?;
    }
    Ok(())
}

/// Messages that `--skip-lost` gave up are noted among the rejects, with no payload.
pub(super) fn record_gaps(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let mut rows = RejectRows::new(books);
    for request in requests {
        if let Some((offset, reason)) = &request.gap {
            rows.add_row(&request.extent.partition, *offset, 0, reason, [const { Value::Null }; 4]);
        }
    }
    rows.store(connection)
}

struct RejectRows<'a> {
    books: &'a Books,
    bytes: Vec<u8>,
}

impl<'a> RejectRows<'a> {
    const COLUMNS: &'static str = "consumer_group, output_table, format_version, topic, partition_id, message_offset, part, reason, payload, message_key, message_time, headers";

    fn new(books: &'a Books) -> Self {
        Self { books, bytes: Vec::new() }
    }

    fn add(&mut self, Reject { message, part, payload, reason }: &Reject<'_>) {
        fn bytes(bytes: Option<&[u8]>) -> Value<'_> {
            bytes.map_or(Value::Null, |bytes| Value::Bytes(bytes.into()))
        }
        let headers = message.headers().into_iter().flat_map(|header| [bytes(Some(header.name)), bytes(header.value)]);
        let content = [
            bytes(*payload),
            bytes(message.key()),
            message.timestamp().map_or(Value::Null, Value::Timestamptz),
            Value::Array(headers.collect()),
        ];
        self.add_row(message.partition, message.offset(), *part, reason, content);
    }

    fn add_row(&mut self, partition: &Partition, offset: i64, part: u32, reason: &str, content: [Value<'_>; 4]) {
        // Text that the database's encoding lacks would fail the whole batch.
        let reason = if self.books.is_utf8 {
            reason.replace('\0', "")
        } else {
            reason.replace(|it: char| !it.is_ascii() || it == '\0', "?")
        };
        let place = [
            Value::text(&self.books.group),
            Value::text(&self.books.output_table),
            Value::Int(FORMAT_VERSION.into()),
            Value::text(&partition.topic),
            Value::text(&partition.id),
            Value::Numeric(offset.into()),
            Value::Int(part.into()),
            Value::text(reason),
        ];
        self.bytes.put_u16((place.len() + content.len()) as u16);
        for value in place.iter().chain(&content) {
            // Of these values, only the integers need their type told.
            put_value(value, &Type::Int4, Pg::BYTEA.oid(), &mut self.bytes);
        }
    }

    fn store(self, connection: &Connection) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let statement = format!("COPY {} ({}) FROM STDIN (FORMAT binary)", self.books.rejects, Self::COLUMNS);
        let stored = connection.run(connection::copy(&connection.client, &statement, &[self.bytes.into()]));
        stored.map(drop).map_err(|error| error.context(format_args!("cannot write to {}", self.books.rejects)))
    }
}

pub(super) fn totals(connection: &Connection, books: &Books, topics: &[String]) -> Result<BTreeMap<String, i64>> {
    let sql = format!(
        "SELECT name, sum(value)::bigint FROM {} WHERE {OF_JOB} AND topic = ANY ($3) GROUP BY name",
        books.counters
    );
    let rows = connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?;
    Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
}

pub(super) fn reject_count(connection: &Connection, books: &Books, topics: &[String]) -> Result<Option<i64>> {
    if !connection
        .query_one("SELECT has_table_privilege($1, 'SELECT')", &[(&books.rejects, Pg::TEXT)])?
        .get::<_, bool>(0)
    {
        return Ok(None);
    }
    let sql = format!("SELECT count(*) FROM {} WHERE {OF_JOB} AND topic = ANY ($3)", books.rejects);
    Ok(connection.query_one(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?.get(0))
}
