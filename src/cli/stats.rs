//! A job's statistics as text for people.

use indicatif::HumanCount;

use super::report::{expectations, table};
use crate::model::printable;
use crate::observe::{Chart, ColumnStats, Columns, Rejects, Stats};

const BAR_WIDTH: f64 = 30.0;

fn count(count: i64) -> String {
    HumanCount(count.max(0) as u64).to_string()
}

/// Neither a rare value nor a nearly full column is rounded out of sight.
fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.1 => "<0.1%".into(),
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// Users' text as one line that cannot pass for a row of the report, or reorder one.
fn line(text: &str, width: usize) -> String {
    let start: String = text.chars().take(width).collect();
    let more = if text.chars().count() > width { "…" } else { "" };
    if text.is_empty() { "\"\"".into() } else { printable(&start).replace('\n', "\\n") + more }
}

fn chart(chart: &Chart) -> String {
    const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let peak = chart.loaded.iter().copied().max().unwrap_or(0);
    let level = |rows: &i64| LEVELS[((8.0 * *rows as f64 / peak.max(1) as f64).ceil() as usize).min(8)];
    let [loaded, rejected] = [&chart.loaded, &chart.rejected].map(|bars| count(bars.iter().sum()));
    let (start, bars) = (chart.start.format("%R UTC").to_string(), chart.loaded.iter().map(level).collect::<String>());
    format!(
        "{}: {loaded} loaded, {rejected} rejected; at most {} in {} min\n{bars}\n{start:<width$}now\n",
        chart.title,
        count(peak),
        chart.minutes_per_bar,
        width = chart.loaded.len() - "now".len()
    )
}

fn bound(value: Option<&str>, width: usize) -> String {
    value.map_or("-".into(), |value| line(value, width))
}

fn columns(found: &Columns) -> String {
    let row = |it: &ColumnStats| {
        let repeated = it.frequent.iter().filter(|it| it.count > 1 || found.sampled_rows == 1).take(3);
        let mut frequent: Vec<String> =
            repeated.map(|it| format!("{} {}", line(&it.value, 20), percent(it.share))).collect();
        if frequent.is_empty() && it.distinct > 0 {
            frequent.push("(no value repeats)".into());
        }
        frequent.extend(it.unlisted.iter().map(|it| format!("({}) {}", it.value, percent(it.share))));
        let [min, max] = [&it.min, &it.max].map(|value| bound(value.as_deref(), 19));
        let [name, declared_type] = [&it.name, &it.declared_type].map(|text| line(text, 40));
        [name, declared_type, percent(it.density), count(it.distinct as i64), min, max, frequent.join(", ")]
    };
    let titles = ["Column", "Type", "Density", "Distinct", "Min", "Max", "Most frequent"];
    format!("[Columns] from {}\n{}", found.basis, table(&titles, found.columns.iter().map(row)))
}

fn rejects(found: &Rejects) -> String {
    if found.reasons.is_empty() && found.latest.is_empty() {
        return "[Rejects]\nNone.\n".into();
    }
    let reasons = found.reasons.iter().map(|it| [count(it.count as i64), percent(it.share), line(&it.reason, 160)]);
    let latest = found.latest.iter().take(5).map(|it| {
        [it.rejected_at.format("%F %T").to_string(), it.partition.clone(), it.offset.clone(), line(&it.reason, 160)]
    });
    format!(
        "[Rejects by reason] from {}\n{}\n[Latest rejects]\n{}",
        found.basis,
        table(&["Count", "Share", "Reason"], reasons),
        table(&["Time (UTC)", "Partition", "Offset", "Reason"], latest)
    )
}

pub(super) fn overview(stats: &Stats) -> String {
    let total = |name| count(stats.totals.get(name).copied().unwrap_or(0));
    let mut blocks = vec![
        format!(
            "Database = {}, Table = {}\nIn all runs: {} read, {} loaded, {} rejected\n",
            stats.database,
            stats.output_table,
            total("read"),
            total("loaded"),
            total("rejected")
        ),
        format!("[Rows written]\n{}", stats.history.charts.each_ref().map(chart).join("\n")),
    ];
    blocks.extend(stats.table.as_ref().map(columns));
    blocks.extend(expectations(&stats.expectations));
    blocks.extend(stats.rejects.as_ref().map(rejects));
    blocks.extend(stats.problems.iter().map(|problem| format!("Left out: {problem}\n")));
    blocks.join("\n")
}

pub(super) fn in_detail(found: &Columns) -> String {
    let column = |it: &ColumnStats| {
        let unlisted = it.unlisted.iter().map(|it| (format!("({})", it.value), it));
        let values: Vec<_> = it.frequent.iter().map(|it| (line(&it.value, 60), it)).chain(unlisted).collect();
        let peak = values.iter().map(|(_, it)| it.share).fold(0.0, f64::max);
        let rows = values.into_iter().map(|(value, it)| {
            [
                value,
                count(it.count as i64),
                percent(it.share),
                "█".repeat((BAR_WIDTH * it.share / peak).ceil() as usize),
            ]
        });
        format!(
            "[Column {}] from {}\nType = {}, Density = {}, Distinct = {}\nMin = {}\nMax = {}\n\n[Values by frequency]\n{}",
            line(&it.name, 200),
            found.basis,
            line(&it.declared_type, 200),
            percent(it.density),
            count(it.distinct as i64),
            bound(it.min.as_deref(), 200),
            bound(it.max.as_deref(), 200),
            table(&["Value", "Count", "Share", ""], rows)
        )
    };
    found.columns.iter().map(column).collect()
}
