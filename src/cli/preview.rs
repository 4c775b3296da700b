//! A preview as a table, or as a line of JSON for each message.

use super::report::table;
use crate::format::json;
use crate::model::printable_json;
use crate::pipeline::Previewed;

const MAX_CELL_LETTERS: usize = 60;

pub(super) fn lines(messages: &[Previewed]) -> String {
    messages
        .iter()
        .filter_map(|message| serde_json::to_string(message).ok())
        .map(|line| printable_json(&line.replace(['\n', '\r', '\t'], " ")) + "\n")
        .collect()
}

fn cell(value: &str) -> String {
    let text = if value.starts_with('"') { json::unquote(value).unwrap_or(value.into()) } else { value.into() };
    let shown: String = text.chars().take(MAX_CELL_LETTERS).collect();
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    if value == "null" { "NULL".into() } else { shown.replace('\n', "\\n") + ellipsis }
}

pub(super) fn as_table(messages: &[Previewed]) -> String {
    if messages.is_empty() {
        return "There are no messages that the job has not loaded yet.\n".into();
    }
    let rows: Vec<Vec<(String, &str)>> = messages
        .iter()
        .map(|it| it.row.as_ref().and_then(|row| json::members(row.get())).unwrap_or_default())
        .collect();
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in rows.iter().flatten() {
        names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
    }
    let lines = messages.iter().zip(&rows).map(|(message, row)| {
        let value =
            |name: &&str| row.iter().find(|(other, _)| other == name).map_or(String::new(), |(_, value)| cell(value));
        let violations =
            (!message.violations.is_empty()).then(|| format!("violates {}", message.violations.join(", ")));
        let note = message.reason.clone().into_iter().chain(violations).collect::<Vec<_>>().join("; ");
        let place = [message.partition.clone(), message.offset.to_string(), message.outcome.to_owned()];
        place.into_iter().chain(names.iter().map(value)).chain([note]).collect::<Vec<_>>()
    });
    table(&[&["Partition", "Offset", "Outcome"], &names[..], &["Why"]].concat(), lines)
}
