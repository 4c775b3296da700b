//! One stretch of loading: from the stored positions to the end, a stop, or the first fault.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::batcher::Batcher;
use super::committer::Committer;
use super::error_limit::Guard;
use super::recovery::PATIENCE;
use super::{LoadOptions, Moves, Prepared, prepare, reconcile};
use crate::config::Job;
use crate::model::{Chunk, Claim, Error, ErrorKind, Extent, Partition, Progress, Result, Size};
use crate::observe::Status;
use crate::sink::{self, ClaimRequest, Sink};
use crate::source::{self, Assignment, Reader, Source};

const WATCH_INTERVAL: Duration = Duration::from_secs(3);
/// Small enough to stay in a core's cache from reading to encoding.
const CHUNK: Size = Size { messages: 2000, bytes: 512 << 10 };
const QUEUED_CHUNKS: usize = 3;

/// What lasts from one session to the next.
pub(super) struct Run<'a> {
    job: &'a Job,
    options: LoadOptions,
    status: &'a Status,
    stop: &'a AtomicBool,
    /// This process's name in the offset table.
    owner: String,
    has_claimed: bool,
    /// For `quit_at_eof`: the ends at the start.
    ends: Option<HashMap<Partition, i64>>,
}

/// Ends a session's threads, whether the user or a fault asks for it.
pub(super) struct Halt<'a> {
    stop: &'a AtomicBool,
    fault: AtomicBool,
}

impl Halt<'_> {
    pub(super) fn is_set(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.fault.load(Ordering::Relaxed)
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(job: &'a Job, options: LoadOptions, status: &'a Status, stop: &'a AtomicBool) -> Self {
        let host = whoami::hostname().unwrap_or_default();
        let owner = format!("{host} pid {} run {:08x}", std::process::id(), uuid::Uuid::new_v4().as_fields().0);
        Self { job, options, status, stop, owner, has_claimed: false, ends: None }
    }

    pub(super) fn session(&mut self) -> Result<()> {
        let sink = sink::open(self.job)?;
        let source = source::open(&self.job.input, &sink.names().group)?;
        let prepared = prepare(self.job, &*sink)?;
        sink.check_access()?;
        let stored = sink.progress()?;
        self.check_owner(&stored)?;
        let extents = source.survey()?;
        let requests = reconcile(self.job, &*sink, &*source, &extents, &stored, self.options.moves)?;
        let claims = sink.claim(&self.owner, &requests)?;
        if !self.has_claimed {
            self.announce(&*sink, &prepared, &requests, &stored);
        }
        (self.has_claimed, self.options.moves) = (true, Moves::default());
        if self.options.quit_at_eof {
            self.ends.get_or_insert_with(|| extents.iter().map(|it| (it.partition.clone(), it.end)).collect());
        }
        self.status.note_claims(&claims);
        self.status.note_ends(&extents);
        self.pump(&*sink, &*source, &prepared, claims, &extents)?;
        source.publish(&self.status.committed());
        Ok(())
    }

    fn check_owner(&self, stored: &[Progress]) -> Result<()> {
        // An empty owner is this run's own claim, cut short.
        match stored
            .iter()
            .find(|progress| self.has_claimed && progress.owner != self.owner && !progress.owner.is_empty())
        {
            Some(Progress { partition, owner, .. }) => Err(Error::new(
                ErrorKind::Fenced,
                format!("fenced: another loader ({owner}) has taken over {partition}, so this one stops"),
            )),
            None => Ok(()),
        }
    }

    fn announce(&self, sink: &dyn Sink, prepared: &Prepared, requests: &[ClaimRequest], stored: &[Progress]) {
        let (names, topics) = (sink.names(), self.job.input.topics.join(", "));
        tracing::info!(
            "loading {topics} ({} partitions) into {} as group {}, by {}",
            requests.len(),
            names.output_table,
            names.group,
            prepared.loader.method()
        );
        if let Some(expected) = self.job.input.expected_partitions.filter(|expected| *expected != requests.len()) {
            tracing::warn!(
                "partition_num is {expected}, but there are {} partitions; all of them are loaded",
                requests.len()
            );
        }
        let (mut repeated, mut skipped) = (0, 0);
        for ClaimRequest { extent, move_to, gap, .. } in requests {
            if let Some((_, what)) = gap {
                tracing::warn!("{}: {what}; this is recorded in {}", extent.partition, names.reject_table);
            }
            let was = stored.iter().find(|it| it.partition == extent.partition && it.topic_id == extent.topic_id);
            let distance = move_to.unwrap_or(0) - was.map_or(extent.earliest, |it| it.position.offset);
            (repeated, skipped) = (repeated + (-distance).max(0), skipped + distance.max(0));
        }
        if self.options.moves.reset.is_some() {
            tracing::warn!("the reset will repeat {repeated} messages and skip {skipped}");
        }
    }

    /// Reader `n` always feeds lane `n % lanes`, so a partition has one writer and keeps its order.
    fn pump(
        &self,
        sink: &dyn Sink,
        source: &dyn Source,
        prepared: &Prepared,
        claims: Vec<Claim>,
        extents: &[Extent],
    ) -> Result<()> {
        let (commit, defaults) = (self.job.commit, prepared.loader.defaults());
        let limit = Size {
            messages: commit.max_rows.unwrap_or(defaults.batch.messages),
            bytes: commit.max_bytes.unwrap_or(defaults.batch.bytes),
        };
        let interval = commit.interval.unwrap_or(defaults.interval);
        let lane_count = commit.writers.unwrap_or(defaults.writers).min(claims.len());
        let readers = self.readers(source, claims, lane_count)?;
        let writers = (0..lane_count).map(|_| prepared.loader.clone().writer()).collect::<Result<Vec<_>>>()?;
        let guard = &Mutex::new(Guard::new(self.job.output.error_limit, self.status.snapshot().counts.rejected));
        let (halt, status) = (&Halt { stop: self.stop, fault: AtomicBool::new(false) }, self.status);
        let (report, faults) = unbounded();
        let outcome = thread::scope(|scope| {
            let mut lanes = Vec::new();
            let mut jobs: Vec<Box<dyn FnOnce() -> Result<()> + Send>> = Vec::new();
            for writer in writers {
                let ((lane, chunks), (hand_over, batches)) = (bounded(QUEUED_CHUNKS), bounded(0));
                lanes.push(lane);
                jobs.push(Box::new(move || Batcher::new(prepared, limit, interval, chunks).run(&hand_over, halt)));
                jobs.push(Box::new(move || {
                    Committer { writer, guard, status, max_rows: limit.messages }.run(&batches)
                }));
            }
            for (reader, lane) in readers.into_iter().zip(lanes.iter().cloned().cycle()) {
                jobs.push(Box::new(move || read(reader, &lane, halt)));
            }
            drop(lanes);
            for (job, report) in jobs.into_iter().zip(std::iter::repeat(report)) {
                scope.spawn(move || job().map_err(|fault| report.send(fault)));
            }
            let outcome = self.watch(sink, source, extents, &faults);
            halt.fault.store(true, Ordering::Relaxed);
            outcome
        });
        // A lasting fault must not hide behind a passing one that came first.
        faults
            .try_iter()
            .find(|fault| !fault.is_transient())
            .filter(|_| outcome.as_ref().is_err_and(Error::is_transient))
            .map_or(outcome, Err)
    }

    fn readers(&self, source: &dyn Source, claims: Vec<Claim>, lanes: usize) -> Result<Vec<Box<dyn Reader>>> {
        let cap = thread::available_parallelism().map_or(2, usize::from).min(16).next_multiple_of(lanes);
        let mut shares: Vec<Vec<Assignment>> = (0..cap.min(claims.len())).map(|_| Vec::new()).collect();
        let count = shares.len();
        for (index, claim) in claims.into_iter().enumerate() {
            let until = self.ends.as_ref().map(|ends| ends.get(&claim.partition).copied().unwrap_or(0));
            shares[index % count].push(Assignment { claim: Arc::new(claim), until });
        }
        shares.into_iter().map(|share| source.reader(share, count)).collect()
    }

    /// Waits for the threads, and meanwhile looks for changes that they cannot see.
    fn watch(&self, sink: &dyn Sink, source: &dyn Source, extents: &[Extent], faults: &Receiver<Error>) -> Result<()> {
        let (mut published_batches, mut down_since) = (None, None);
        loop {
            match faults.recv_timeout(WATCH_INTERVAL) {
                Ok(fault) => return Err(fault),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) if self.stop.load(Ordering::Relaxed) => continue,
                Err(RecvTimeoutError::Timeout) => self.check_owner(&sink.progress()?)?,
            }
            match source.survey() {
                // Other partitions may well be loading, so the session goes on.
                Err(error) if error.is_transient() => {
                    if down_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE / 3 && self.options.quit_at_eof
                    {
                        return Err(error);
                    }
                    tracing::warn!("{error}");
                    continue;
                }
                Err(error) => return Err(error),
                Ok(_) if down_since.is_some() => return Err(Error::new(ErrorKind::Stale, "the brokers answer again")),
                Ok(now) if !now.iter().map(identity).eq(extents.iter().map(identity)) => {
                    return Err(Error::new(ErrorKind::Stale, "the topic or its partitions have changed"));
                }
                Ok(now) => self.status.note_ends(&now),
            }
            let batches = Some(self.status.snapshot().batches);
            if std::mem::replace(&mut published_batches, batches) != batches {
                source.publish(&self.status.committed());
            }
        }
    }
}

fn identity(extent: &Extent) -> (&Partition, &str) {
    (&extent.partition, &extent.topic_id)
}

fn read(mut reader: Box<dyn Reader>, lane: &Sender<Chunk>, halt: &Halt<'_>) -> Result<()> {
    while !reader.is_finished() && !halt.is_set() {
        if reader.read(CHUNK)?.is_some_and(|chunk| lane.send(chunk).is_err()) {
            break;
        }
    }
    Ok(())
}
