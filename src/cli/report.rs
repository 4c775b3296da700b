//! Results as text for people.

use std::time::Duration;

use chrono::{DateTime, Utc};
use prettytable::format::{Alignment, FormatBuilder};
use prettytable::{Cell, Row, Table};

use crate::command::check::Report;
use crate::command::setup::Setup;
use crate::command::shards::InShard;
use crate::mapping::{Filling, Place};
use crate::model::{Counts, printable};
use crate::observe::Expectation;

/// Columns whose title is in `NUMERIC` are set to the right.
pub(super) fn table<R: AsRef<[String]>>(titles: &[&str], rows: impl Iterator<Item = R>) -> String {
    const NUMERIC: &[&str] = &[
        "Partition",
        "Offset",
        "Committed",
        "Latest",
        "Lag",
        "Violations today",
        "In total",
        "Density",
        "Distinct",
        "Count",
        "Share",
    ];
    let cell = |text: &str, title| {
        Cell::new_align(&printable(text), if NUMERIC.contains(title) { Alignment::RIGHT } else { Alignment::LEFT })
    };
    let row = |texts: R| Row::new(texts.as_ref().iter().zip(titles).map(|(text, title)| cell(text, title)).collect());
    let mut table = Table::init(rows.map(row).collect());
    table.set_titles(Row::new(titles.iter().map(|title| cell(title, title)).collect()));
    table.set_format(FormatBuilder::new().padding(0, 2).build());
    table.to_string().lines().map(|line| line.trim_end().to_owned() + "\n").collect()
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn time(time: Option<DateTime<Utc>>) -> String {
    or_dash(time.map(|time| time.format("%F %T%.3f %z")))
}

fn columns(fillings: &[Filling]) -> String {
    let row = |filling: &Filling| {
        let place = filling.runs_in.map(|place| if place == Place::Loader { "loader" } else { "database" });
        let unmapped = if place.is_some() { "the key of that name" } else { "nothing: it gets its default" };
        [filling.column.clone(), or_dash(place), filling.mapping.clone().unwrap_or(unmapped.into())]
    };
    format!("[Columns]\n{}", table(&["Column", "Runs in", "Filled by"], fillings.iter().map(row)))
}

pub(super) fn expectations(all: &[Expectation]) -> Option<String> {
    let row = |it: &Expectation| {
        let action = format!("{:?}", it.action).to_lowercase();
        [it.name.clone(), action, it.violations_today.to_string(), it.violations.to_string()]
    };
    let rows = table(&["Name", "Action", "Violations today", "In total"], all.iter().map(row));
    (!all.is_empty()).then(|| format!("[Expectations]\n{rows}"))
}

pub(super) fn setup(setup: &Setup) -> String {
    let tables = setup
        .tables
        .iter()
        .map(|(name, is_new)| format!("{} table {name}\n", if *is_new { "Created" } else { "Kept existing" }))
        .chain(setup.alterations.iter().map(|statement| format!("Ran {statement}\n")));
    format!("{}\n{}\nRows go in by {}.\n", tables.collect::<String>(), columns(&setup.fillings), setup.method)
}

/// In whole seconds, of which any part counts.
pub(super) fn span(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.ceil() as u64)).to_string()
}

fn shard_table(shards: &[InShard]) -> String {
    let row = |it: &InShard| {
        let (loaded, behind) = (or_dash(it.sequence_number.as_ref()), span(it.seconds_behind));
        [it.stream.clone(), it.shard.clone(), it.state.to_owned(), behind, loaded]
    };
    format!("[Shards]\n{}", table(&["Stream", "Shard", "State", "Behind", "Loaded up to"], shards.iter().map(row)))
}

pub(super) fn check(report: &Report) -> String {
    let group = or_dash(report.group.as_ref());
    let recorded = report.recorded.iter().map(|it| {
        [
            group.clone(),
            it.topic.clone(),
            it.partition.clone(),
            it.committed.to_string(),
            it.latest.to_string(),
            time(it.start),
            time(it.end),
        ]
    });
    let kafka = report.kafka.iter().map(|it| {
        [
            group.clone(),
            it.topic.clone(),
            it.partition.clone(),
            or_dash(it.committed),
            it.latest.to_string(),
            time(Some(it.timestamp)),
            or_dash(it.lag),
        ]
    });
    let checks = report.checks.iter().map(|check| {
        let verdict = check.ok.map_or("skipped", |ok| if ok { "ok" } else { "FAILED" });
        [check.name.to_owned(), verdict.to_owned(), check.detail.clone()]
    });
    let cut = report.totals.get("cut_values").map_or(String::new(), |count| format!(", Cut values = {count}"));
    let mut blocks = vec![
        format!("Database = {}, Topic = {}, Group = {group}\n", report.database, report.topics.join(", ")),
        format!(
            "[Last recorded offset]\n{}",
            table(&["Group", "Topic", "Partition", "Committed", "Latest", "Start", "End"], recorded)
        ),
        format!(
            "[Offset from Kafka]\n{}",
            table(&["Group", "Topic", "Partition", "Committed", "Latest", "Timestamp", "Lag"], kafka)
        ),
        format!("Lag = {}, Rejects = {}{cut}\n", or_dash(report.lag), or_dash(report.rejects)),
    ];
    if let Some(shards) = &report.shards {
        let furthest = shards.iter().map(|it| it.seconds_behind).reduce(f64::max);
        blocks = vec![
            format!("Database = {}, Stream = {}, Group = {group}\n", report.database, report.topics.join(", ")),
            shard_table(shards),
            format!("Behind = {}, Rejects = {}{cut}\n", or_dash(furthest.map(span)), or_dash(report.rejects)),
        ];
    }
    blocks.extend((!report.columns.is_empty()).then(|| columns(&report.columns)));
    blocks.extend(expectations(&report.expectations));
    blocks.push(format!("[Checks]\n{}", table(&["Check", "Result", "Detail"], checks)));
    blocks.join("\n")
}

fn unless_zero(count: u64, text: String) -> String {
    if count > 0 { text } else { String::new() }
}

fn outcomes(counts: &Counts) -> String {
    let rare = [
        (counts.filtered, "filtered"),
        (counts.dropped, "dropped"),
        (counts.duplicates, "duplicates"),
        (counts.deletions, "deletions"),
    ];
    let rare: String = rare.iter().map(|(count, word)| unless_zero(*count, format!(", {count} {word}"))).collect();
    format!("{} loaded, {} rejected, {} tombstones{rare}", counts.loaded, counts.rejected, counts.tombstones)
}

pub(super) fn summary(counts: &Counts, elapsed: Duration) -> String {
    format!(
        "Read {} messages{} in {:.1} s: {}.\n{}{}",
        counts.read,
        unless_zero(counts.documents - counts.read, format!(" ({} documents)", counts.documents)),
        elapsed.as_secs_f64(),
        outcomes(counts),
        unless_zero(counts.cut_values, format!("{} values were cut to length by a cast.\n", counts.cut_values)),
        unless_zero(
            counts.asked_values,
            format!("{} values had a spelling that only the database could read.\n", counts.asked_values)
        ),
    )
}

pub(super) fn replay(counts: &Counts, gone: u64) -> String {
    let gone =
        unless_zero(gone, format!("{gone} more stay as they are, because the source no longer has their messages.\n"));
    format!("Replayed {} rejects: {}.\n{gone}", counts.read, outcomes(counts))
}
