//! What the database says of a job: `stats` prints it, and the page draws it. It needs no loader.

mod columns;
mod history;
mod rejects;
mod secrecy;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use indicatif::HumanCount;
use serde::Serialize;

pub use self::columns::{ColumnStats, Columns};
pub use self::history::{Chart, History};
pub use self::rejects::Rejects;
use self::secrecy::Secrecy;
use crate::config::{Action, Job};
use crate::model::{Counts, Error, Result};
use crate::sink::{self, Coverage};

/// As JSON, this is what `--json` prints.
#[derive(Serialize)]
pub struct Stats {
    pub taken_at: DateTime<Utc>,
    pub database: String,
    pub output_table: String,
    pub reject_table: String,
    pub totals: BTreeMap<String, i64>,
    pub history: History,
    pub expectations: Vec<Expectation>,
    /// This and `rejects` are `None` if their table cannot be read. `problems` says why.
    pub table: Option<Columns>,
    pub rejects: Option<Rejects>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Expectation {
    pub name: String,
    pub action: Action,
    pub violations_today: i64,
    pub violations: i64,
}

/// Parts the stored counters into the plain totals and each expectation's violations.
pub fn totals_and_violations(
    job: &Job,
    mut stored: BTreeMap<String, i64>,
) -> (BTreeMap<String, i64>, Vec<Expectation>) {
    let expectations = job.output.shaping.rules.iter().filter(|rule| rule.is_expectation()).map(|rule| {
        let [violations_today, violations] =
            Counts::violation_names(&rule.name).map(|name| stored.get(&name).copied().unwrap_or(0));
        Expectation { name: rule.name.clone(), action: rule.action, violations_today, violations }
    });
    let expectations = expectations.collect();
    stored.retain(|name, _| !name.contains(' '));
    (stored, expectations)
}

impl Stats {
    /// With `column`, only that one is looked at, and more closely.
    pub fn gather(job: &Job, column: Option<&str>) -> Result<Self> {
        let sink = sink::open(job)?;
        let names = sink.names();
        if sink.table().is_none() || !sink.is_set_up()? {
            return Err(Error::config("the job's tables do not all exist; run `dgkafka setup`"));
        }
        let inspector = sink.inspector();
        let (stored, taken_at, secrecy) = (sink.totals()?, Utc::now(), Secrecy::new(&job.output.shaping.exclude));
        let history = History::new(&stored, taken_at);
        let (totals, expectations) = totals_and_violations(job, stored);
        let (table, rejects) = match column {
            Some(name) => (Ok(Columns::one(inspector, &secrecy, name)?), None),
            None => (Columns::all(inspector, &secrecy), Some(Rejects::gather(inspector, &secrecy))),
        };
        let rejects = rejects.transpose();
        let problems = [table.as_ref().err(), rejects.as_ref().err()];
        Ok(Self {
            taken_at,
            database: names.database.clone(),
            output_table: names.output_table.clone(),
            reject_table: names.reject_table.clone(),
            totals,
            history,
            expectations,
            problems: problems.into_iter().flatten().map(Error::to_string).collect(),
            table: table.ok(),
            rejects: rejects.ok().flatten(),
        })
    }
}

/// How far the figures of a sample can be trusted, in words.
fn describe(coverage: Coverage, sampled: usize, things: &str) -> String {
    let sampled = HumanCount(sampled as u64);
    let of = |total: u64| {
        let unit = 10u64.pow(total.max(10).ilog10() - 1);
        format!("{sampled} of about {} {things}", HumanCount((total + unit / 2) / unit * unit))
    };
    match coverage {
        Coverage::All => format!("all {sampled} {things}"),
        Coverage::First => format!("a sample: the first {sampled} {things} that the database gave"),
        Coverage::Random { estimated_total } => format!("a random sample of {}", of(estimated_total)),
        Coverage::Spread { estimated_total } => format!("an evenly spread sample of {}", of(estimated_total)),
    }
}
