//! The threads of a session: readers, and for each writer a batcher and a committer.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::Prepared;
use super::batcher::{Batcher, Settings};
use super::committer::Committer;
use super::error_limit::Guard;
use crate::config::Job;
use crate::model::{Chunk, Claim, Error, ErrorKind, Offset, Partition, Result, Size};
use crate::observe::Status;
use crate::source::{Assignment, Reader, Source};

/// Small enough to stay in a core's cache from reading to encoding.
pub(super) const CHUNK: Size = Size { messages: 1000, bytes: 256 << 10 };
/// How many times the memory a batch takes if it keeps its messages.
const KEPT_MESSAGE_COST: usize = 3;
const MAX_READERS: usize = 16;

/// Ends a session's threads, whether the user or the session asks for it.
pub(super) struct Halt<'a> {
    stop: &'a AtomicBool,
    is_over: AtomicBool,
}

impl Halt<'_> {
    pub(super) fn is_set(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.is_over.load(Ordering::Relaxed)
    }
}

pub(super) struct Lanes<'a> {
    pub job: &'a Job,
    pub prepared: &'a Prepared,
    pub source: &'a dyn Source,
    pub status: &'a Status,
    pub stop: &'a AtomicBool,
    /// The database has refused a row in this run, so batches keep their messages from now on.
    pub needs_messages: &'a AtomicBool,
    /// Where to stop reading.
    pub ends: Option<&'a HashMap<Partition, Offset>>,
}

impl Lanes<'_> {
    /// Runs until `watch` returns. It gets the threads' faults on a channel that closes when all have ended.
    ///
    /// Each reader feeds one lane, so a partition has one writer and keeps its order.
    pub(super) fn run<T>(&self, claims: Vec<Claim>, watch: impl FnOnce(&Receiver<Error>) -> Result<T>) -> Result<T> {
        let (prepared, status, commit, defaults) =
            (self.prepared, self.status, self.job.commit, self.prepared.loader.defaults());
        let keeps_messages = self.needs_messages.load(Ordering::Relaxed);
        let needs_messages = (!keeps_messages).then_some(self.needs_messages);
        let share = if keeps_messages { KEPT_MESSAGE_COST } else { 1 };
        let limit = Size {
            messages: commit.max_rows.unwrap_or(defaults.batch.messages / share),
            bytes: commit.max_bytes.unwrap_or(defaults.batch.bytes / share),
        };
        let lane_count = commit.writers.unwrap_or(defaults.writers).min(claims.len());
        let interval = commit.interval.unwrap_or(defaults.interval * lane_count as u32);
        let width = rayon::current_num_threads().div_ceil(lane_count.max(1));
        let settings = Settings {
            limit,
            interval,
            keeps_messages,
            counts_rows: !keeps_messages && commit.max_bytes.is_none(),
            width,
        };
        let readers = self.readers(claims, lane_count)?;
        let writers = (0..lane_count).map(|_| prepared.loader.clone().writer()).collect::<Result<Vec<_>>>()?;
        let guard = &Mutex::new(Guard::new(self.job.output.error_limit, status.snapshot().counts.rejected));
        let halt = &Halt { stop: self.stop, is_over: AtomicBool::new(false) };
        let (mut lanes, mut tasks) = (Vec::new(), Vec::<(&str, Box<dyn FnOnce() -> Result<()> + Send>)>::new());
        for mut writer in writers {
            let ((lane, chunks), (hand_over, batches)) = (bounded(width + 1), bounded(0));
            lanes.push(lane);
            tasks.push(("batcher", Box::new(move || Batcher::new(prepared, settings, chunks).run(&hand_over, halt))));
            tasks.push((
                "committer",
                Box::new(move || {
                    let mut committer = Committer {
                        writer: &mut *writer,
                        prepared,
                        guard,
                        status,
                        max_rows: limit.messages,
                        least_rejects: 0,
                        needs_messages,
                    };
                    batches.into_iter().try_for_each(|mut batch| committer.store_all(&mut batch))
                }),
            ));
        }
        for (reader, lane) in readers.into_iter().zip(lanes.into_iter().cycle()) {
            tasks.push(("reader", Box::new(move || read(reader, &lane, halt))));
        }
        let (report, faults) = unbounded();
        let outcome = thread::scope(|scope| {
            let started = tasks.into_iter().zip(std::iter::repeat(report)).try_for_each(|((name, task), report)| {
                let thread = thread::Builder::new().name(name.into());
                thread.spawn_scoped(scope, move || task().map_err(|fault| report.send(fault))).map(drop)
            });
            let outcome = started
                .map_err(|error| Error::new(ErrorKind::Other, format!("cannot start a thread: {error}")))
                .and_then(|()| watch(&faults));
            halt.is_over.store(true, Ordering::Relaxed);
            outcome
        });
        // A lasting fault must not hide behind a passing one, or behind a rebalance.
        match (outcome, faults.try_iter().find(|fault| !fault.is_transient())) {
            (Err(first), _) if !first.is_transient() => Err(first),
            (outcome, lasting) => lasting.map_or(outcome, Err),
        }
    }

    fn readers(&self, claims: Vec<Claim>, lanes: usize) -> Result<Vec<Box<dyn Reader>>> {
        let cap =
            thread::available_parallelism().map_or(2, usize::from).min(MAX_READERS).next_multiple_of(lanes.max(1));
        let mut shares: Vec<Vec<Assignment>> = (0..cap.min(claims.len())).map(|_| Vec::new()).collect();
        let count = shares.len();
        for (index, claim) in claims.into_iter().enumerate() {
            let until = self.ends.map(|ends| ends.get(&claim.partition).copied().unwrap_or(Offset::ZERO));
            shares[index % count].push(Assignment { claim: Arc::new(claim), until });
        }
        shares.into_iter().map(|share| self.source.reader(share, count)).collect()
    }
}

fn read(mut reader: Box<dyn Reader>, lane: &Sender<Chunk>, halt: &Halt<'_>) -> Result<()> {
    while !reader.is_finished() && !halt.is_set() {
        if reader.read(CHUNK)?.is_some_and(|chunk| lane.send(chunk).is_err()) {
            break;
        }
    }
    Ok(())
}
