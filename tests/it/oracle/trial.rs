//! Loads messages by COPY and by INSERT, and compares each outcome with the server's.
//!
//! One failing column rejects a whole message, so each message is meant for one column and leaves the others NULL.

use std::ops::Range;

use super::reference::{self, Verdict};
use super::settings::Settings;
use crate::harness::{Job, Topic};

/// One column under test.
pub(super) struct Probe {
    pub column: String,
    ty: String,
    /// `None` matches by name.
    mapping: Option<String>,
    /// The SQL that the column must agree with.
    pub reference: String,
    pub offsets: Range<usize>,
}

pub(super) struct Trial {
    job: Job,
    probes: Vec<Probe>,
    messages: Vec<String>,
}

/// What shows that a trial tested the loader, and did not pass by leaving the work to the server.
#[derive(Debug)]
pub(super) struct Tally {
    pub probes: usize,
    pub not_compiled: Vec<String>,
    pub messages: usize,
    pub values: usize,
    pub errors: usize,
    /// Values that the loader asked the server for.
    pub asked: usize,
}

/// Has a key that every job reads, as a message with none is rejected.
pub(super) fn message(members: &str) -> String {
    format!(r#"{{"id":1,{members}}}"#)
}

impl Trial {
    pub(super) fn new(settings: &Settings) -> Self {
        Self { job: Job::of(settings.database(), Topic::new(1)), probes: Vec::new(), messages: Vec::new() }
    }

    /// The name of the next column. No other column reads the key of that name.
    pub(super) fn next_key(&self) -> String {
        format!("c{}", self.probes.len())
    }

    pub(super) fn add(&mut self, ty: &str, mapping: Option<&str>, reference: &str, messages: Vec<String>) {
        let (column, start) = (self.next_key(), self.messages.len());
        self.messages.extend(messages);
        let (mapping, offsets) = (mapping.map(str::to_owned), start..self.messages.len());
        self.probes.push(Probe { column, ty: ty.into(), mapping, reference: reference.into(), offsets });
    }

    /// Runs `sql` on these messages alone. Gives false if the server finds no meaning in it.
    pub(super) fn add_guarded(&mut self, sql: &str, messages: Vec<String>) -> bool {
        let Some(ty) = reference::type_of(&self.job.db, sql) else { return false };
        let (first, last) = (self.messages.len(), self.messages.len() + messages.len() - 1);
        self.add(&ty, Some(&format!("CASE WHEN _offset BETWEEN {first} AND {last} THEN {sql} END")), sql, messages);
        true
    }

    #[track_caller]
    pub(super) fn run(self) -> Tally {
        self.run_with(|message| message.to_owned())
    }

    /// `as_sent` changes a message in a way that must make no difference.
    #[track_caller]
    pub(super) fn run_with(self, mut as_sent: impl FnMut(&str) -> String) -> Tally {
        let Self { mut job, probes, messages } = self;
        let sent: Vec<String> = messages.iter().map(|message| as_sent(message)).collect();
        job.topic.send(&sent);
        let all: Vec<&Probe> = probes.iter().collect();
        create_table(&job, "expected", &all);
        let expected = reference::verdicts(&job.db, &probes, &messages);

        set_up(&mut job, "inserted", &all, "reverse(_topic)", "INSERT");
        let columns = job.check()["columns"].as_array().unwrap().clone();
        let (compiled, others): (Vec<&Probe>, Vec<&Probe>) = all.iter().partition(|probe| {
            columns.iter().any(|column| column["column"] == probe.column && column["runs_in"] == "loader")
        });
        load_and_compare(&job, "inserted", &all, &sent, &expected);
        set_up(&mut job, "copied", &compiled, "_topic", "COPY");
        let asked = load_and_compare(&job, "copied", &compiled, &sent, &expected);

        let tally = Tally {
            probes: probes.len(),
            not_compiled: others.iter().map(|probe| format!("{} into {}", probe.reference, probe.ty)).collect(),
            messages: messages.len(),
            values: expected.iter().flatten().filter(|cell| *cell != "()").count(),
            errors: expected.iter().filter(|verdict| verdict.is_err()).count(),
            asked,
        };
        println!("{tally:#?}");
        tally
    }
}

fn create_table(job: &Job, table: &str, probes: &[&Probe]) {
    let columns: String = probes.iter().map(|probe| format!(", {} {}", probe.column, probe.ty)).collect();
    job.db.execute(&format!("CREATE TABLE {table} (at bigint, id text, route text{columns})"));
}

/// Where `route` is computed decides the `method` by which rows go in.
fn set_up(job: &mut Job, table: &str, probes: &[&Probe], route: &str, method: &str) {
    create_table(job, table, probes);
    job.set("kafka.output.output_table", table).set("kafka.output.error_limit", "100%");
    job.set("kafka.output.match_by_name", probes.iter().any(|probe| probe.mapping.is_none()));
    job.unset("kafka.output.mappings").map("at", "_offset").map("route", route);
    job.map("id", "coalesce(jdata->>'id', jdata->>0)");
    for probe in probes {
        if let Some(mapping) = &probe.mapping {
            job.map(&probe.column, mapping);
        }
    }
    job.run(&["setup"]).succeeds().prints(method);
}

/// Gives the count of values that the loader asked the server for.
#[track_caller]
fn load_and_compare(job: &Job, table: &str, probes: &[&Probe], sent: &[String], expected: &[Verdict]) -> usize {
    let load = job.try_load();
    assert_eq!(load.succeeds().summary().read, sent.len() as u64);
    let rejects = format!("(SELECT message_offset::bigint AS at, reason FROM {table}_rejects) rejects");
    let seen = reference::read(&job.db, table, &rejects, probes.iter().copied());
    let difference = |probe: &Probe, at: usize| {
        let (sql, ty, message, server, loader) = (&probe.reference, &probe.ty, &sent[at], &expected[at], &seen[at]);
        (server.as_ref().ok() != loader.as_ref().ok()).then(|| {
            let place = format!("{sql} into {} {ty}", probe.column);
            format!(
                "{place}\n  message {message:.400}\n  server {:.200}\n  loader {:.200}",
                format!("{server:?}"),
                format!("{loader:?}")
            )
        })
    };
    let differences: Vec<String> =
        probes.iter().filter_map(|probe| probe.offsets.clone().find_map(|at| difference(probe, at))).collect();
    assert!(differences.is_empty(), "{} columns of {table} differ:\n{}", differences.len(), differences.join("\n"));
    let asked = load.stdout.lines().find(|line| line.contains("a spelling that only the database could read"));
    asked.map_or(0, |line| line.split(' ').next().unwrap().parse().unwrap())
}

impl Tally {
    #[track_caller]
    pub(super) fn all_compiled(&self) -> &Self {
        assert!(self.not_compiled.is_empty(), "these run in the database: {:#?}", self.not_compiled);
        self
    }

    /// In percent of the messages: the least that gave values and errors, and the most that the server was asked.
    #[track_caller]
    pub(super) fn has_shares(&self, values: usize, errors: usize, asked: usize) {
        assert!(self.values * 100 >= values * self.messages, "too few values");
        assert!(self.errors * 100 >= errors * self.messages, "too few errors");
        assert!(self.asked * 100 <= asked * self.messages, "too much was left to the server");
    }
}
