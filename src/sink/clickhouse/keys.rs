//! The table of de-duplication keys. A load has one writer, and nothing else guards a key.
//!
//! A row also has its batch's token and the times before that batch, so that a repeat of the batch is judged as it was.

use std::collections::HashMap;

use super::connection::Connection;
use super::encode::{put_bytes, put_length};
use super::sql::{Place, list, literal};
use crate::model::Result;
use crate::sink::{KeyChange, KnownKey};

/// As they were before the batches with the `unsettled` tokens.
pub(super) fn known(
    connection: &Connection,
    table: Option<&Place>,
    keys: &[&[u8]],
    unsettled: &[String],
) -> Result<Vec<KnownKey>> {
    let Some(table) = table.filter(|_| !keys.is_empty()) else { return Ok(Vec::new()) };
    // One long string is parsed far faster than a list.
    let mut wanted = Vec::new();
    keys.iter().for_each(|key| put_bytes(key, &mut wanted));
    let sql = format!(
        "SELECT hex(key), max(version), argMax(if(has([{}], token), times_before, times), version) FROM {table}
        WHERE key IN (SELECT key FROM format(RowBinary, 'key String', unhex('{}'))) GROUP BY key",
        list(unsettled.iter().map(|token| literal(token))),
        hex::encode(wanted)
    );
    let known = |(key, version, times): (String, _, _)| Some(KnownKey { key: hex::decode(key).ok()?, version, times });
    Ok(connection.rows(&sql)?.into_iter().filter_map(known).collect())
}

/// `seen` has the times of those keys that were stored.
pub(super) fn encode(changes: &[KeyChange], seen: &HashMap<Vec<u8>, Vec<i64>>) -> Vec<Vec<u8>> {
    let row = |KeyChange { key, replaces, times }: &KeyChange| {
        let mut row = Vec::new();
        put_bytes(key, &mut row);
        row.extend(replaces.map_or(0, |version| version + 1).to_le_bytes());
        for times in [times, seen.get(key).unwrap_or(&Vec::new())] {
            put_length(times.len(), &mut row);
            row.extend(times.iter().flat_map(|time| time.to_le_bytes()));
        }
        row
    };
    changes.iter().map(row).collect()
}

pub(super) fn store(connection: &Connection, table: &Place, token: &str, rows: &[Vec<u8>]) -> Result<()> {
    let mut body = Vec::new();
    for row in rows {
        body.extend_from_slice(row);
        put_bytes(token, &mut body);
    }
    let statement = format!("INSERT INTO {table} (key, version, times, times_before, token) FORMAT RowBinary");
    connection.insert_once(&statement, token, body)
}

pub(super) fn forget(connection: &Connection, table: &Place, prefix: &[u8], before: Option<i64>) -> Result<()> {
    let age = before.map_or(String::new(), |before| format!(" AND times[-1] < {before}"));
    let is_old = format!("startsWith(key, unhex('{}')){age}", hex::encode(prefix));
    // A delete rewrites every part, even for nothing.
    if !connection.rows::<[u8; 1]>(&format!("SELECT 1 FROM {table} WHERE {is_old} LIMIT 1"))?.is_empty() {
        connection.execute(&format!("DELETE FROM {table} WHERE {is_old}"))?;
    }
    Ok(())
}
