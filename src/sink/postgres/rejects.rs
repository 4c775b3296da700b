//! The reject table: adding to it, and reading it back for a replay.

use std::collections::VecDeque;

use bytes::BufMut;
use chrono::{DateTime, Utc};
use tokio_postgres::types::Type as Pg;

use super::connection::{self, Connection};
use super::encode::put_value;
use super::offsets::offset_in;
use super::schema::{Books, FORMAT_VERSION, OF_JOB};
use crate::model::{Error, ErrorKind, Offset, OwnedMessage, PACKED, Partition, Reject, Result, Type, Value};
use crate::sink::rejects::{self, GAP, Kept};
use crate::sink::{ClaimRequest, RejectPlace, StoredReject};

/// Messages that `--skip-lost` gave up are noted among the rejects, with no payload.
pub(super) fn record_gaps(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let mut rows = RejectRows::new(books);
    for request in requests {
        if let Some((offset, what)) = &request.gap {
            rows.add_row(&request.extent.partition, *offset, 0, &format!("{GAP}{what}"), [const { Value::Null }; 4]);
        }
    }
    rows.store(connection)
}

/// Messages that a reset goes back over are judged anew. A reject left of one would be replayed twice.
pub(super) fn forget_repeated(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let repeats: Vec<_> = requests.iter().filter_map(|it| Some((&it.extent.partition, it.repeats.clone()?))).collect();
    if repeats.is_empty() || !may(connection, books, "SELECT")? || !may(connection, books, "DELETE")? {
        return Ok(());
    }
    let places: serde_json::Value =
        repeats.iter().map(|(it, range)| serde_json::json!([it.topic, it.id, range.start, range.end])).collect();
    let sql = format!(
        "DELETE FROM {} USING jsonb_array_elements($3) r WHERE {OF_JOB} AND topic = r->>0 AND partition_id = r->>1
            AND message_offset >= (r->>2)::numeric AND message_offset < (r->>3)::numeric AND reason NOT LIKE '{GAP}%'
            AND rejected_at >= coalesce((SELECT max(rejected_at) FROM {0} g WHERE {OF_JOB} AND g.topic = r->>0 AND g.partition_id = r->>1 AND reason LIKE '{GAP}%'), '-infinity')",
        books.rejects
    );
    connection.query(&sql, &books.parameters(&[(&places, Pg::JSONB)])).map(drop)
}

fn may(connection: &Connection, books: &Books, right: &str) -> Result<bool> {
    Ok(connection
        .query_one("SELECT has_table_privilege($1, $2)", &[(&books.rejects, Pg::TEXT), (&right, Pg::TEXT)])?
        .get(0))
}

pub(super) fn count(connection: &Connection, books: &Books, topics: &[String]) -> Result<Option<i64>> {
    if !may(connection, books, "SELECT")? {
        return Ok(None);
    }
    let sql = format!("SELECT count(*) FROM {} WHERE {OF_JOB} AND topic = ANY ($3)", books.rejects);
    Ok(connection.query_one(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?.get(0))
}

/// Rows that stand for one and the same document, as a reset can leave them, share an entry.
pub(super) fn places(
    connection: &Connection,
    books: &Books,
    topics: &[String],
    before: DateTime<Utc>,
) -> Result<VecDeque<(Vec<RejectPlace>, i64)>> {
    let sql = format!(
        "SELECT array_agg(ctid::text || ' ' || xmin::text), max(coalesce(octet_length(payload), 0))::bigint FROM {}
        WHERE {OF_JOB} AND topic = ANY ($3) AND rejected_at < $4 AND reason NOT LIKE '{GAP}%' AND reason NOT LIKE '{PACKED}%'
            AND format_version <= {FORMAT_VERSION}
        GROUP BY topic, partition_id, message_offset, part, message_time, md5(payload) ORDER BY topic, partition_id, message_offset, part",
        books.rejects
    );
    let rows = connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY), (&before, Pg::TIMESTAMPTZ)]))?;
    Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
}

/// Picks the rows at the places `$1`, unless they have changed.
const AT_PLACES: &str = "ctid = ANY (ARRAY(SELECT split_part(p, ' ', 1)::tid FROM unnest($1) p)) AND ctid::text || ' ' || xmin::text IN (SELECT unnest($1))";

pub(super) fn take_page(
    connection: &Connection,
    books: &Books,
    places: &mut VecDeque<(Vec<RejectPlace>, i64)>,
) -> Result<Vec<StoredReject>> {
    let count = rejects::page_length(places);
    let mut page = rejects::take_page(places, count);
    let sql = format!(
        "SELECT ctid::text || ' ' || xmin::text, topic, partition_id, message_offset::text AS written, part, payload, message_key, message_time, coalesce(headers, '{{}}')
        FROM {} WHERE {AT_PLACES} ORDER BY topic, partition_id, message_offset, part",
        books.rejects
    );
    let rows = connection.query(&sql, &[(&page.keys().collect::<Vec<_>>(), Pg::TEXT_ARRAY)])?;
    let stored = |row: &tokio_postgres::Row| {
        let headers = rejects::paired(row.get(8));
        let timestamp = row.get::<_, Option<DateTime<Utc>>>(7).map(|time| time.timestamp_micros());
        let (message, part) =
            (OwnedMessage { value: row.get(5), key: row.get(6), headers, timestamp }, row.get::<_, i32>(4) as u32);
        let places = page.remove(row.get::<_, &str>(0)).unwrap_or_default();
        Ok(StoredReject::new(
            places,
            Partition { topic: row.get(1), id: row.get(2) },
            offset_in(row, 3)?,
            part,
            message,
        ))
    };
    rows.iter().map(stored).collect()
}

pub(super) fn remove(connection: &Connection, books: &Books, places: &[RejectPlace]) -> Result<()> {
    let sql = format!("DELETE FROM {} WHERE {AT_PLACES}", books.rejects);
    if connection.run(connection.client.execute_typed(&sql, &[(&places, Pg::TEXT_ARRAY)]))? != places.len() as u64 {
        return Err(Error::new(ErrorKind::Stale, "somebody else has changed the rejects"));
    }
    Ok(())
}

pub(super) struct RejectRows<'a> {
    books: &'a Books,
    bytes: Vec<u8>,
}

impl<'a> RejectRows<'a> {
    const COLUMNS: &'static str = "consumer_group, output_table, format_version, topic, partition_id, message_offset, part, reason, payload, message_key, message_time, headers";

    pub(super) fn new(books: &'a Books) -> Self {
        Self { books, bytes: Vec::new() }
    }

    pub(super) fn add(&mut self, reject @ Reject { message, part, reason, .. }: &Reject<'_>, hides_values: bool) {
        fn bytes(bytes: Option<&[u8]>) -> Value<'_> {
            bytes.map_or(Value::Null, |bytes| Value::Bytes(bytes.into()))
        }
        let Kept { payload, key, time, headers } = Kept::of(reject, hides_values);
        let headers = headers.map_or(Value::Null, |headers| Value::Array(headers.into_iter().map(bytes).collect()));
        let content = [bytes(payload), bytes(key), time.map_or(Value::Null, Value::Timestamptz), headers];
        self.add_row(message.partition, message.offset(), *part, reason, content);
    }

    fn add_row(&mut self, partition: &Partition, offset: Offset, part: u32, reason: &str, content: [Value<'_>; 4]) {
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
            Value::Bytes(numeric(offset).into()),
            Value::Int(part.into()),
            Value::text(reason),
        ];
        self.bytes.put_u16((place.len() + content.len()) as u16);
        for value in place.iter().chain(&content) {
            // Of these values, only the integers need their type told.
            put_value(value, &Type::Int4, Pg::BYTEA.oid(), &mut self.bytes);
        }
    }

    pub(super) fn store(self, connection: &Connection) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let statement = format!("COPY {} ({}) FROM STDIN (FORMAT binary)", self.books.rejects, Self::COLUMNS);
        let stored = connection.run(connection::copy(&connection.client, &statement, &[self.bytes.into()]));
        stored.map(drop).map_err(|error| error.context(format_args!("cannot write to {}", self.books.rejects)))
    }
}

/// In `numeric`'s binary form, since an offset can have more digits than a `Decimal`.
fn numeric(offset: Offset) -> Vec<u8> {
    let text = offset.to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let [before, after] = [whole, fraction].map(|digits| digits.len().next_multiple_of(4));
    let digits = format!("{whole:0>before$}{fraction:0<after$}");
    let head = [digits.len() / 4, before / 4 - 1, 0, fraction.len()].map(|field| field as u16);
    let groups =
        digits.as_bytes().chunks(4).map(|it| it.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0')));
    head.into_iter().chain(groups).flat_map(u16::to_be_bytes).collect()
}
