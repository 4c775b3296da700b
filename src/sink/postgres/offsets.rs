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
use super::{patience, rejects};
use crate::model::{Advance, Claim, Error, ErrorKind, Partition, Position, Progress, Result};
use crate::sink::ClaimRequest;

const CLAIM_COLUMNS: &str = "topic, partition_id, committed_offset::bigint, leader_epoch, owner_epoch, topic_id";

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

fn claim_in(row: &Row) -> Claim {
    Claim {
        partition: Partition { topic: row.get(0), id: row.get(1) },
        position: Position { offset: row.get(2), leader_epoch: row.get(3) },
        owner_epoch: row.get(4),
        topic_id: row.get(5),
    }
}

pub(super) fn progress(connection: &Connection, books: &Books, topics: &[String]) -> Result<Vec<Progress>> {
    let sql = format!(
        "SELECT {CLAIM_COLUMNS}, cluster_id, coalesce(latest_offset, committed_offset)::bigint, owner, batch_start, batch_end, format_version
        FROM {} WHERE {OF_JOB} AND topic = ANY ($3)",
        books.offsets
    );
    let mut all = Vec::new();
    for row in connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))? {
        if row.get::<_, i32>(11) > FORMAT_VERSION {
            return Err(Error::config(format!(
                "a later release of dgkafka has written to {}; run that release",
                books.offsets
            )));
        }
        let Claim { partition, position, owner_epoch, topic_id } = claim_in(&row);
        let (cluster_id, latest, owner) = (row.get(6), row.get(7), row.get(8));
        all.push(Progress {
            partition,
            position,
            owner_epoch,
            cluster_id,
            topic_id,
            latest,
            owner,
            batch_start: row.get(9),
            batch_end: row.get(10),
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
    let values = by_partition(requests.iter().map(|ClaimRequest { extent, seen_epoch, move_to, .. }| {
        let moved = seen_epoch.and(*move_to);
        (&extent.partition, json!({"epoch": seen_epoch.unwrap_or(0), "to": moved, "end": extent.end, "cluster": extent.cluster_id, "topic": extent.topic_id}))
    }));
    let [epoch, to, end, cluster, topic] = ["epoch", "to", "end", "cluster", "topic"].map(given);
    let sql = format!(
        "UPDATE {} SET owner = $4, owner_epoch = owner_epoch + 1, cluster_id = {cluster}, topic_id = {topic}, latest_offset = {end}::numeric,
            committed_offset = coalesce({to}::numeric, committed_offset),
            leader_epoch = CASE WHEN {to} IS NULL THEN leader_epoch END,
            generation = generation + ({to} IS NOT NULL)::int
        WHERE {OF_JOB} AND owner_epoch = {epoch}::bigint RETURNING {CLAIM_COLUMNS}",
        books.offsets
    );
    connection.execute(&patience::begin(&books.job_id, books.version))?;
    let rows = connection.query(&sql, &books.parameters(&[(&values, Pg::JSONB), (&owner, Pg::TEXT)]))?;
    if rows.len() != requests.len() {
        return Err(Error::new(ErrorKind::Stale, "another loader claimed the partitions at the same moment"));
    }
    rejects::forget_repeated(connection, books, requests)?;
    rejects::record_gaps(connection, books, requests)?;
    connection.execute("COMMIT")?;
    let mut claims: Vec<Claim> = rows.iter().map(claim_in).collect();
    claims.sort_by(|a, b| a.partition.cmp(&b.partition));
    Ok(claims)
}

/// In a transaction of its own, since on Greenplum an INSERT before an UPDATE can deadlock.
fn create_rows(connection: &Connection, books: &Books, requests: &[&ClaimRequest]) -> Result<()> {
    let new = requests.iter().filter(|request| request.seen_epoch.is_none());
    let rows = new.map(|ClaimRequest { extent, move_to, .. }| {
        json!([
            extent.partition.topic,
            extent.partition.id,
            move_to.unwrap_or(extent.earliest),
            extent.cluster_id,
            extent.topic_id
        ])
    });
    let rows = Json::Array(rows.collect());
    if rows == json!([]) {
        return Ok(());
    }
    let sql = format!(
        "INSERT INTO {} (consumer_group, output_table, topic, partition_id, committed_offset, cluster_id, topic_id, owner, owner_epoch, generation, finished, format_version)
        SELECT $1, $2, r->>0, r->>1, (r->>2)::numeric, r->>3, r->>4, '', 0, 0, false, {FORMAT_VERSION} FROM jsonb_array_elements($3) r",
        books.offsets
    );
    connection.query(&sql, &books.parameters(&[(&rows, Pg::JSONB)])).map(drop)
}

/// Whether every partition was still at its epoch and position, and has now moved on.
pub(super) async fn advance(
    client: &Client,
    books: &Books,
    advances: &[(Advance, i64)],
    started: DateTime<Utc>,
) -> PgResult<bool> {
    let values = by_partition(advances.iter().map(|(Advance { claim, from, to }, end)| {
        (&claim.partition, json!({"epoch": claim.owner_epoch, "from": from.offset, "to": to.offset, "leader": to.leader_epoch, "end": end}))
    }));
    let [epoch, from, to, leader, end] = ["epoch", "from", "to", "leader", "end"].map(given);
    let sql = format!(
        "UPDATE {} SET committed_offset = {to}::numeric, leader_epoch = {leader}::int, latest_offset = {end}::numeric, batch_start = $4, batch_end = $5
        WHERE {OF_JOB} AND owner_epoch = {epoch}::bigint AND committed_offset = {from}::numeric",
        books.offsets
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
