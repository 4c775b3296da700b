//! Waits for a session's threads, and meanwhile looks for changes that they cannot see.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::dedup::Dedup;
use super::ownership::Ownership;
use crate::model::{Error, ErrorKind, Extent, Offset, Partition, Result};
use crate::observe::Status;
use crate::sink::Sink;
use crate::source::Source;

const TICK: Duration = Duration::from_millis(100);
const SURVEY_INTERVAL: Duration = Duration::from_secs(3);

#[derive(PartialEq, Eq)]
pub(super) enum Ending {
    Done,
    /// The group has shared out the partitions anew, or a shard has made way for its children.
    Rebalance,
}

pub(super) struct Watch<'a> {
    pub sink: &'a dyn Sink,
    pub dedup: Option<&'a Dedup>,
    pub source: &'a dyn Source,
    pub ownership: &'a Ownership,
    pub status: &'a Status,
    pub stop: &'a AtomicBool,
    pub extents: &'a [Extent],
    /// How many shards were finished when the session began.
    pub finished: usize,
    pub ends: Option<&'a HashMap<Partition, Offset>>,
}

impl Watch<'_> {
    pub(super) fn run(&self, faults: &Receiver<Error>) -> Result<Ending> {
        let (mut surveyed, mut source_fault, mut published) = (Instant::now(), None, None);
        let mut pruned = None;
        let mut prune = |extents: &[Extent]| {
            self.dedup.map_or(Ok(()), |dedup| dedup.prune(self.sink, &self.sink.progress()?, extents, &mut pruned))
        };
        loop {
            match faults.recv_timeout(TICK) {
                Ok(fault) => return Err(fault),
                Err(RecvTimeoutError::Disconnected) if self.has_finished_a_shard() => return Ok(Ending::Rebalance),
                Err(RecvTimeoutError::Disconnected) if self.is_done()? => {
                    if self.dedup.is_some() && !self.stop.load(Ordering::Relaxed) {
                        prune(&self.source.survey()?)?;
                    }
                    return Ok(Ending::Done);
                }
                Err(RecvTimeoutError::Disconnected) => thread::sleep(TICK),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.ownership.is_outdated()? || self.has_finished_a_shard() {
                return Ok(Ending::Rebalance);
            }
            if surveyed.elapsed() < SURVEY_INTERVAL || self.stop.load(Ordering::Relaxed) {
                continue;
            }
            self.ownership.check(&self.sink.progress()?)?;
            self.sink.end_abandoned()?;
            let batches = self.status.snapshot().batches;
            match (self.source.survey(), source_fault.take()) {
                (Err(error), _) if !error.is_transient() => return Err(error),
                // While other partitions load, the session goes on.
                (Err(error), Some(batches_then)) if batches == batches_then && self.ends.is_some() => {
                    return Err(error);
                }
                (Err(error), _) => {
                    self.status.vitals.note_retry(&error);
                    tracing::warn!("{error}");
                    source_fault = Some(batches);
                }
                // A consumer does not always resume by itself.
                (Ok(_), Some(_)) => return Err(Error::new(ErrorKind::Stale, "the source answers again")),
                (Ok(now), None) => {
                    self.compare(&now)?;
                    prune(&now)?;
                    if published.replace(batches) != Some(batches) {
                        self.ownership.publish(self.source, self.status.committed());
                    }
                }
            }
            surveyed = Instant::now();
        }
    }

    fn has_finished_a_shard(&self) -> bool {
        self.status.finished_shards() > self.finished
    }

    /// With this copy's threads ended. It stays in its group while other copies could still fail.
    fn is_done(&self) -> Result<bool> {
        if !self.ownership.is_shared() && self.ends.is_some() || self.stop.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let Some(ends) = self.ends else { return Ok(false) };
        Ok(self.sink.progress()?.iter().all(|it| ends.get(&it.partition).is_none_or(|end| it.position.offset >= *end)))
    }

    fn compare(&self, now: &[Extent]) -> Result<()> {
        let is_same = |(a, b): (&Extent, &Extent)| {
            (&a.partition, &a.topic_id, &a.cluster_id) == (&b.partition, &b.topic_id, &b.cluster_id)
        };
        if now.len() != self.extents.len() || !now.iter().zip(self.extents).all(is_same) {
            return Err(Error::new(ErrorKind::Stale, "the topic or its partitions have changed"));
        }
        self.status.note_ends(now);
        Ok(())
    }
}
