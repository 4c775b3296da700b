//! Columns for CSV: the delimiter is the one that divides most lines alike.

use std::collections::{HashMap, HashSet};

use super::scalar::Kind;
use super::{Column, Guess, unique_name};
use crate::format::csv::{self, Splitter};

const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];
const MAX_WIDTH: usize = 1000;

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
    let cells = |line: &&[u8]| {
        splitter.split(line).ok().map(|cells| (0..width).map(|index| cells.get(index).map(str::to_owned)).collect())
    };
    let rows: Vec<Vec<Option<String>>> = lines.iter().filter_map(cells).collect();
    (2 * rows.len() > lines.len()).then_some(())?;
    // Partitions come in any order, so a line of names need not be the sample's first.
    let is_words = |row: &&Vec<Option<String>>| {
        row.iter().all(|cell| cell.as_deref().is_some_and(|text| Kind::of_field(text) == Kind::Text))
    };
    let header = rows.iter().find(is_words).filter(|first| rows.iter().filter(is_words).all(|other| other == *first));
    let kinds_without = |header: Option<&Vec<Option<String>>>| -> Vec<Kind> {
        let kind = |index: usize| {
            rows.iter()
                .filter(|row| Some(*row) != header)
                .filter_map(|row| row[index].as_deref())
                .map(Kind::of_field)
                .reduce(Kind::join)
        };
        (0..width).map(|index| kind(index).unwrap_or(Kind::Text)).collect()
    };
    let typed = kinds_without(header).iter().position(|kind| *kind != Kind::Text);
    let header = header.filter(|_| typed.is_some());
    let mut taken = HashSet::new();
    let column = |(index, kind): (usize, Kind)| {
        let title = header.and_then(|header| header[index].clone()).unwrap_or(format!("field_{}", index + 1));
        Column { name: unique_name(&title, &mut taken), sql: kind.sql_type().into(), remark: None }
    };
    let columns = kinds_without(header).into_iter().enumerate().map(column).collect();
    Some(Guess { format: "csv", delimiter: Some(delimiter), split: lines.len() > messages.len(), columns })
}
