//! The metrics, in Prometheus's text format. They are put together on each scrape, and hold no users' data.

use std::sync::atomic::AtomicU64;

use chrono::{DateTime, Utc};
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use super::monitor::{Monitor, PartitionLag, Reading};
use super::phase::Phase;

type Labels = Vec<(&'static str, String)>;

fn counters<'a>(label: &'static str, values: impl IntoIterator<Item = (&'a str, u64)>) -> Family<Labels, Counter> {
    let family = Family::<Labels, Counter>::default();
    for (name, value) in values {
        family.get_or_create(&vec![(label, name.into())]).inc_by(value);
    }
    family
}

fn gauges(values: impl Iterator<Item = (Labels, f64)>) -> Family<Labels, Gauge<f64, AtomicU64>> {
    let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
    for (labels, value) in values {
        family.get_or_create(&labels).set(value);
    }
    family
}

fn timestamp(time: DateTime<Utc>) -> ConstGauge<f64> {
    ConstGauge::new(time.timestamp_millis() as f64 / 1000.0)
}

pub(super) fn encode(monitor: &Monitor) -> String {
    let Reading { state, counts, last_commit, partitions, .. } = monitor.read();
    let (job, vitals) = (&monitor.job, &monitor.status.vitals);
    let mut all = Registry::with_prefix("dgkafka");

    let facts = [("version", env!("CARGO_PKG_VERSION").to_owned()), ("table", job.output.table.table.name.clone())];
    all.register("job", "The release and the output table", Info::new(facts));
    let states = Phase::ALL.iter().map(|it| (vec![("state", it.name().into())], f64::from(*it == state)));
    all.register("state", "1 for the state that the load is in", gauges(states));
    all.register("start_time_seconds", "When this run began", timestamp(monitor.started_at));
    if let Some(time) = last_commit {
        all.register("last_commit_time_seconds", "When this run last stored a batch", timestamp(time));
    }

    let outcomes = [
        ("loaded", counts.loaded),
        ("rejected", counts.rejected),
        ("filtered", counts.filtered),
        ("dropped", counts.dropped),
        ("duplicate", counts.duplicates),
        ("deletion", counts.deletions),
        ("tombstone", counts.tombstones),
    ];
    all.register(
        "messages",
        "Committed messages, or documents of split ones, by outcome",
        counters("outcome", outcomes),
    );
    all.register("read_messages", "Committed messages, before any split", ConstCounter::new(counts.read));
    all.register("read_bytes", "Bytes in the values of committed messages", ConstCounter::new(counts.bytes));
    all.register("cut_values", "Values that a cast cut to length", ConstCounter::new(counts.cut_values));
    let rules = job.output.shaping.rules.iter().zip(counts.violations);
    let violations = rules.filter(|(rule, _)| rule.is_expectation()).map(|(rule, count)| (&*rule.name, count));
    all.register("violations", "Messages that violated an expectation", counters("expectation", violations));
    let retries = counters("cause", vitals.signs().retries.clone());
    all.register("retries", "Faults after which the load tried again", retries);

    let by_partition = |value: fn(&PartitionLag) -> Option<f64>| {
        let labels = |it: &PartitionLag| vec![("topic", it.topic.clone()), ("partition", it.partition.clone())];
        gauges(partitions.iter().filter_map(|it| Some((labels(it), value(it)?))))
    };
    all.register("lag_messages", "Offsets not yet loaded", by_partition(|it| Some(it.lag_messages? as f64)));
    all.register("lag_seconds", "How far loading is behind in time", by_partition(|it| Some(it.lag_seconds)));
    all.register("commit_duration_seconds", "Time to write and commit a batch", vitals.commit_time.clone());
    all.register(
        "message_to_commit_seconds",
        "Time from the timestamp of each partition's first message in a batch to the commit",
        vitals.message_to_commit.clone(),
    );

    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = prometheus_text::encode(&mut text, &all);
    text
}
