//! Samples of the output and reject tables, each from a fixed number of granules.

use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;

use super::ClickHouse;
use super::codes::{self, UNKNOWN_IDENTIFIER};
use super::kind::Kind;
use super::rejects::in_order;
use super::sql::{self, Place, list};
use crate::model::{Error, Partition, Result, Type};
use crate::sink::{Coverage, InspectedColumn, InspectedReject, Inspector, LONGEST_VALUE, Order, Sample};

/// Each costs a granule, however few of its rows are wanted.
const STRETCHES: u64 = 25;
/// A row's number in a MergeTree table, by which the server can skip granules.
const ROW_NUMBER: &str = "_part_starting_offset + _part_offset";
const MODEST: &str = "SETTINGS max_threads = 1, max_execution_time = 10";

fn type_of(spelled: &str) -> Option<Type> {
    Kind::parse(spelled).as_ref().map(Kind::ty)
}

fn unreadable(table: &Place) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("cannot read {table}"))
}

impl ClickHouse {
    fn draw<T: DeserializeOwned>(&self, table: &Place, values: &str, filter: &str, rows: usize) -> Result<Sample<T>> {
        let select = |rest: String| {
            let sql = format!("SELECT {values} FROM {table} WHERE {filter} {rest} {MODEST}");
            self.connection.rows::<T>(&sql).map_err(unreadable(table))
        };
        let size = format!(
            "SELECT ifNull(max(total_rows), 0) FROM system.tables WHERE {} AND engine LIKE '%MergeTree'",
            table.condition("name")
        );
        let [total]: [u64; 1] = self.connection.row(&size)?;
        let first = Sample::first(select(format!("LIMIT {}", rows + 1))?, rows);
        if first.coverage == Coverage::All || total <= rows as u64 {
            return Ok(first);
        }
        let length = (rows as u64 / STRETCHES).max(1);
        let stretches = (0..STRETCHES).map(|index| {
            let start = index * (total - length) / (STRETCHES - 1);
            format!("{ROW_NUMBER} BETWEEN {start} AND {}", start + length - 1)
        });
        match select(format!("AND ({})", stretches.collect::<Vec<_>>().join(" OR "))) {
            // Older releases do not number the rows.
            Err(error) if codes::code_of(&error) == Some(UNKNOWN_IDENTIFIER) => Ok(first),
            Err(error) => Err(error),
            Ok(rows) => {
                let estimated_total = total * rows.len() as u64 / (length * STRETCHES);
                Ok(Sample { rows, coverage: Coverage::Spread { estimated_total } })
            }
        }
    }
}

impl Inspector for ClickHouse {
    fn columns(&self) -> Result<Vec<InspectedColumn>> {
        let sql = format!(
            "SELECT name, type FROM system.columns WHERE {} AND default_kind != 'EPHEMERAL' ORDER BY position",
            self.books.output.condition("table")
        );
        let column = |(name, declared_type): (String, String)| {
            let order = type_of(&declared_type).as_ref().and_then(Order::of);
            InspectedColumn { name, declared_type, order }
        };
        Ok(self.connection.rows(&sql)?.into_iter().map(column).collect())
    }

    fn sample_rows(&self, columns: &[InspectedColumn], rows: usize) -> Result<Sample<Vec<Option<String>>>> {
        let text = |column: &InspectedColumn| {
            let name = sql::column(&column.name);
            let zone =
                if matches!(type_of(&column.declared_type), Some(Type::Timestamptz(_))) { ", 'UTC'" } else { "" };
            let start = format!("substringUTF8(toValidUTF8(toString({name}{zone})), 1, {})", LONGEST_VALUE + 1);
            format!("if(isNull({name}), NULL, {start})")
        };
        self.draw(&self.books.output, &list(columns.iter().map(text)), "true", rows)
    }

    fn sample_reasons(&self, rows: usize) -> Result<Sample<(String, bool)>> {
        self.draw(&self.books.rejects, "reason, toBool(ifNull(payload, '') != '')", &self.books.of_job(), rows)
    }

    fn latest_rejects(&self, count: usize) -> Result<Vec<InspectedReject>> {
        let table = &self.books.rejects;
        let sql = format!(
            "SELECT rejected_at, topic, partition_id, message_offset, reason, hex(substring(ifNull(payload, ''), 1, {}))
            FROM {table} WHERE {} ORDER BY rejected_at DESC, {} DESC, part DESC LIMIT {count} {MODEST}",
            LONGEST_VALUE + 1,
            self.books.of_job(),
            in_order("message_offset")
        );
        type Row = (DateTime<Utc>, String, String, String, String, String);
        let reject = |(rejected_at, topic, id, offset, reason, payload): Row| {
            let (partition, payload) = (Partition { topic, id }, hex::decode(payload).unwrap_or_default());
            InspectedReject { rejected_at, partition, offset, reason, payload }
        };
        Ok(self.connection.rows(&sql).map_err(unreadable(table))?.into_iter().map(reject).collect())
    }
}
