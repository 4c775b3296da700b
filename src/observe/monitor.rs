//! Reads a running load's state from its `Status`, for the metrics, the health checks and the page.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::phase::{Evidence, Phase};
use super::stats_cache::StatsCache;
use super::vitals::Fault;
use super::{Status, lookout, server};
use crate::config::Job;
use crate::model::{Counts, Partition, Result};

const POINT_INTERVAL: Duration = Duration::from_secs(2);
/// A quarter of an hour.
const POINTS: usize = 450;

pub(super) struct Monitor {
    pub job: Arc<Job>,
    pub status: Arc<Status>,
    pub stats: StatsCache,
    pub started_at: DateTime<Utc>,
    stop: Arc<AtomicBool>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// When each partition was last seen with nothing unread, and when it was first seen at all.
    seen: HashMap<Partition, (Option<DateTime<Utc>>, DateTime<Utc>)>,
    /// Since when messages have been waiting with no commit, and the count of commits then.
    waiting: Option<(DateTime<Utc>, u64)>,
    trend: VecDeque<Point>,
}

#[derive(Clone, Serialize)]
pub(super) struct Point {
    at: DateTime<Utc>,
    rate: f64,
    lag_messages: Option<u64>,
    lag_seconds: Option<f64>,
}

pub(super) struct Reading {
    pub at: DateTime<Utc>,
    pub state: Phase,
    pub counts: Counts,
    pub last_commit: Option<DateTime<Utc>>,
    pub last_fault: Option<Fault>,
    pub partitions: Vec<PartitionLag>,
}

#[derive(Serialize)]
pub(super) struct PartitionLag {
    pub topic: String,
    pub partition: String,
    pub committed: String,
    /// A shard has none.
    pub lag_messages: Option<u64>,
    pub lag_seconds: f64,
}

impl Reading {
    fn point(&self, rate: f64) -> Point {
        let lag_messages = self.partitions.iter().filter_map(|it| it.lag_messages).reduce(u64::saturating_add);
        let lag_seconds = self.partitions.iter().map(|it| it.lag_seconds).reduce(f64::max);
        Point { at: self.at, rate, lag_messages, lag_seconds }
    }
}

/// Serves the metrics, the health checks and the page at `address`, until the process ends.
pub fn listen(address: SocketAddr, job: Arc<Job>, status: Arc<Status>, stop: Arc<AtomicBool>) -> Result<()> {
    let monitor = Arc::new(Monitor::new(job.clone(), status.clone(), stop));
    server::start(address, monitor.clone())?;
    thread::spawn(move || lookout::run(&job, &status));
    thread::spawn(move || monitor.keep_trend());
    Ok(())
}

impl Monitor {
    pub(super) fn new(job: Arc<Job>, status: Arc<Status>, stop: Arc<AtomicBool>) -> Self {
        let (stats, memory) = (StatsCache::new(job.clone()), Mutex::default());
        Self { job, status, stats, started_at: Utc::now(), stop, memory }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep_trend(&self) {
        let mut before = self.read();
        loop {
            thread::sleep(POINT_INTERVAL);
            let now = self.read();
            let rate = (now.counts.read - before.counts.read) as f64 / POINT_INTERVAL.as_secs_f64();
            let trend = &mut self.memory().trend;
            trend.push_back(now.point(rate));
            trend.drain(..trend.len().saturating_sub(POINTS));
            before = now;
        }
    }

    pub(super) fn read(&self) -> Reading {
        let mut memory = self.memory();
        let (at, snapshot, places) = (Utc::now(), self.status.snapshot(), self.status.places());
        let signs = self.status.vitals.signs().clone();
        let is_waiting = places.iter().any(|(extent, position)| extent.may_have_unread(*position));
        let waiting = memory.waiting.filter(|(_, batches)| *batches == snapshot.batches);
        memory.waiting = is_waiting.then(|| waiting.unwrap_or((at, snapshot.batches)));
        let partitions = places.into_iter().filter(|(_, position)| !position.is_finished).map(|(extent, position)| {
            let (caught_up, first_seen) = memory.seen.entry(extent.partition.clone()).or_insert((None, at));
            if !extent.may_have_unread(position) {
                *caught_up = Some(at);
            }
            // The oldest unread message came after the last loaded one, and after the partition was last empty.
            let since = signs.loaded_until.get(&extent.partition).copied().max(*caught_up).unwrap_or(*first_seen);
            let behind = (at - since).to_std().unwrap_or_default();
            PartitionLag {
                committed: position.offset.to_string(),
                lag_messages: extent.lag(position),
                lag_seconds: behind.as_millis() as f64 / 1000.0,
                topic: extent.partition.topic,
                partition: extent.partition.id,
            }
        });
        let partitions = partitions.collect();
        let evidence = Evidence {
            is_stopping: self.stop.load(Ordering::Relaxed),
            has_begun: snapshot.lag.is_some(),
            is_retrying: signs.is_retrying,
            since_fault: signs.last_fault.as_ref().map(|fault| at - fault.at),
            waited: memory.waiting.map(|(since, _)| at - since),
            commit_interval: self.job.commit.interval.unwrap_or_default(),
        };
        let (state, counts) = (evidence.phase(), snapshot.counts);
        Reading { at, state, counts, last_commit: signs.last_commit, last_fault: signs.last_fault, partitions }
    }

    pub(super) fn for_page(&self) -> serde_json::Value {
        let reading = self.read();
        let Point { lag_messages, lag_seconds, .. } = reading.point(0.0);
        serde_json::json!({
            "topics": self.job.input.topics(),
            "table": self.job.output.table.table.name,
            "at": reading.at,
            "started_at": self.started_at,
            "state": reading.state.name(),
            "last_commit": reading.last_commit,
            "last_fault": reading.last_fault,
            "documents": reading.counts.documents,
            "loaded": reading.counts.loaded,
            "rejected": reading.counts.rejected,
            "lag_messages": lag_messages,
            "lag_seconds": lag_seconds,
            "partitions": reading.partitions,
            "trend": self.memory().trend,
        })
    }
}
