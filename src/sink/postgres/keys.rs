//! The table of de-duplication keys. Its primary key is what stops two writers from both claiming one.

use bytes::BufMut;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type as Pg;

use super::connection::{self, Connection, PgResult};
use super::encode::{put_array, put_bytes, put_value};
use super::schema::FORMAT_VERSION;
use crate::model::{Result, Type, Value};
use crate::sink::{KeyChange, KnownKey};

const MOST_FORGOTTEN_AT_ONCE: u64 = 200_000;

/// The subquery hides the list's length, which would tempt the planner to read the whole table.
pub(super) fn known(connection: &Connection, table: &str, keys: &[&[u8]]) -> Result<Vec<KnownKey>> {
    let sql = format!(
        "SELECT key, xmin::text::bigint, coalesce(earlier, '{{}}') || latest FROM {table} WHERE key = ANY ((SELECT $1)::bytea[])"
    );
    let rows = connection.query(&sql, &[(&keys, Pg::BYTEA_ARRAY)])?;
    Ok(rows.iter().map(|row| KnownKey { key: row.get(0), version: row.get(1), times: row.get(2) }).collect())
}

/// False if another writer has changed one of the keys since they were looked up.
pub(super) async fn claim(client: &Client, table: &str, changes: &[KeyChange]) -> PgResult<bool> {
    let (keys, versions): (Vec<&[u8]>, Vec<i64>) =
        changes.iter().filter_map(|it| Some((&it.key[..], it.replaces?))).unzip();
    if !keys.is_empty() {
        let sql = format!(
            "DELETE FROM {table} t USING (SELECT unnest($1) AS key, unnest($2) AS version) seen
            WHERE t.key = ANY ((SELECT $1)::bytea[]) AND t.key = seen.key AND t.xmin::text::bigint = seen.version"
        );
        if client.execute_typed(&sql, &[(&keys, Pg::BYTEA_ARRAY), (&versions, Pg::INT8_ARRAY)]).await?
            != keys.len() as u64
        {
            return Ok(false);
        }
    }
    let mut rows = Vec::with_capacity(64 * changes.len());
    for (key, (latest, earlier)) in changes.iter().filter_map(|it| Some((&it.key, it.times.split_last()?))) {
        rows.put_u16(4);
        put_bytes(key, &mut rows);
        put_bytes(&latest.to_be_bytes(), &mut rows);
        match earlier {
            [] => put_value(&Value::Null, &Type::Int8, 0, &mut rows),
            _ => put_array(
                &earlier.iter().copied().map(Value::Int).collect::<Vec<_>>(),
                &Type::Int8,
                Pg::INT8.oid(),
                &mut rows,
            ),
        }
        put_bytes(&FORMAT_VERSION.to_be_bytes(), &mut rows);
    }
    let statement = format!("COPY {table} (key, latest, earlier, format_version) FROM STDIN (FORMAT binary)");
    match connection::copy(client, &statement, &[rows.into()]).await {
        Err(error) if error.code() == Some(&SqlState::UNIQUE_VIOLATION) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// True once none is left to forget.
pub(super) fn forget(connection: &Connection, table: &str, prefix: &[u8], before: Option<i64>) -> Result<bool> {
    let is_old = "substring(key FOR length($1)) = $1 AND coalesce(latest < $2, true)";
    let sql = format!(
        "DELETE FROM {table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table} WHERE {is_old} LIMIT {MOST_FORGOTTEN_AT_ONCE})) AND {is_old}"
    );
    let forgotten =
        connection.run(connection.client.execute_typed(&sql, &[(&prefix, Pg::BYTEA), (&before, Pg::INT8)]))?;
    Ok(forgotten < MOST_FORGOTTEN_AT_ONCE)
}

/// Appends a form of `cell` that is the same for equal values of `ty`. `None` for a NULL or a default.
pub(super) fn put_comparable(cell: &[u8], ty: &Type, out: &mut Vec<u8>) -> Option<()> {
    let (length, bytes) = cell.split_first_chunk()?;
    (i32::from_be_bytes(*length) >= 0).then_some(())?;
    let mut put_sized = |bytes: &[u8]| {
        match u8::try_from(bytes.len()) {
            Ok(length @ ..=254) => out.push(length),
            _ => out.extend([255].into_iter().chain((bytes.len() as u32).to_be_bytes())),
        }
        out.extend_from_slice(bytes);
    };
    match ty {
        // Widening a column keeps its keys.
        Type::Int2 | Type::Int4 | Type::Int8 => {
            put_sized(&bytes::Buf::get_int(&mut &*bytes, bytes.len()).to_be_bytes())
        }
        Type::Float4 | Type::Float8 if bytes[0] << 1 == 0 && bytes[1..].iter().all(|byte| *byte == 0) => put_sized(&[]),
        Type::Numeric(_) => {
            let (weight_and_sign, digits) = (bytes.get(2..6)?, bytes.get(8..)?);
            let used = digits.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
            let is_zero = used == 0 && weight_and_sign[2] < 0xC0;
            put_sized(&if is_zero { Vec::new() } else { [weight_and_sign, &digits[..used]].concat() });
        }
        Type::Char(_) => put_sized(&bytes[..bytes.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)]),
        Type::Jsonb => {
            put_sized(crate::format::json::normalized(str::from_utf8(bytes.get(1..)?).ok()?).ok()?.as_bytes())
        }
        _ => put_sized(bytes),
    }
    Some(())
}
