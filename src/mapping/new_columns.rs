//! The columns that a message's new top-level keys call for.

use std::collections::HashSet;

use crate::format::json;
use crate::model::{SYSTEM_COLUMNS, Table, Type, excerpt};

const MAX_NAME_BYTES: usize = 63;
const MAX_TABLE_COLUMNS: usize = 1600;

pub(super) struct Room {
    /// The table's columns, in lower case.
    pub taken: HashSet<String>,
    limit: usize,
    left: usize,
}

impl Room {
    pub(super) fn new(table: &Table, limit: usize) -> Self {
        let added = table.columns.iter().filter(|column| column.was_added).count();
        let taken = table.columns.iter().map(|column| column.name.to_lowercase()).collect();
        Self {
            taken,
            limit,
            left: limit.saturating_sub(added).min(MAX_TABLE_COLUMNS.saturating_sub(table.columns.len())),
        }
    }

    /// A null says nothing of a type, and needs no column.
    pub(super) fn new_keys<'a>(&self, document: &'a str) -> impl Iterator<Item = (String, &'a str)> {
        let members = json::members(document).unwrap_or_default().into_iter();
        members.filter(|(key, value)| *value != "null" && !self.taken.contains(&key.to_lowercase()))
    }

    /// The error is the reason to reject the message.
    pub(super) fn columns_for(&self, document: &str) -> Result<Vec<(String, Type)>, String> {
        let mut columns = Vec::new();
        for (key, value) in self.new_keys(document) {
            if !(1..=MAX_NAME_BYTES).contains(&key.len())
                || key.contains(['\0', '\u{fffd}'])
                || SYSTEM_COLUMNS.contains(&key.as_str())
            {
                return Err(format!(
                    "the key {} cannot be a column's name, which has 1 to {MAX_NAME_BYTES} bytes and is no system column's; exclude it",
                    excerpt(&key)
                ));
            }
            if columns.len() == self.left {
                return Err(format!(
                    "a new key needs a column, but add_columns has reached its limit of {}; set it to a higher number",
                    self.limit
                ));
            }
            let ty = match value.as_bytes().first() {
                Some(b'"') => Type::Text,
                Some(b't' | b'f') => Type::Bool,
                Some(b'{' | b'[') => Type::Jsonb,
                _ => Type::Numeric(None),
            };
            columns.push((key, ty));
        }
        Ok(columns)
    }

    /// Of what several messages call for, the first for each name, as far as there is room.
    pub(super) fn first_of(&self, wanted: impl Iterator<Item = (String, Type)>) -> Vec<(String, Type)> {
        let mut seen = HashSet::new();
        wanted.filter(|(name, _)| seen.insert(name.to_lowercase())).take(self.left).collect()
    }
}

impl super::Plan {
    pub fn columns_to_add(&self, wanted: impl Iterator<Item = (String, Type)>) -> Vec<(String, Type)> {
        self.room.as_ref().map_or(Vec::new(), |room| room.first_of(wanted))
    }
}
