//! What commits with the rows: rejects, counters and, last, the fence.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use tokio_postgres::Client;
use tokio_postgres::types::Type as Pg;

use super::connection::{Connection, PgResult};
use super::offsets;
use super::rejects::{self, RejectRows};
use super::schema::{Books, FORMAT_VERSION, OF_JOB};
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::sink::Ledger;

/// `home` is the partition under which this writer keeps its counts.
pub(super) fn record(
    connection: &Connection,
    books: &Books,
    ledger: &Ledger<'_>,
    hides_values: bool,
    home: &mut Option<Partition>,
) -> Result<()> {
    let Some((first, _)) = ledger.advances.first() else {
        return Err(Error::new(ErrorKind::Other, "a commit moves no partition"));
    };
    let mut rejects = RejectRows::new(books);
    ledger.rejects.iter().for_each(|reject| rejects.add(reject, hides_values));
    rejects.store(connection)?;
    let client = &connection.client;
    let home = home.get_or_insert_with(|| first.claim.partition.clone());
    connection.run(add_counts(client, books, home, &ledger.counters))?;
    if let Some(places) = &ledger.replayed {
        return rejects::remove(connection, books, places);
    }
    if !connection.run(offsets::advance(client, books, &ledger.advances, ledger.started))? {
        return Err(Error::new(ErrorKind::Stale, "the stored offsets are not where this loader left them"));
    }
    Ok(())
}

/// A writer's counts all go under one of its partitions, whose rows no other writer waits for. So the
/// history does not grow with the count of partitions. Only the sum over the job means anything.
async fn add_counts(client: &Client, books: &Books, partition: &Partition, counters: &[(String, i64)]) -> PgResult<()> {
    let counts: Json = counters.iter().filter(|(_, count)| *count != 0).cloned().collect();
    let (table, these) = (&books.counters, format!("{OF_JOB} AND topic = $3 AND partition_id = $4"));
    let is_given = "name = ANY (ARRAY(SELECT jsonb_object_keys($5)))";
    let update = format!("UPDATE {table} SET value = value + ($5->>name)::bigint WHERE {these} AND {is_given}");
    let parameters = books.parameters(&[(&partition.topic, Pg::TEXT), (&partition.id, Pg::TEXT), (&counts, Pg::JSONB)]);
    if client.execute_typed(&update, &parameters).await? == counts.as_object().map_or(0, |counts| counts.len() as u64) {
        return Ok(());
    }
    let is_new = format!("key NOT IN (SELECT name FROM {table} WHERE {these})");
    // A counter whose name starts with a date takes over the row of an earlier day.
    // OFFSET keeps the search for that row from running once for every row of the history.
    let earlier =
        format!("(SELECT min(name) FROM {table} WHERE {these} AND substr(name, 11) = substr(key, 11) AND name < key)");
    let roll_over = format!(
        "UPDATE {table} t SET name = key, value = given.value::bigint
        FROM (SELECT key, value, {earlier} AS earlier FROM jsonb_each_text($5) WHERE key ~ '^[0-9]' AND {is_new} OFFSET 0) given
        WHERE {these} AND t.name = given.earlier"
    );
    let insert = format!(
        "INSERT INTO {table} (consumer_group, output_table, topic, partition_id, name, value, format_version)
        SELECT $1, $2, $3, $4, key, value::bigint, {FORMAT_VERSION} FROM jsonb_each_text($5) WHERE {is_new}"
    );
    client.execute_typed(&roll_over, &parameters).await?;
    client.execute_typed(&insert, &parameters).await.map(drop)
}

pub(super) fn totals(connection: &Connection, books: &Books, topics: &[String]) -> Result<BTreeMap<String, i64>> {
    let sql = format!(
        "SELECT name, sum(value)::bigint FROM {} WHERE {OF_JOB} AND topic = ANY ($3) GROUP BY name",
        books.counters
    );
    let rows = connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?;
    Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
}
