//! The reject table: adding to it, and reading it back for a replay.

use std::collections::{HashMap, VecDeque};

use chrono::{DateTime, Utc};

use super::connection::Connection;
use super::encode::{put_bytes, put_length};
use super::journal::Journal;
use super::schema::{Books, FORMAT_VERSION, if_allowed};
use super::sql::{list, literal};
use crate::model::{Error, ErrorKind, Offset, OwnedMessage, PACKED, Partition, Reject, Result};
use crate::sink::rejects::{GAP, Kept};
use crate::sink::{ClaimRequest, RejectPlace, StoredReject};

const COLUMNS: &str = "consumer_group, output_table, topic, partition_id, message_offset, reason, part, payload, message_key, message_time, headers";

/// Offsets are text, and this puts them in the order of their numbers.
pub(super) fn in_order(offset: &str) -> String {
    format!("(position(concat({offset}, '.'), '.'), {offset})")
}

fn put_nullable(bytes: Option<&[u8]>, out: &mut Vec<u8>) {
    out.push(bytes.is_none().into());
    bytes.into_iter().for_each(|bytes| put_bytes(bytes, out));
}

fn put_row(
    books: &Books,
    (partition, offset, part): (&Partition, Offset, u32),
    reason: &str,
    kept: Kept<'_>,
    out: &mut Vec<u8>,
) {
    for text in [&books.group, &books.output.to_string(), &partition.topic, &partition.id, &offset.to_string(), reason]
    {
        put_bytes(text, out);
    }
    out.extend(part.to_le_bytes());
    put_nullable(kept.payload, out);
    put_nullable(kept.key, out);
    out.push(kept.time.is_none().into());
    out.extend(kept.time.into_iter().flat_map(i64::to_le_bytes));
    let headers = kept.headers.unwrap_or_default();
    put_length(headers.len(), out);
    headers.into_iter().for_each(|bytes| put_nullable(bytes, out));
}

fn insert(connection: &Connection, books: &Books, token: &str, rows: Vec<u8>) -> Result<()> {
    let stored =
        connection.insert_once(&format!("INSERT INTO {} ({COLUMNS}) FORMAT RowBinary", books.rejects), token, rows);
    stored.map_err(|error| error.context(format_args!("cannot write to {}", books.rejects)))
}

pub(super) fn store(
    connection: &Connection,
    books: &Books,
    token: &str,
    rejects: &[Reject<'_>],
    hides_values: bool,
) -> Result<()> {
    let mut rows = Vec::new();
    for reject @ Reject { message, part, reason, .. } in rejects {
        put_row(books, (message.partition, message.offset(), *part), reason, Kept::of(reject, hides_values), &mut rows);
    }
    insert(connection, books, token, rows)
}

/// Messages that `--skip-lost` gives up are noted among the rejects, with no payload.
pub(super) fn record_gaps(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let (mut rows, mut epochs) = (Vec::new(), 0);
    for (request, (offset, what)) in requests.iter().filter_map(|request| Some((request, request.gap.as_ref()?))) {
        put_row(books, (&request.extent.partition, *offset, 0), &format!("{GAP}{what}"), Kept::default(), &mut rows);
        epochs += request.seen_epoch.unwrap_or(0);
    }
    let token = format!("{}-{epochs}", hex::encode(<md5::Md5 as md5::Digest>::digest(&rows)));
    insert(connection, books, &token, rows)
}

/// Messages that a reset goes back over are judged anew. A reject left of one would be replayed twice.
pub(super) fn forget_repeated(connection: &Connection, books: &Books, journal: &mut Journal) -> Result<()> {
    let mut rows: Vec<_> = journal.rows.values().filter(|row| !row.repeats.is_empty()).cloned().collect();
    if rows.is_empty() {
        return Ok(());
    }
    let repeats = rows.iter().flat_map(|row| row.repeats.iter().map(move |range| (row, range)));
    let ranges = list(repeats.map(|(row, range)| {
        let texts = [row.topic.clone(), row.partition_id.clone(), range.start.to_string(), range.end.to_string()];
        format!("({})", list(texts.map(|text| literal(&text))))
    }));
    let [offset, start, end] = ["message_offset", "r.3", "r.4"].map(in_order);
    // Those before a gap may be of another log.
    let sql = format!(
        "SELECT toString(id) FROM (
            SELECT id, topic, partition_id, message_offset, reason, rejected_at,
                maxIf(rejected_at, startsWith(reason, '{GAP}')) OVER (PARTITION BY topic, partition_id) AS last_gap FROM {} WHERE {})
        WHERE NOT startsWith(reason, '{GAP}') AND rejected_at >= last_gap
            AND arrayExists(r -> r.1 = topic AND r.2 = partition_id AND {offset} >= {start} AND {offset} < {end}, [{ranges}])",
        books.rejects,
        books.of_job()
    );
    let forgotten = connection.rows::<[String; 1]>(&sql).and_then(|ids| remove(connection, books, ids.as_flattened()));
    if_allowed(forgotten)?;
    rows.iter_mut().for_each(|row| row.repeats.clear());
    journal.go_on(connection, rows).map(drop)
}

pub(super) fn count(connection: &Connection, books: &Books) -> Result<Option<i64>> {
    let counted = connection.row(&format!("SELECT count() FROM {} WHERE {}", books.rejects, books.of_job()));
    if_allowed(counted.map(|[count]: [i64; 1]| count))
}

/// Rows that stand for one and the same document, as a reset can leave them, share an entry.
pub(super) fn places(
    connection: &Connection,
    books: &Books,
    before: DateTime<Utc>,
) -> Result<VecDeque<(Vec<RejectPlace>, i64)>> {
    let sql = format!(
        "SELECT groupArray(toString(id)), max(length(ifNull(payload, ''))) FROM {}
        WHERE {} AND rejected_at < fromUnixTimestamp64Micro(toInt64({})) AND NOT startsWith(reason, '{GAP}')
            AND NOT startsWith(reason, '{PACKED}') AND format_version <= {FORMAT_VERSION}
        GROUP BY topic, partition_id, message_offset, part, message_time, MD5(payload) ORDER BY topic, partition_id, {}, part",
        books.rejects,
        books.of_job(),
        before.timestamp_micros(),
        in_order("message_offset")
    );
    connection.rows(&sql).map(Vec::into)
}

/// As one string, since the server goes over a list in the query itself many times.
fn at_places<'a>(places: impl Iterator<Item = &'a RejectPlace>) -> String {
    let array = format!("[{}]", list(places.map(|place| literal(place))));
    format!("id IN CAST({}, 'Array(UUID)')", literal(&array))
}

/// `page` has the places of each document under the first of them.
pub(super) fn read(
    connection: &Connection,
    books: &Books,
    mut page: HashMap<RejectPlace, Vec<RejectPlace>>,
) -> Result<Vec<StoredReject>> {
    type Hex = Option<String>;
    type Row = (String, String, String, String, u32, Hex, Hex, Option<i64>, Vec<Hex>);
    let sql = format!(
        "SELECT toString(id), topic, partition_id, message_offset, part, hex(payload), hex(message_key), toUnixTimestamp64Micro(message_time),
            arrayMap(it -> hex(it), headers) FROM {} WHERE {} ORDER BY topic, partition_id, {}, part",
        books.rejects,
        at_places(page.keys()),
        in_order("message_offset")
    );
    let bytes = |digits: Hex| hex::decode(digits?).ok();
    let stored = |(place, topic, id, offset, part, value, key, timestamp, headers): Row| {
        let unreadable =
            || Error::new(ErrorKind::Target, format!("{} has a row whose message_offset is no number", books.rejects));
        let headers = crate::sink::rejects::paired(headers.into_iter().map(bytes).collect());
        let message = OwnedMessage { value: bytes(value), key: bytes(key), headers, timestamp };
        let places = page.remove(&place).unwrap_or_default();
        Ok(StoredReject::new(places, Partition { topic, id }, offset.parse().map_err(|_| unreadable())?, part, message))
    };
    connection.rows(&sql)?.into_iter().map(stored).collect()
}

pub(super) fn remove(connection: &Connection, books: &Books, places: &[RejectPlace]) -> Result<()> {
    for some in places.chunks(20_000) {
        connection.execute(&format!("DELETE FROM {} WHERE {}", books.rejects, at_places(some.iter())))?;
    }
    Ok(())
}
