//! A run's timings and faults. They are noted once a batch or a fault, never once a message.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chrono::{DateTime, Utc};
use prometheus_client::metrics::histogram::Histogram;
use serde::Serialize;

use crate::model::{Error, ErrorKind, Partition};

const SECONDS: [f64; 16] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

pub struct Vitals {
    pub(super) commit_time: Histogram,
    pub(super) message_to_commit: Histogram,
    signs: Mutex<Signs>,
}

#[derive(Clone, Default)]
pub(super) struct Signs {
    pub retries: BTreeMap<&'static str, u64>,
    pub last_fault: Option<Fault>,
    /// No session has begun since the last fault.
    pub is_retrying: bool,
    pub last_commit: Option<DateTime<Utc>>,
    /// The time of each partition's last loaded message.
    pub loaded_until: HashMap<Partition, DateTime<Utc>>,
}

#[derive(Clone, Serialize)]
pub(super) struct Fault {
    pub at: DateTime<Utc>,
    pub message: String,
}

/// The times of a partition's first and last message in a batch.
pub type TimeSpan = (DateTime<Utc>, DateTime<Utc>);

impl Default for Vitals {
    fn default() -> Self {
        // A counter that starts at zero shows its first rise.
        let signs = Signs { retries: [("source", 0), ("target", 0), ("other", 0)].into(), ..Signs::default() };
        Self { commit_time: Histogram::new(SECONDS), message_to_commit: Histogram::new(SECONDS), signs: signs.into() }
    }
}

impl Vitals {
    pub(super) fn signs(&self) -> MutexGuard<'_, Signs> {
        self.signs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_batch(&self, took: Duration, spans: HashMap<&Partition, TimeSpan>) {
        let (now, mut signs) = (Utc::now(), self.signs());
        self.commit_time.observe(took.as_secs_f64());
        signs.last_commit = Some(now);
        for (partition, (first, last)) in spans {
            // A producer's clock may be ahead.
            self.message_to_commit.observe((now - first).as_seconds_f64().max(0.0));
            signs.loaded_until.insert(partition.clone(), last.min(now));
        }
    }

    pub fn note_retry(&self, error: &Error) {
        let cause = match error.kind {
            ErrorKind::Source | ErrorKind::SourceDown => "source",
            ErrorKind::Target | ErrorKind::TargetDown => "target",
            _ => "other",
        };
        let mut signs = self.signs();
        *signs.retries.entry(cause).or_default() += 1;
        signs.last_fault = Some(Fault { at: Utc::now(), message: error.to_string() });
        signs.is_retrying = true;
    }

    pub(super) fn note_session(&self) {
        self.signs().is_retrying = false;
    }
}
