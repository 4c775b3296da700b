//! Columns for CSV: the delimiter is the one that divides most lines alike.

use std::collections::{HashMap, HashSet};

use super::scalar::Kind;
use super::{Column, Guess, is_total, unique_name};
use crate::format::csv::{self, Splitter};
use crate::model::excerpt;

pub(super) const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];
const MAX_WIDTH: usize = 1000;
/// More different ones than this are data.
const MAX_ODD_LINES: usize = 4;

type Row = Vec<Option<String>>;

pub(super) fn guess(messages: &[Vec<u8>]) -> Option<Guess> {
    let lines: Vec<&[u8]> =
        messages.iter().flat_map(|message| csv::records(message).into_iter().map(|line| &message[line])).collect();
    let best = DELIMITERS.into_iter().filter_map(|delimiter| {
        let mut counts: HashMap<usize, usize> = HashMap::new();
        lines.iter().for_each(|line| *counts.entry(csv::width(line, delimiter.as_bytes()[0])).or_default() += 1);
        let (count, width) = counts.into_iter().map(|(width, count)| (count, width)).max()?;
        (width > 1 && width <= MAX_WIDTH && 2 * count > lines.len()).then_some((count, width, delimiter))
    });
    // Text with no delimiter is one column, for which a control character serves.
    let (width, delimiter) = best
        .max_by_key(|(count, width, _)| (*count, *width))
        .map_or((1, "\u{1f}"), |(_, width, delimiter)| (width, delimiter));
    let mut splitter = Splitter::new(delimiter, width);
    let mut cells = |line: &&[u8]| {
        splitter.split(line).ok().map(|cells| (0..width).map(|index| cells.get(index).map(str::to_owned)).collect())
    };
    let rows: Vec<(&[u8], Row)> = lines.iter().filter_map(|line| Some((*line, cells(line)?))).collect();
    (2 * rows.len() > lines.len()).then_some(())?;
    let (odd, data) = set_odd_lines_apart(rows);
    // Partitions come in any order, so a line of names need not be the sample's first.
    let names_all =
        |row: &&Row| is_words(row) && (0..width).all(|at| row[at].is_some() || values(&data, at).count() == 0);
    let headers: Vec<&Row> = odd.iter().map(|(_, row)| row).filter(names_all).collect();
    let header = if let [only] = headers[..] { Some(only) } else { None };
    let warning = |(line, _): &(&[u8], Row)| {
        let line = excerpt(&String::from_utf8_lossy(line));
        format!("{line} looks like a title, units or a total, so the types ignore it; a filter can keep it out")
    };
    let mut warnings: Vec<String> = odd.iter().filter(|(_, row)| Some(row) != header).map(warning).collect();
    let mut taken = HashSet::new();
    let column = |index: usize| {
        let title = header.and_then(|header| header[index].clone()).unwrap_or(format!("field_{}", index + 1));
        let name = unique_name(&title, &mut taken);
        let kind = values(&data, index).map(Kind::of_field).reduce(Kind::join).unwrap_or(Kind::Text);
        let doubt = why_text(&values(&data, index).collect::<Vec<_>>());
        warnings
            .extend(doubt.map(|value| format!("column {name} is text, because of values such as {}", excerpt(value))));
        Column { name, sql: kind.sql_type().into(), remark: None }
    };
    let columns = (0..width).map(column).collect();
    Some(Guess { format: "csv", delimiter: Some(delimiter), split: lines.len() > messages.len(), columns, warnings })
}

fn values(rows: &[Row], index: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row[index].as_deref())
}

fn is_words(row: &Row) -> bool {
    row.iter().flatten().all(|text| Kind::of_field(text.trim()) == Kind::Text)
}

/// Odd lines are totals, and words among lines that have numbers or times. Each is given once.
fn set_odd_lines_apart(rows: Vec<(&[u8], Row)>) -> (Vec<(&[u8], Row)>, Vec<Row>) {
    let is_odd = |(line, row): &(&[u8], Row)| is_words(row) || is_total(line);
    let mut seen = HashSet::new();
    let odd = rows.iter().filter(|it| is_odd(it) && seen.insert(&it.1)).take(MAX_ODD_LINES + 1);
    let odd: Vec<_> = odd.cloned().collect();
    let are_data = odd.len() > MAX_ODD_LINES || rows.iter().all(is_odd);
    let data = rows.into_iter().filter(|it| are_data || !is_odd(it)).map(|(_, row)| row).collect();
    (if are_data { Vec::new() } else { odd }, data)
}

/// A value that made text of a column in which most values look like numbers or times.
fn why_text<'v>(values: &[&'v str]) -> Option<&'v str> {
    let looks_typed = |text: &str| 2 * text.chars().filter(|it| it.is_numeric()).count() >= text.trim().chars().count();
    let is_mostly_typed = 2 * values.iter().filter(|text| looks_typed(text)).count() > values.len();
    values.iter().copied().find(|text| is_mostly_typed && Kind::of_field(text) == Kind::Text)
}
