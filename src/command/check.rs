//! `check`: whether the job can run, and where it stands. It changes nothing.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::lag_limit::LagLimit;
use super::shards::{self, InShard};
use crate::bridge;
use crate::config::{Job, Sharing};
use crate::mapping::Filling;
use crate::model::{Error, ErrorKind, Extent, Offset, Position, Progress, Result};
use crate::observe::{Expectation, totals_and_violations};
use crate::pipeline::{self, Moves, Purpose};
use crate::sink::{self, ClaimRequest, Sink};
use crate::source::{self, Source};

/// As JSON, this is what `--json` prints.
#[derive(Default, Serialize)]
pub struct Report {
    pub ok: bool,
    pub database: String,
    pub topics: Vec<String>,
    pub group: Option<String>,
    pub output_table: Option<String>,
    pub checks: Vec<Check>,
    pub recorded: Vec<Recorded>,
    pub kafka: Vec<InKafka>,
    /// In place of `kafka` and `lag`, for a job on Kinesis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<Vec<InShard>>,
    pub lag: Option<i64>,
    pub rejects: Option<i64>,
    pub totals: BTreeMap<String, i64>,
    pub columns: Vec<Filling>,
    pub expectations: Vec<Expectation>,
    /// The kind of the first failure.
    #[serde(skip)]
    pub failure: Option<ErrorKind>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    /// `None` if it could not be tried, because another failed.
    pub ok: Option<bool>,
    pub detail: String,
}

#[derive(Serialize)]
pub struct Recorded {
    pub topic: String,
    pub partition: String,
    pub committed: Offset,
    pub latest: Offset,
    pub start: Option<DateTime<Utc>>,
    pub end: Option<DateTime<Utc>>,
}

#[derive(Serialize)]
pub struct InKafka {
    pub topic: String,
    pub partition: String,
    /// The consumer group's copy of the recorded offset.
    pub committed: Option<i64>,
    pub latest: i64,
    pub timestamp: DateTime<Utc>,
    pub lag: Option<i64>,
}

impl Report {
    fn note<T>(
        &mut self,
        name: &'static str,
        outcome: Option<Result<T>>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        let (ok, detail) = match &outcome {
            Some(Ok(value)) => (Some(true), describe(value)),
            Some(Err(error)) => (Some(false), error.to_string()),
            None => (None, "not tried, because of another failure".into()),
        };
        self.checks.push(Check { name, ok, detail });
        outcome?.map_err(|Error { kind, .. }| self.failure.get_or_insert(kind)).ok()
    }

    fn check_source(&mut self, job: &Job) -> Option<(Box<dyn Source>, Vec<Extent>)> {
        let greeted = bridge::with_brokers(job.clone())
            .and_then(|job| source::open(&job.input.origin, self.group.as_deref().unwrap_or("dgkafka")))
            .and_then(|source| Ok((source.greet()?, source)));
        let words = job.input.origin.words();
        let source =
            self.note(words.servers, Some(greeted), |(greeting, _)| greeting.clone()).map(|(_, source)| source);
        let extents = self.note(words.topic, source.as_ref().map(|source| source.survey()), |extents| {
            let differs = job.input.expected_partitions.filter(|expected| *expected != extents.len());
            let remark =
                differs.map_or(String::new(), |expected| format!(" (partition_num says {expected}; all are loaded)"));
            format!("{}, {} {}s{remark}", job.input.topics().join(", "), extents.len(), words.partition)
        });
        source.zip(extents)
    }

    fn check_target(&mut self, job: &Job, sink: Option<&dyn Sink>) -> Option<Vec<Progress>> {
        let stored = sink.map(|sink| {
            sink.check_access()?;
            (self.totals, self.rejects) = (sink.totals()?, sink.reject_count()?);
            sink.progress()
        });
        let stored = self.note("rights", stored, |_| "the job's tables exist and can be written".into());
        (self.totals, self.expectations) = totals_and_violations(job, std::mem::take(&mut self.totals));
        let prepared = sink.map(|sink| pipeline::prepare(job, sink, Purpose::Load));
        let prepared =
            self.note("mappings", prepared, |prepared| format!("rows go in by {}", prepared.loader.method()));
        self.columns = prepared.map(|prepared| prepared.plan.fillings).unwrap_or_default();
        stored
    }

    fn list_lags(&mut self, source: &dyn Source, extents: &[Extent], places: &[(&Extent, Position)]) {
        let (published, timestamp) = (source.published(extents).unwrap_or_default(), Utc::now());
        let row = |(index, (extent, position)): (usize, &(&Extent, Position))| InKafka {
            topic: extent.partition.topic.clone(),
            partition: extent.partition.id.clone(),
            committed: published.get(index).copied().flatten(),
            latest: extent.offsets().end,
            timestamp,
            lag: self.output_table.as_ref().and(extent.lag(*position)).map(|lag| lag as i64),
        };
        self.kafka = places.iter().enumerate().map(row).collect();
        self.lag = self.kafka.iter().map(|row| row.lag).sum();
    }

    fn list_recorded(&mut self, stored: Vec<Progress>) {
        let row = |it: Progress| Recorded {
            topic: it.partition.topic,
            partition: it.partition.id,
            committed: it.position.offset,
            latest: it.latest,
            start: it.batch_start,
            end: it.batch_end,
        };
        self.recorded = stored.into_iter().map(row).collect();
    }
}

/// Where a load would go on from in each partition.
fn places<'a>(extents: &'a [Extent], stored: &[Progress], requests: &[ClaimRequest]) -> Vec<(&'a Extent, Position)> {
    let place = |extent: &'a Extent| {
        let recorded = stored.iter().find(|it| it.partition == extent.partition).map(|it| it.position);
        let start = || requests.iter().find(|it| it.extent.partition == extent.partition)?.move_to;
        (extent, recorded.or_else(start).unwrap_or(Position::at(extent.offsets().start)))
    };
    extents.iter().map(place).collect()
}

pub fn run(job: &Job, max_lag: Option<LagLimit>) -> Report {
    let sink = sink::open(job);
    let names = sink.as_ref().ok().map(|sink| sink.names());
    let mut report = Report {
        database: names.map_or(&job.database.name, |names| &names.database).clone(),
        topics: job.input.topics().to_vec(),
        group: names.map(|names| names.group.clone()).or(job.input.consumer_group.clone()),
        output_table: names.map(|names| names.output_table.clone()),
        shards: job.input.format.is_from_shards.then(Vec::new),
        ..Report::default()
    };
    let sink = report.note("database", Some(sink), |sink| sink.names().server.clone());
    let stored = report.check_target(job, sink.as_deref());
    // Read after the stored positions, so that a running load cannot seem to be past the end.
    let source = report.check_source(job);
    report.checks.rotate_right(2);
    let requests = match (&sink, &source, &stored) {
        (Some(sink), Some((source, extents)), Some(stored)) if sink.table().is_some() => {
            let alone = if job.input.sharing == Sharing::Group { sink.check_group_is_ours() } else { Ok(()) };
            Some(alone.and_then(|()| pipeline::reconcile(job, &**sink, &**source, extents, stored, Moves::default())))
        }
        _ => None,
    };
    let requests = report.note("offsets", requests, |_| {
        format!("every {} has a place to go on from", job.input.origin.words().partition)
    });
    let stored = stored.unwrap_or_default();
    let mut verdict = None;
    if let Some((source, extents)) = &source {
        let places = places(extents, &stored, requests.as_deref().unwrap_or_default());
        if report.shards.is_some() {
            let shards = report.note("records", Some(shards::look(&**source, &places)), |_| "they can be read".into());
            report.shards = Some(shards.unwrap_or_default());
        } else {
            report.list_lags(&**source, extents, &places);
        }
        verdict = max_lag.filter(|_| requests.is_some()).map(|limit| limit.check(&**source, &places));
    }
    report.list_recorded(stored);
    if let Some(bridge) = job.bridge.as_ref().filter(|bridge| bridge.has_tables()) {
        report.note("bridge", sink.and_then(|sink| Some(sink.bridge_host()?.check_bridge(bridge))), |()| {
            format!("the database reaches xdrive at {}:{}", bridge.host, bridge.port)
        });
    }
    if max_lag.is_some() {
        report.note("lag", verdict, String::clone);
    }
    report.ok = report.failure.is_none();
    report
}
