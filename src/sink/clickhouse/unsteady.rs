//! Expressions that give another value when an insert is repeated.

use super::connection::Connection;
use super::sql::{Place, call, names_in};
use crate::model::Result;

/// How the names start of the functions that read the clock or draw by chance.
const UNSTEADY: [&str; 10] =
    ["now", "today", "yesterday", "utctimestamp", "utc_", "current", "curdate", "rand", "generate", "rownumber"];

fn is_unsteady_call((name, is_called): &(String, bool)) -> bool {
    *is_called && UNSTEADY.iter().any(|start| name.to_lowercase().starts_with(start))
}

pub(super) fn is_unsteady(expression: &str) -> bool {
    names_in(expression).iter().any(is_unsteady_call)
}

/// Whether the view leaves a column of the table's `key` to an unsteady default, or fills it unsteadily.
pub(super) fn is_left_to_chance(
    connection: &Connection,
    columns: &str,
    place: &Place,
    key: &str,
    view: &str,
) -> Result<bool> {
    let sql = format!("SELECT name, default_expression FROM {columns} WHERE {}", place.condition("table"));
    let (named, in_key) = (names_in(view), names_in(key));
    let is_unfilled = |column: &str| named.iter().all(|(name, _)| name != column);
    let by_chance = |(name, default): &(String, String)| {
        in_key.iter().any(|(it, _)| it == name)
            && (is_unsteady(default) && is_unfilled(name) || is_filled_unsteadily(name, view))
    };
    Ok(connection.rows(&sql)?.iter().any(by_chance))
}

/// It finds only a call in the expression that the view names `column`, and follows no other alias.
fn is_filled_unsteadily(column: &str, view: &str) -> bool {
    let query = format!("({})", view.split_once(" AS SELECT ").map_or("", |(_, query)| query));
    call(&query).1.into_iter().map(names_in).any(|names| {
        let alias = names.windows(2).position(|pair| pair[0].0 == "AS" && pair[1].0 == column);
        alias.is_some_and(|at| names[..at].iter().any(is_unsteady_call))
    })
}
