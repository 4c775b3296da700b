//! What commits with the rows: rejects, counters and the fence.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use tokio_postgres::Client;
use tokio_postgres::types::Type as Pg;

use super::connection::{Connection, PgResult, pipelined};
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
    let counters = Counters { client, books, home: home.get_or_insert_with(|| first.claim.partition.clone()) };
    let fence = async {
        Ok(ledger.replayed.is_some() || offsets::advance(client, books, &ledger.advances, ledger.started).await?)
    };
    let (new_counts, has_moved) = connection.run(pipelined(counters.add(&ledger.counters), fence))?;
    if !has_moved {
        return Err(Error::new(ErrorKind::Stale, "the stored offsets are not where this loader left them"));
    }
    connection.run(counters.create(new_counts))?;
    ledger.replayed.as_ref().map_or(Ok(()), |places| rejects::remove(connection, books, places))
}

/// A writer's counts all go under one of its partitions, whose rows no other writer waits for. So the
/// history does not grow with the count of partitions. Only the sum over the job means anything.
struct Counters<'a> {
    client: &'a Client,
    books: &'a Books,
    home: &'a Partition,
}

const AT_HOME: &str = "topic = $3 AND partition_id = $4";

impl Counters<'_> {
    /// No statement has a join: with a day's history and stale statistics, one can take seconds.
    async fn run(&self, sql: &str, given: Json) -> PgResult<Vec<String>> {
        let parameters =
            self.books.parameters(&[(&self.home.topic, Pg::TEXT), (&self.home.id, Pg::TEXT), (&given, Pg::JSONB)]);
        Ok(self.client.query_typed(sql, &parameters).await?.iter().map(|row| row.get(0)).collect())
    }

    async fn update(&self, changes: &str, given: Json) -> PgResult<Vec<String>> {
        let sql = format!(
            "UPDATE {} SET {changes} WHERE {OF_JOB} AND {AT_HOME} AND name = ANY (ARRAY(SELECT jsonb_object_keys($5))) RETURNING name",
            self.books.counters
        );
        self.run(&sql, given).await
    }

    /// Gives the counts that have no row yet.
    async fn add<'c>(&self, counts: &'c [(String, i64)]) -> PgResult<BTreeMap<&'c String, i64>> {
        let mut left: BTreeMap<&String, i64> = counts.iter().filter(|it| it.1 != 0).map(|it| (&it.0, it.1)).collect();
        let added = self.update("value = value + ($5->>name)::bigint", json!(left)).await?;
        left.retain(|name, _| !added.contains(name));
        Ok(left)
    }

    /// A counter whose name starts with a date takes over the row of an earlier day.
    async fn create(&self, mut left: BTreeMap<&String, i64>) -> PgResult<()> {
        if left.is_empty() {
            return Ok(());
        }
        let table = &self.books.counters;
        let dated: BTreeMap<&str, &String> = left.keys().filter_map(|name| Some((after_date(name)?, *name))).collect();
        let earliest = format!(
            "SELECT min(name) FROM {table} WHERE {OF_JOB} AND {AT_HOME} AND name ~ '^[0-9]' AND name < $5->>substr(name, 11) GROUP BY substr(name, 11)"
        );
        let earlier = self.run(&earliest, json!(dated)).await?;
        let heirs =
            earlier.iter().filter_map(|old| dated.get(after_date(old)?).map(|new| (old, json!([new, left[new]]))));
        let renamed = self.update("name = $5->name->>0, value = ($5->name->>1)::bigint", heirs.collect()).await?;
        left.retain(|name, _| !renamed.contains(name));
        let insert = format!(
            "INSERT INTO {table} (consumer_group, output_table, topic, partition_id, name, value, format_version)
            SELECT $1, $2, $3, $4, key, value::bigint, {FORMAT_VERSION} FROM jsonb_each_text($5)"
        );
        self.run(&insert, json!(left)).await.map(drop)
    }
}

fn after_date(name: &str) -> Option<&str> {
    name.get("2000-01-01".len()..).filter(|_| name.starts_with(|first: char| first.is_ascii_digit()))
}

pub(super) fn totals(connection: &Connection, books: &Books, topics: &[String]) -> Result<BTreeMap<String, i64>> {
    let sql = format!(
        "SELECT name, sum(value)::bigint FROM {} WHERE {OF_JOB} AND topic = ANY ($3) GROUP BY name",
        books.counters
    );
    let rows = connection.query(&sql, &books.parameters(&[(&topics, Pg::TEXT_ARRAY)]))?;
    Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
}
