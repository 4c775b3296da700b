//! Reads the part of a job's topics in which a condition can be true. It moves no offset.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chrono::DateTime;

use super::execute::Rows;
use super::fault::{Answer, Fault};
use super::limits::Permit;
use super::rows::{Projection, RowSender};
use super::server::Server;
use super::statement::Select;
use super::wire::Wire;
use crate::bridge::Registration;
use crate::format::{Place, for_each_document};
use crate::mapping::{Condition, Region};
use crate::model::{Chunk, Extent, Message, Position, Result, Size, Start};
use crate::source::kafka::Kafka;
use crate::source::{Assignment, Reader, Source};

const CHUNK: Size = Size { messages: 2000, bytes: 512 << 10 };
const SILENCE: Duration = Duration::from_secs(30);
/// A scan reads ahead as much as one of this many readers of a load would.
const PREFETCH_SHARE: usize = 4;
/// Reading past this many messages is quicker than seeking past them.
const WORTH_A_SEEK: i64 = 20_000;

/// A job's partitions, with the ends that all scans of one transaction stop at.
pub(super) struct Topics {
    source: Kafka,
    extents: Vec<Extent>,
}

impl Topics {
    pub(super) fn survey(server: &Server, job: &Registration) -> Result<Self> {
        let source = Kafka::new(&server.config.cluster(&job.mount, &job.topics)?, &job.group)?;
        Ok(Self { extents: source.survey()?, source })
    }

    /// For each partition, the stretches to read, in order.
    fn stretches(&self, regions: &[Region]) -> Result<Vec<Vec<Range<i64>>>> {
        // Timestamps need not rise, so a latest time gives no place to stop.
        let earliest_time = regions.iter().map(|Region([.., times])| times.start).min().filter(|micros| *micros > 0);
        let start = earliest_time.and_then(DateTime::from_timestamp_micros).map_or(Start::Earliest, Start::Time);
        let starts = self.source.locate(start, &self.extents)?;
        let stretches = |(extent, start): (&Extent, Position)| {
            let (start, end) = (start.offset.as_i64().unwrap_or(0), extent.offsets().end);
            let number = extent.partition.id.parse().unwrap_or(0);
            let wanted = regions
                .iter()
                .filter(|Region([partitions, _, times])| partitions.contains(&number) && !times.is_empty());
            let wanted = wanted.map(|Region([_, offsets, _])| offsets.start.max(start)..offsets.end.min(end));
            let mut wanted: Vec<Range<i64>> = wanted.filter(|offsets| !offsets.is_empty()).collect();
            wanted.sort_by_key(|offsets| offsets.start);
            wanted.dedup_by(|next, last| {
                let is_near = next.start < last.end + WORTH_A_SEEK;
                last.end = if is_near { last.end.max(next.end) } else { last.end };
                is_near
            });
            wanted
        };
        Ok(self.extents.iter().zip(starts).map(stretches).collect())
    }
}

pub(super) struct Scan<'a> {
    job: Arc<Registration>,
    topics: Rc<Topics>,
    projection: Projection,
    condition: Option<Condition>,
    stretches: Vec<Vec<Range<i64>>>,
    /// Pass `n` reads the `n`th stretch of every partition.
    next_pass: usize,
    reader: Option<Box<dyn Reader>>,
    chunk: Option<Chunk>,
    /// What is left of the chunk: run, message, and the document unless it is a tombstone.
    pending: VecDeque<(usize, usize, Option<Range<usize>>)>,
    is_cancelled: &'a AtomicBool,
    _permit: Permit,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        job: Arc<Registration>,
        topics: Rc<Topics>,
        select: &Select,
        condition: Option<Condition>,
        permit: Permit,
        is_cancelled: &'a AtomicBool,
    ) -> Answer<Self> {
        Ok(Self {
            projection: Projection::new(&job.format, select)?,
            stretches: topics.stretches(&Condition::regions(condition.as_ref()))?,
            next_pass: 0,
            reader: None,
            chunk: None,
            pending: VecDeque::new(),
            _permit: permit,
            job,
            topics,
            condition,
            is_cancelled,
        })
    }

    fn start_pass(&mut self) -> Result<Option<Box<dyn Reader>>> {
        let assignment = |(extent, stretches): (&Extent, &Vec<Range<i64>>)| {
            let offsets = stretches.get(self.next_pass)?;
            Some(Assignment::for_reading(extent, Position::at(offsets.start), Some(offsets.end.into())))
        };
        let assignments: Vec<Assignment> =
            self.topics.extents.iter().zip(&self.stretches).filter_map(assignment).collect();
        self.next_pass += 1;
        (!assignments.is_empty()).then(|| self.topics.source.reader(assignments, PREFETCH_SHARE)).transpose()
    }

    fn next_chunk(&mut self) -> Answer<Option<Chunk>> {
        let started = Instant::now();
        while started.elapsed() < SILENCE {
            if self.is_cancelled.load(Ordering::Relaxed) {
                return Err(Fault::new("57014", "the statement was cancelled"));
            }
            if self.reader.as_ref().is_none_or(|reader| reader.is_finished()) {
                self.reader = self.start_pass()?;
            }
            let Some(reader) = &mut self.reader else { return Ok(None) };
            if let Some(chunk) = reader.read(CHUNK)? {
                return Ok(Some(chunk));
            }
        }
        Err(Fault::new("58000", format!("Kafka has sent nothing for {} seconds", SILENCE.as_secs())))
    }

    fn queue_documents(&mut self, chunk: &Chunk) -> Answer<()> {
        for (run_index, run) in chunk.runs.iter().enumerate() {
            for index in run.messages.clone() {
                let message = Message { partition: &run.claim.partition, messages: &*chunk.messages, index };
                if !self
                    .condition
                    .as_ref()
                    .map_or(Ok(true), |it| it.holds(message))
                    .map_err(|why| Fault::new("22000", why))?
                {
                    continue;
                }
                let before = self.pending.len();
                let value = message.value().unwrap_or_default();
                for_each_document(&self.job.format, value, |Place { document, .. }| {
                    self.pending.push_back((run_index, index, Some(document)))
                });
                if self.pending.len() == before {
                    self.pending.push_back((run_index, index, None));
                }
            }
        }
        Ok(())
    }
}

impl Rows for Scan<'_> {
    fn fetch(&mut self, count: usize, wire: &mut Wire) -> Answer<usize> {
        let mut sent = 0;
        while sent < count {
            if self.pending.is_empty() {
                self.chunk = None;
                let Some(chunk) = self.next_chunk()? else { break };
                self.queue_documents(&chunk)?;
                self.chunk = Some(chunk);
            }
            let Some(chunk) = &self.chunk else { break };
            let mut sender = RowSender::new(&self.job.format, &self.projection);
            while sent < count
                && let Some((run, index, document)) = self.pending.pop_front()
            {
                let message =
                    Message { partition: &chunk.runs[run].claim.partition, messages: &*chunk.messages, index };
                sent += usize::from(sender.send(message, document, wire)?);
            }
        }
        Ok(sent)
    }

    fn rewind(&mut self) {
        (self.next_pass, self.reader, self.chunk) = (0, None, None);
        self.pending.clear();
    }
}
