//! The offset table: reading it, claiming partitions, and the compare-and-set that fences commits.
//!
//! Values for many partitions travel as one jsonb object, by topic and partition. That keeps each
//! statement a simple UPDATE, which Greenplum lets wait for a lock where a join would fail.

use chrono::{DateTime, Utc};
use serde_json::{Value as Json, json};
use tokio_postgres::types::Type as Pg;
use tokio_postgres::{Client, Row};

use super::connection::{Connection, PgResult};
use super::schema::{Books, FORMAT_VERSION, OF_JOB};
use super::{abandoned, rejects};
use crate::model::{Advance, Claim, Error, ErrorKind, Offset, Partition, Position, Progress, Result, Watermark};
use crate::sink::ClaimRequest;

fn claim_columns(books: &Books) -> String {
    let watermark = if books.has_shards { "read_to, retention_hours" } else { "NULL::timestamptz, NULL::int" };
    format!("topic, partition_id, committed_offset::text, leader_epoch, owner_epoch, topic_id, finished, {watermark}")
}

/// The columns of a position, each with its type. `position_values` has the same names.
fn position_columns(books: &Books) -> &'static [(&'static str, &'static str)] {
    const ALL: &[(&str, &str)] = &[
        ("committed_offset", "numeric"),
        ("leader_epoch", "int"),
        ("finished", "boolean"),
        ("read_to", "timestamptz"),
        ("retention_hours", "int"),
    ];
    if books.has_shards { ALL } else { &ALL[..3] }
}

fn position_values(position: Option<Position>, mut others: Json) -> Json {
    if let Some(Position { offset, leader_epoch, read_to, is_finished }) = position {
        others["committed_offset"] = json!(offset);
        others["leader_epoch"] = json!(leader_epoch);
        others["finished"] = json!(is_finished);
        others["read_to"] = json!(read_to.and_then(|mark| DateTime::from_timestamp_micros(mark.time)));
        others["retention_hours"] = json!(read_to.map(|mark| mark.retention_hours));
    }
    others
}

/// Assignments for an UPDATE, which leave the position of a row for which none is given.
fn set_position(books: &Books) -> String {
    let to = given("committed_offset");
    let set = |(column, ty): &(&str, &str)| {
        format!("{column} = CASE WHEN {to} IS NULL THEN {column} ELSE {}::{ty} END", given(column))
    };
    position_columns(books).iter().map(set).collect::<Vec<_>>().join(", ")
}

pub(super) fn offset_in(row: &Row, column: usize) -> Result<Offset> {
    row.get::<_, &str>(column).parse().map_err(|why| Error::config(format!("a stored offset is damaged: {why}")))
}

fn by_partition<'a>(values: impl Iterator<Item = (&'a Partition, Json)>) -> Json {
    let mut object = json!({});
    for (partition, value) in values {
        object[&partition.topic][&partition.id] = value;
    }
    object
}

/// SQL for what `by_partition` holds under `key` for the row in hand.
fn given(key: &str) -> String {
    format!("($3 #>> ARRAY[topic, partition_id, '{key}'])")
}

fn claim_in(row: &Row) -> Result<Claim> {
    let mark = row.get::<_, Option<DateTime<Utc>>>(7).zip(row.get(8));
    let read_to = mark.map(|(time, retention_hours)| Watermark { time: time.timestamp_micros(), retention_hours });
    Ok(Claim {
        partition: Partition { topic: row.get(0), id: row.get(1) },
        position: Position { offset: offset_in(row, 2)?, leader_epoch: row.get(3), read_to, is_finished: row.get(6) },
        owner_epoch: row.get(4),
        topic_id: row.get(5),
    })
}

pub(super) fn progress(connection: &Connection, books: &Books, topics: &[String]) -> Result<Vec<Progress>> {
    let sql = format!(
        "SELECT {}, cluster_id, coalesce(latest_offset, committed_offset)::text, owner, batch_start, batch_end, format_version
        FROM {} WHERE {OF_JOB} AND topic = ANY ($3)",
        claim_columns(books), books.offsets
    );
    let mut all = Vec::new();
    for row in connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))? {
        if row.get::<_, i32>(14) > FORMAT_VERSION {
            return Err(Error::config(format!(
                "a later release of dgkafka has written to {}; run that release",
                books.offsets
            )));
        }
        let Claim { partition, position, owner_epoch, topic_id } = claim_in(&row)?;
        let (cluster_id, latest, owner) = (row.get(9), offset_in(&row, 10)?, row.get(11));
        all.push(Progress {
            partition,
            position,
            owner_epoch,
            cluster_id,
            topic_id,
            latest,
            owner,
            batch_start: row.get(12),
            batch_end: row.get(13),
        });
    }
    all.sort_by(|a, b| a.partition.cmp(&b.partition));
    Ok(all)
}

pub(super) fn check_group_is_ours(connection: &Connection, books: &Books, topics: &[String]) -> Result<()> {
    let sql = format!(
        "SELECT min(output_table) FROM {} WHERE consumer_group = $1 AND output_table <> $2 AND topic = ANY ($3)",
        books.offsets
    );
    let other: Option<String> = connection.query_one(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?.get(0);
    other.map_or(Ok(()), |other| {
        Err(Error::config(format!(
            "group {} also loads this topic into {other}, so each table would get only some of the partitions; give this job a consumer_group of its own",
            books.group
        )))
    })
}

/// The UPDATE waits for a commit in flight, so the positions that it returns are final.
pub(super) fn claim(
    connection: &Connection,
    books: &Books,
    owner: &str,
    requests: &[&ClaimRequest],
) -> Result<Vec<Claim>> {
    create_rows(connection, books, requests)?;
    let values = by_partition(requests.iter().map(|request @ ClaimRequest { extent, seen_epoch, move_to, .. }| {
        let others = json!({"epoch": seen_epoch.unwrap_or(0), "from": request.required_offset(), "end": extent.end(), "cluster": extent.cluster_id, "topic": extent.topic_id});
        (&extent.partition, position_values(seen_epoch.and(*move_to), others))
    }));
    let [epoch, from, to, end, cluster, topic] =
        ["epoch", "from", "committed_offset", "end", "cluster", "topic"].map(given);
    let sql = format!(
        "UPDATE {} SET owner = $4, owner_epoch = owner_epoch + 1, cluster_id = {cluster}, topic_id = {topic}, latest_offset = {end}::numeric,
            {}, generation = generation + ({to} IS NOT NULL)::int
        WHERE {OF_JOB} AND owner_epoch = {epoch}::bigint AND committed_offset = coalesce({from}::numeric, committed_offset) RETURNING {}",
        books.offsets, set_position(books), claim_columns(books)
    );
    connection.execute(&abandoned::begin(&books.job_id, books.version))?;
    let rows = connection.query(&sql, &books.parameters(&[(&values, Pg::JSONB), (&owner, Pg::TEXT)]))?;
    if rows.len() != requests.len() {
        return Err(Error::new(ErrorKind::Stale, "another loader claimed the partitions at the same moment"));
    }
    rejects::forget_repeated(connection, books, requests)?;
    rejects::record_gaps(connection, books, requests)?;
    connection.execute("COMMIT")?;
    let mut claims = rows.iter().map(claim_in).collect::<Result<Vec<_>>>()?;
    claims.sort_by(|a, b| a.partition.cmp(&b.partition));
    Ok(claims)
}

/// In a transaction of its own, since on Greenplum an INSERT before an UPDATE can deadlock.
fn create_rows(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let new = requests.iter().filter(|request| request.seen_epoch.is_none());
    let rows = new.map(|ClaimRequest { extent, move_to, .. }| {
        let others = json!({"topic": extent.partition.topic, "id": extent.partition.id, "cluster": extent.cluster_id, "topic_id": extent.topic_id});
        position_values(move_to.or(Some(Position::FIRST)), others)
    });
    let rows = Json::Array(rows.collect());
    if rows == json!([]) {
        return Ok(());
    }
    let (columns, values): (String, String) = position_columns(books)
        .iter()
        .map(|(column, ty)| (format!(", {column}"), format!(", (r->>'{column}')::{ty}")))
        .unzip();
    let sql = format!(
        "INSERT INTO {} (consumer_group, output_table, topic, partition_id, cluster_id, topic_id, owner, owner_epoch, generation, format_version{columns})
        SELECT $1, $2, r->>'topic', r->>'id', r->>'cluster', r->>'topic_id', '', 0, 0, {FORMAT_VERSION}{values} FROM jsonb_array_elements($3) r",
        books.offsets
    );
    connection.query(&sql, &books.parameters(&[(&rows, Pg::JSONB)])).map(drop)
}

/// Whether every partition was still at its epoch and position, and has now moved on.
pub(super) async fn advance(
    client: &Client,
    books: &Books,
    advances: &[(Advance, Offset)],
    started: DateTime<Utc>,
) -> PgResult<bool> {
    let values = by_partition(advances.iter().map(|(Advance { claim, from, to }, end)| {
        (
            &claim.partition,
            position_values(Some(*to), json!({"epoch": claim.owner_epoch, "from": from.offset, "end": end})),
        )
    }));
    let [epoch, from, end] = ["epoch", "from", "end"].map(given);
    let sql = format!(
        "UPDATE {} SET {}, latest_offset = {end}::numeric, batch_start = $4, batch_end = $5
        WHERE {OF_JOB} AND owner_epoch = {epoch}::bigint AND committed_offset = {from}::numeric",
        books.offsets,
        set_position(books)
    );
    let now = Utc::now();
    let moved = client
        .execute_typed(
            &sql,
            &books.parameters(&[(&values, Pg::JSONB), (&started, Pg::TIMESTAMPTZ), (&now, Pg::TIMESTAMPTZ)]),
        )
        .await?;
    Ok(moved == advances.len() as u64)
}
