//! Asks the server how it treats times, floats and text.

use super::connection::Connection;
use crate::model::{Environment, Result, Zone};

pub(super) fn read(connection: &Connection, version: i32) -> Result<Environment> {
    let provider = if version >= 150_000 { "datlocprovider = 'c'" } else { "true" };
    let sql = format!(
        "SELECT current_setting('TimeZone'), current_setting('server_encoding') = 'UTF8', current_setting('DateStyle') LIKE 'ISO%',
            current_setting('extra_float_digits')::int, lower('I') = 'i' AND upper('i') = 'I',
            {provider} AND datcollate::text IN ('C', 'POSIX')
        FROM pg_database WHERE datname = current_database()"
    );
    let row = connection.query_one(&sql, &[])?;
    let extra_float_digits: i32 = row.get(3);
    Ok(Environment {
        zone: Zone::plain(row.get(0)).map_or_else(|| zone(connection), Ok)?,
        runs_sql: true,
        is_utf8: row.get(1),
        iso_dates: row.get(2),
        short_floats: extra_float_digits == 0 || extra_float_digits > 0 && version >= 120_000,
        plain_ascii_case: row.get(4),
        bytewise_order: row.get(5),
    })
}

/// Samples the offset once a day from 1970 to 2059. Days on which it changes stay unknown.
fn zone(connection: &Connection) -> Result<Zone> {
    const DAY: i64 = 86_400;
    let sql = "SELECT ARRAY(SELECT date_part('timezone', to_timestamp(day * 86400::float8))::int FROM generate_series(0, 32872) day)";
    let offsets: Vec<i32> = connection.query_one(sql, &[])?.get(0);
    let mut next_day = 0;
    Ok(Zone::new(offsets.chunk_by(|a, b| a == b).map(|steady| {
        let first_day = next_day;
        next_day += steady.len() as i64;
        (first_day * DAY, (next_day - 1) * DAY, steady[0].into())
    })))
}
