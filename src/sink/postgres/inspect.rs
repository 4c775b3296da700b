//! Samples of the output and reject tables, each from a fixed number of pages.

use tokio_postgres::Row;
use tokio_postgres::types::Type as Pg;

use super::Postgres;
use super::catalog::FAMILY;
use super::connection::Parameter;
use super::schema::OF_JOB;
use crate::model::{Error, ErrorKind, Partition, Result, quote_identifier};
use crate::sink::{Coverage, InspectedColumn, InspectedReject, Inspector, LONGEST_VALUE, Order, Sample};

const SAMPLED_PAGES: f64 = 1000.0;
/// The reject table has no index. Past this size, only its last pages are searched for the newest rows.
const SEARCHED_PAGES: i64 = 4000;
const LAST_PAGES: i64 = 200;
const REJECTS_PER_PAGE: usize = 100;
/// A value that is stored in more bytes is sure to be long, and is not worth unpacking.
const LARGEST_UNPACKED: usize = 2048;

/// The time-out is shorter than the connection's own, which would make a load in this process wait longer.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = '10s';
    SET LOCAL lock_timeout = '2s'; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'";

impl Postgres {
    /// Gives `read` the table's size in pages.
    fn reading<T>(&self, table: &str, read: impl FnOnce(i64) -> Result<T>) -> Result<T> {
        self.connection.execute(BEGIN)?;
        let sql = format!(
            "{FAMILY} SELECT has_table_privilege($1, 'SELECT'), current_user::text,
                (SELECT sum(pg_relation_size(member))::bigint FROM family) / current_setting('block_size')::bigint"
        );
        let outcome = self.connection.query_one(&sql, &[(&table, Pg::TEXT)]).and_then(|row| {
            if row.get(0) {
                return read(row.get::<_, Option<i64>>(2).unwrap_or(0));
            }
            let grant = format!("GRANT SELECT ON {table} TO {}", quote_identifier(row.get(1)));
            Err(Error::new(ErrorKind::Target, format!("a right is missing; have the owner run: {grant}")))
        });
        let ended = self.connection.execute("ROLLBACK");
        outcome.and_then(|it| ended.map(|()| it)).map_err(|error| error.context(format_args!("cannot read {table}")))
    }

    fn draw<T>(&self, query: &Query<'_>, rows: usize, convert: impl Fn(&Row) -> T) -> Result<Sample<T>> {
        let Query { table, is_view, values, filter, parameters } = query;
        let sample = self.reading(table, |pages| {
            if *is_view || self.version < 90500 {
                let sql = format!("SELECT {values} FROM {table} WHERE {filter} LIMIT {}", rows + 1);
                return Ok(Sample::first(self.connection.query(&sql, parameters)?, rows));
            }
            // A page's rows are alike, so many pages each give a few.
            let share = (SAMPLED_PAGES / pages as f64).min(1.0);
            let from = format!("FROM {table} TABLESAMPLE SYSTEM ({}) REPEATABLE (0) WHERE {filter}", 100.0 * share);
            let count: i64 = self.connection.query_one(&format!("SELECT count(*) {from}"), parameters)?.get(0);
            let kept = (rows as f64 / count as f64).min(1.0);
            let found = self.connection.query(&format!("SELECT {values} {from} AND random() < {kept}"), parameters)?;
            let estimated_total = (count as f64 / share) as u64;
            let coverage = if share * kept < 1.0 { Coverage::Random { estimated_total } } else { Coverage::All };
            Ok(Sample { rows: found, coverage })
        })?;
        Ok(Sample { rows: sample.rows.iter().map(convert).collect(), coverage: sample.coverage })
    }

    fn rejects_query(&self, values: String) -> Query<'_> {
        Query {
            table: &self.books.rejects,
            is_view: false,
            values,
            filter: format!("{OF_JOB} AND topic = ANY ($3)"),
            parameters: self.books.parameters(&[(&self.topics, Pg::TEXT_ARRAY)]),
        }
    }
}

struct Query<'a> {
    table: &'a str,
    is_view: bool,
    values: String,
    filter: String,
    parameters: Vec<Parameter<'a>>,
}

impl Inspector for Postgres {
    fn columns(&self) -> Result<Vec<InspectedColumn>> {
        let columns = self.relation()?.table.columns.iter();
        Ok(columns
            .map(|it| InspectedColumn {
                name: it.name.clone(),
                declared_type: it.ty.to_string(),
                order: Order::of(&it.ty),
            })
            .collect())
    }

    fn sample_rows(&self, columns: &[InspectedColumn], rows: usize) -> Result<Sample<Vec<Option<String>>>> {
        let (relation, length) = (self.relation()?, LONGEST_VALUE + 1);
        let text = |column: &InspectedColumn| {
            let name = quote_identifier(&column.name);
            format!(
                "CASE WHEN pg_column_size({name}) > {LARGEST_UNPACKED} THEN repeat('.', {length}) ELSE substr({name}::text, 1, {length}) END"
            )
        };
        let query = Query {
            table: &relation.sql,
            is_view: relation.is_view,
            values: columns.iter().map(text).collect::<Vec<_>>().join(", "),
            filter: "true".into(),
            parameters: Vec::new(),
        };
        self.draw(&query, rows, |row| (0..columns.len()).map(|index| row.get(index)).collect())
    }

    fn sample_reasons(&self, rows: usize) -> Result<Sample<(String, bool)>> {
        let query = self.rejects_query("reason, coalesce(octet_length(payload), 0) > 0".into());
        self.draw(&query, rows, |row| (row.get(0), row.get(1)))
    }

    fn latest_rejects(&self, count: usize) -> Result<Vec<InspectedReject>> {
        let Query { table, values, mut filter, parameters, .. } = self.rejects_query(format!(
            "rejected_at, topic, partition_id, message_offset::text AS place, reason, coalesce(substr(payload, 1, {}), '')",
            LONGEST_VALUE + 1
        ));
        let rows = self.reading(table, |pages| {
            if pages > SEARCHED_PAGES {
                filter += &format!(
                    " AND ctid = ANY (ARRAY(SELECT format('(%s,%s)', p, r)::tid
                        FROM generate_series({}, {pages}) p, generate_series(1, {REJECTS_PER_PAGE}) r))",
                    pages - LAST_PAGES
                );
            }
            let order = "rejected_at DESC, message_offset DESC, part DESC";
            let sql = format!("SELECT {values} FROM {table} WHERE {filter} ORDER BY {order} LIMIT {count}");
            self.connection.query(&sql, &parameters)
        })?;
        let reject = |row: &Row| InspectedReject {
            rejected_at: row.get(0),
            partition: Partition { topic: row.get(1), id: row.get(2) },
            offset: row.get(3),
            reason: row.get(4),
            payload: row.get(5),
        };
        Ok(rows.iter().map(reject).collect())
    }
}
