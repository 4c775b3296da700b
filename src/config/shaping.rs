//! What a job does to messages on the way in, beyond mapping them.

use std::time::Duration;

use serde::Serialize;

use super::{Encoding, file, values};
use crate::model::Identifier;

/// A message's violations are kept as bits.
const MAX_EXPECTATIONS: usize = 30;
const ADDED_COLUMNS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Shaping {
    /// The filter, the expectations, then the condition that deletes.
    pub rules: Vec<Rule>,
    /// Dotted paths, in lower case.
    pub exclude: Vec<String>,
    pub dedup: Option<Dedup>,
    /// Empty unless the job upserts.
    pub match_columns: Vec<Identifier>,
    /// The most columns to add; `None` if the job adds none.
    pub added_columns: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub sql: String,
    pub action: Action,
}

/// `Delete` happens if the condition is true, the others if it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Filter,
    Warn,
    Drop,
    Reject,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Dedup {
    pub columns: Vec<Identifier>,
    pub window: Duration,
}

impl Rule {
    pub fn is_expectation(&self) -> bool {
        !matches!(self.action, Action::Filter | Action::Delete)
    }

    /// How messages refer to it.
    pub fn label(&self) -> String {
        if self.is_expectation() { format!("expectation {}", self.name) } else { self.name.clone() }
    }
}

impl Shaping {
    pub(super) fn new(
        written: &file::Output,
        input: &file::Input,
        encoding: Option<&Encoding>,
    ) -> Result<Self, String> {
        let is_upsert = match written.mode.as_deref().map(|mode| mode.trim().to_lowercase()).as_deref() {
            None | Some("insert") => false,
            Some("upsert") => true,
            Some(other) => return Err(format!("mode must be \"insert\" or \"upsert\", not {other:?}")),
        };
        let match_columns = columns(written.match_columns.as_ref()).map_err(|why| format!("match_columns {why}"))?;
        if is_upsert == match_columns.is_empty() || !is_upsert && written.delete_when.is_some() {
            return Err("mode = \"upsert\" and match_columns go together, and delete_when needs both".into());
        }
        let exclude: Vec<String> = written.exclude.iter().map(|path| path.trim().to_lowercase()).collect();
        if let Some(path) = exclude.iter().find(|path| {
            path.split('.').any(str::is_empty)
                || path.starts_with("$.")
                || path.contains(['[', '*'])
                || path.contains("->")
        }) {
            return Err(format!(
                "exclude takes keys with dots between them, such as \"customer.password\", not {path:?}; arrays on the way need no mention"
            ));
        }
        if !exclude.is_empty() && input.ext_read_table.is_some() {
            return Err(
                "exclude cannot go with ext_read_table, which would show the excluded fields; remove one of them"
                    .into(),
            );
        }
        let added_columns = match &written.add_columns {
            None | Some(toml::Value::Boolean(false)) => None,
            Some(toml::Value::Boolean(true)) => Some(ADDED_COLUMNS),
            Some(most) => {
                Some(values::count(most).map_err(|_| "add_columns must be true, false or the most columns to add")?)
            }
        };
        if (!exclude.is_empty() || added_columns.is_some())
            && encoding.is_some_and(|encoding| *encoding != Encoding::Json)
        {
            return Err("exclude and add_columns are for JSON; mark a field of CSV as ignored instead".into());
        }
        if added_columns.is_some() && written.match_by_name == Some(false) {
            return Err("add_columns needs match_by_name, which fills the columns that it adds".into());
        }
        let dedup = written.dedup.as_ref().map(dedup).transpose()?;
        Ok(Self { rules: rules(written)?, exclude, dedup, match_columns, added_columns })
    }
}

fn columns(written: Option<&toml::Value>) -> Result<Vec<Identifier>, String> {
    written.map_or(Ok(Vec::new()), |names| values::list(names)?.iter().map(|name| Identifier::parse(name)).collect())
}

fn dedup(written: &file::Dedup) -> Result<Dedup, String> {
    let window = humantime::parse_duration(written.window.trim())
        .ok()
        .filter(|it| !it.is_zero() && it.as_secs() < 100 * 366 * 86_400);
    Ok(Dedup {
        columns: columns(Some(&written.columns)).map_err(|why| format!("dedup.columns {why}"))?,
        window: window.ok_or_else(|| {
            format!("dedup.window must be a span such as \"4h\" or \"30min\", not {:?}", written.window)
        })?,
    })
}

fn rules(written: &file::Output) -> Result<Vec<Rule>, String> {
    let rule =
        |name: &str, sql: &str, action| Rule { name: name.trim().to_owned(), sql: sql.trim().to_owned(), action };
    let mut rules = Vec::from_iter(written.filter.as_ref().map(|sql| rule("filter", sql, Action::Filter)));
    if written.expectations.len() > MAX_EXPECTATIONS {
        return Err(format!("expectations may number {MAX_EXPECTATIONS}; join some with AND"));
    }
    for file::Expectation { name, expect, on_violation } in &written.expectations {
        let action = match on_violation.as_deref().unwrap_or("warn").trim().to_lowercase().as_str() {
            "warn" => Action::Warn,
            "drop" => Action::Drop,
            "reject" => Action::Reject,
            other => {
                return Err(format!(
                    "expectations: on_violation must be \"warn\", \"drop\" or \"reject\", not {other:?}"
                ));
            }
        };
        if !(1..=100).contains(&name.trim().len())
            || rules.iter().any(|other| other.is_expectation() && other.name == name.trim())
        {
            return Err(format!("expectations each need a name of their own, of up to 100 bytes; {name:?} is not"));
        }
        rules.push(rule(name, expect, action));
    }
    rules.extend(written.delete_when.as_ref().map(|sql| rule("delete_when", sql, Action::Delete)));
    Ok(rules)
}
