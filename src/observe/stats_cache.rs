//! Bounds what the page asks of the database: one query at a time, however many have it open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::sync::Mutex;

use super::Stats;
use crate::config::Job;

/// An answer is kept this many times as long as it took, within the bounds below.
const REST: u32 = 100;
const SHORTEST: Duration = Duration::from_secs(4);
const LONGEST: Duration = Duration::from_secs(60);

/// JSON, or why there is none.
type Answer = Result<Bytes, String>;

pub(super) struct StatsCache {
    job: Arc<Job>,
    /// With the time at which it expires.
    kept: Arc<Mutex<Option<(Instant, Answer)>>>,
}

impl StatsCache {
    pub(super) fn new(job: Arc<Job>) -> Self {
        Self { job, kept: Arc::default() }
    }

    pub(super) async fn get(&self) -> Answer {
        let (job, mut kept) = (self.job.clone(), self.kept.clone().lock_owned().await);
        if let Some((_, answer)) = kept.as_ref().filter(|(expiry, _)| Instant::now() < *expiry) {
            return answer.clone();
        }
        // The lock goes along, so that it is held even if this client leaves.
        let gathered = tokio::task::spawn_blocking(move || {
            let started = Instant::now();
            let answer = match Stats::gather(&job, None) {
                Ok(stats) => serde_json::to_vec(&stats).map(Bytes::from).map_err(|error| error.to_string()),
                Err(error) => Err(error.message),
            };
            let rest = if answer.is_ok() { (REST * started.elapsed()).clamp(SHORTEST, LONGEST) } else { SHORTEST };
            *kept = Some((Instant::now() + rest, answer.clone()));
            answer
        });
        gathered.await.map_err(|error| error.to_string())?
    }
}
