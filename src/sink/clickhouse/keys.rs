//! The table of de-duplication keys. A job has one writer, so none can be contended.

use super::connection::Connection;
use super::encode::{put_bytes, put_length};
use super::sql::Place;
use crate::model::Result;
use crate::sink::{KeyChange, KnownKey};

pub(super) fn known(connection: &Connection, table: Option<&Place>, keys: &[&[u8]]) -> Result<Vec<KnownKey>> {
    let Some(table) = table.filter(|_| !keys.is_empty()) else { return Ok(Vec::new()) };
    // One long string is parsed far faster than a list.
    let mut wanted = Vec::new();
    keys.iter().for_each(|key| put_bytes(key, &mut wanted));
    let sql = format!(
        "SELECT hex(key), max(version), argMax(times, version) FROM {table}
        WHERE key IN (SELECT key FROM format(RowBinary, 'key String', unhex('{}'))) GROUP BY key",
        hex::encode(wanted)
    );
    let known = |(key, version, times): (String, _, _)| Some(KnownKey { key: hex::decode(key).ok()?, version, times });
    Ok(connection.rows(&sql)?.into_iter().filter_map(known).collect())
}

pub(super) fn encode(changes: &[KeyChange]) -> Vec<u8> {
    let mut rows = Vec::new();
    for KeyChange { key, replaces, times } in changes {
        put_bytes(key, &mut rows);
        rows.extend(replaces.map_or(0, |version| version + 1).to_le_bytes());
        put_length(times.len(), &mut rows);
        rows.extend(times.iter().flat_map(|time| time.to_le_bytes()));
    }
    rows
}

pub(super) fn store(connection: &Connection, table: &Place, token: &str, rows: Vec<u8>) -> Result<()> {
    connection.insert_once(&format!("INSERT INTO {table} (key, version, times) FORMAT RowBinary"), token, rows)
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
