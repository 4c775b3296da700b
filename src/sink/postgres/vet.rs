//! Has the server plan expressions without running them on any message.

use futures_util::future::try_join_all;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::connection::{Connection, PgResult, first_row};
use super::sqlstate;
use crate::config::Mapping;
use crate::model::{Input, Result};

/// `OFFSET 0` keeps the planner from folding the expressions around the NULLs.
pub(super) fn over_no_rows(expressions: &str, inputs: &[Input]) -> String {
    let inputs =
        inputs.iter().map(|input| format!(", NULL::{} AS {}", input.ty, crate::model::quote_identifier(&input.name)));
    format!(
        "SELECT {expressions}\n FROM (SELECT 0 AS dgkafka_row{} OFFSET 0) message WHERE false",
        inputs.collect::<String>()
    )
}

/// What the server has against the statement, kept apart from trouble with the server itself.
pub(super) fn objection<T>(outcome: PgResult<T>) -> PgResult<Result<T, String>> {
    match outcome {
        Err(error) if sqlstate::to_error(&error).is_transient() => Err(error),
        other => Ok(other.map_err(|error| sqlstate::describe(&error))),
    }
}

pub(super) fn mappings(connection: &Connection, inputs: &[Input], mappings: &[Mapping]) -> Result<Vec<Option<String>>> {
    connection.run(try_join_all(mappings.iter().map(|mapping| problem(&connection.client, inputs, mapping))))
}

async fn problem(client: &Client, inputs: &[Input], mapping: &Mapping) -> PgResult<Option<String>> {
    let select = over_no_rows(&mapping.sql, inputs);
    // The extended protocol goes first because it refuses a second statement; only the simple one
    // describes the columns of an empty result.
    if let Err(objection) = objection(client.query_typed(&format!("EXPLAIN {select}"), &[]).await)? {
        return Ok(Some(objection.clone() + &hint(&objection, inputs)));
    }
    let answer = match objection(client.simple_query(&select).await)? {
        Ok(answer) => answer,
        Err(objection) => return Ok(Some(objection)),
    };
    let width = answer.iter().find_map(|message| match message {
        SimpleQueryMessage::RowDescription(columns) => Some(columns.len()),
        _ => None,
    });
    let (width, named) = (width.unwrap_or(0), mapping.columns.len());
    Ok(match first_row(&answer) {
        Some(_) => Some("an aggregate would merge messages; a mapping sees one at a time".into()),
        None => (width != named).then(|| format!("name lists {named} column(s), but key gives {width}")),
    })
}

fn hint(objection: &str, inputs: &[Input]) -> String {
    let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
    if objection.starts_with("column ") {
        format!("; a mapping can read {}", names.join(", "))
    } else if objection.starts_with("cannot cast type json") {
        "; take the value as text with ->> and cast that".into()
    } else {
        String::new()
    }
}

/// For each of the `width` values of `sql`, whether it is text.
pub(super) async fn text_results(client: &Client, sql: &str, width: usize, inputs: &[Input]) -> PgResult<Vec<bool>> {
    let names: Vec<String> = (0..width).map(|index| format!("c{index}")).collect();
    let tests = names
        .iter()
        .map(|name| format!("(SELECT typcategory IN ('S', 'X') FROM pg_type WHERE oid = pg_typeof(result.{name}))"));
    let (tests, select) = (tests.collect::<Vec<_>>().join(", "), over_no_rows(sql, inputs));
    let sql = format!(
        "SELECT ARRAY[{tests}] FROM (SELECT 1) one LEFT JOIN ({select} LIMIT 0) result({}) ON true",
        names.join(", ")
    );
    Ok(client.query_typed_one(&sql, &[]).await?.get(0))
}
