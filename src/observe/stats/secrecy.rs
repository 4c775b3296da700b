//! Keeps excluded fields out of statistics.
//!
//! A job never stores what it excludes. But rows and rejects from before `exclude` was set, or from
//! another writer, may hold it.

pub(super) struct Secrecy {
    column_names: Vec<String>,
    /// The last key of each path, as JSON quotes it.
    quoted_keys: Vec<String>,
}

impl Secrecy {
    /// The paths are dotted, and in lower case.
    pub(super) fn new(excluded: &[String]) -> Self {
        let keys = || excluded.iter().filter_map(|path| path.rsplit('.').next());
        let flattened = excluded.iter().flat_map(|path| [path.clone(), path.replace('.', "_")]);
        Self {
            column_names: keys().map(str::to_owned).chain(flattened).collect(),
            quoted_keys: keys().map(|key| format!("\"{key}\"")).collect(),
        }
    }

    pub(super) fn is_needed(&self) -> bool {
        !self.quoted_keys.is_empty()
    }

    pub(super) fn covers_column(&self, name: &str) -> bool {
        self.column_names.contains(&name.to_lowercase())
    }

    pub(super) fn covers_value(&self, value: &str) -> bool {
        self.is_needed() && value.contains('"') && {
            // JSON within an array or a string has its quotes escaped.
            let value = value.to_lowercase().replace('\\', "");
            self.quoted_keys.iter().any(|key| value.contains(key))
        }
    }
}
