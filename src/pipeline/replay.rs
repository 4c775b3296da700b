//! Runs stored rejects through today's config.
//!
//! A reject leaves its table in the transaction that loads it or stores it anew. That is the fence:
//! if another replay has taken it first, nothing is committed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};

use super::batch::Batch;
use super::committer::Committer;
use super::error_limit::Guard;
use super::row_maker::RowMaker;
use super::{Purpose, prepare};
use crate::config::{ErrorLimit, Job};
use crate::format::for_each_document;
use crate::model::{
    Chunk, Claim, Counts, Error, ErrorKind, Header, Messages, Offset, OwnedMessage, Position, Result, Run, Size,
};
use crate::observe::Status;
use crate::sink::{self, Changes, KnownKey, Ledger, Sink, StoredReject, Writer, Written};
use crate::source::{self, Assignment};

/// What became of the rejects, and how many name messages that the source no longer has.
pub fn replay(job: &Job) -> Result<(Counts, u64)> {
    let (status, started) = (Status::default(), sink::open(job)?.clock()?);
    let has_refused = AtomicBool::new(false);
    for _ in 0..MAX_RESTARTS {
        match replay_pages(job, &status, started, &has_refused) {
            Err(error) if error.kind == ErrorKind::Stale => tracing::info!("{error}; going on"),
            outcome => return outcome.map(|gone| (status.snapshot().counts, gone)),
        }
    }
    Err(Error::new(ErrorKind::Target, "the tables keep changing; run `dgkafka replay` again"))
}

const MAX_RESTARTS: usize = 1000;

fn replay_pages(job: &Job, status: &Status, started: DateTime<Utc>, has_refused: &AtomicBool) -> Result<u64> {
    let sink = sink::open(job)?;
    let prepared = prepare(job, &*sink, Purpose::Load)?;
    sink.check_access()?;
    let guard = Mutex::new(Guard::new(Some(ErrorLimit::Count(u64::MAX)), 0));
    let (mut maker, mut writer, mut gone) = (RowMaker::new(&prepared, true), prepared.loader.clone().writer()?, 0);
    let mut places = sink.reject_places(started)?;
    while !places.is_empty() {
        let mut page = sink.take_rejects(&mut places)?;
        gone += fetch_again(job, &*sink, &mut page)?;
        let page = Arc::new(Page(page));
        let mut batch = Batch::new();
        let (unsettled, rows) = (sink.unsettled().pop(), page.0.iter().map(|it| it.places.len() as u64).sum());
        batch.started = unsettled.as_ref().map_or(batch.started, |unsettled| unsettled.started);
        maker.add_or_grow(&mut vec![page.chunk()], &mut batch)?;
        let expects_refusals = prepared.loader.has_transactions() || has_refused.load(Ordering::Relaxed);
        let mut writer = Replayer { writer: &mut *writer, page: &page };
        Committer {
            writer: &mut writer,
            prepared: &prepared,
            guard: &guard,
            status,
            max_rows: usize::MAX,
            least_rejects: unsettled.map_or(0, |unsettled| unsettled.least_rejects(rows)),
            needs_messages: (!expects_refusals).then_some(has_refused),
        }
        .store_all(&mut batch)?;
    }
    Ok(gone)
}

/// Fills in what jobs with `exclude` do not store, and takes out those that are gone.
fn fetch_again(job: &Job, sink: &dyn Sink, page: &mut Vec<StoredReject>) -> Result<u64> {
    if page.iter().all(|reject| reject.is_whole()) {
        return Ok(0);
    }
    let job = &crate::bridge::with_brokers(job.clone())?;
    let source = source::open(&job.input.origin, &sink.names().group)?;
    let mut wanted: HashMap<_, Vec<&mut StoredReject>> = HashMap::new();
    for reject in page.iter_mut().filter(|reject| !reject.is_whole()) {
        wanted.entry((reject.partition.clone(), reject.offset)).or_default().push(reject);
    }
    let assignment = |extent: crate::model::Extent| {
        let offsets = wanted.keys().filter(|(partition, _)| *partition == extent.partition).map(|(_, offset)| *offset);
        let offsets = offsets.filter(|offset| extent.may_hold(*offset));
        let first = Position::at(offsets.clone().min()?);
        Some(Assignment::for_reading(&extent, first, offsets.max().map(Offset::next_number)))
    };
    let mut reader = source.reader(source.survey()?.into_iter().filter_map(assignment).collect(), 1)?;
    while !reader.is_finished() {
        let Some(chunk) = reader.read(Size { messages: 1000, bytes: 1 << 20 })? else { continue };
        for (run, index) in chunk.runs.iter().flat_map(|run| run.messages.clone().map(move |index| (run, index))) {
            let found =
                wanted.remove(&(run.claim.partition.clone(), chunk.messages.offset(index))).into_iter().flatten();
            // Another time means another message, in a topic that was recreated.
            for reject in found.filter(|reject| reject.message.timestamp == chunk.messages.timestamp(index)) {
                let (mut message, is_part) = (OwnedMessage::copy(&*chunk.messages, index), reject.is_part);
                if is_part {
                    let (value, mut parts) = (message.value.take().unwrap_or_default(), Vec::new());
                    let format = crate::config::MessageFormat { split: true, ..job.input.format.clone() };
                    for_each_document(&format, &value, |place| parts.push(place.payload));
                    message.value = parts.get(reject.part as usize).map(|part| value[part.clone()].to_vec());
                }
                reject.message = message;
            }
        }
    }
    let before = page.len();
    page.retain(StoredReject::is_whole);
    Ok((before - page.len()) as u64)
}

/// Rejects as messages. A position is a place in the list.
struct Page(Vec<StoredReject>);

impl Page {
    fn chunk(self: &Arc<Self>) -> Chunk {
        let mut end = 0;
        let run = |same: &[StoredReject]| {
            let start = end;
            end = start + same.len();
            let (from, to) = (Position::at(start as i64), Position::at(end as i64));
            let claim =
                Claim { partition: same[0].partition.clone(), topic_id: String::new(), owner_epoch: 0, position: from };
            Run { claim: claim.into(), from, to, messages: start..end }
        };
        let runs = self.0.chunk_by(|a, b| a.partition == b.partition).map(run).collect();
        Chunk { messages: self.clone(), runs, size: Size { messages: self.0.len(), bytes: 0 } }
    }
}

impl Messages for Page {
    fn value(&self, index: usize) -> Option<&[u8]> {
        self.0[index].message.value.as_deref()
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        self.0[index].message.key.as_deref()
    }

    fn headers(&self, index: usize) -> Vec<Header<'_>> {
        self.0[index].message.headers()
    }

    fn timestamp(&self, index: usize) -> Option<i64> {
        self.0[index].message.timestamp
    }

    fn offset(&self, index: usize) -> Offset {
        self.0[index].offset
    }

    fn position_after(&self, index: usize) -> Position {
        Position::at(index as i64 + 1)
    }
}

/// Commits by taking rejects out of their table, where a load would move offsets.
struct Replayer<'a> {
    writer: &'a mut dyn Writer,
    page: &'a Page,
}

impl Writer for Replayer<'_> {
    fn known_keys(&mut self, keys: &[&[u8]]) -> Result<Vec<KnownKey>> {
        self.writer.known_keys(keys)
    }

    fn write(&mut self, changes: &Changes) -> Result<Written> {
        self.writer.write(changes)
    }

    fn try_out(&mut self, changes: &Changes) -> Result<Written> {
        self.writer.try_out(changes)
    }

    fn commit(&mut self, mut ledger: Ledger<'_>) -> Result<()> {
        let place = |position: Position| position.offset.as_i64().unwrap_or(0) as usize;
        let ranges = ledger.advances.iter().map(|(advance, _)| place(advance.from)..place(advance.to));
        let taken: Vec<&StoredReject> = ranges.flat_map(|range| &self.page.0[range]).collect();
        for reject in &mut ledger.rejects {
            let stored = &self.page.0[reject.message.index];
            (reject.part, reject.is_part) = (reject.part + stored.part, reject.is_part || stored.is_part);
        }
        // These messages were read, and their violations counted, once already.
        ledger.counters.retain(|(name, _)| {
            !["read", "bytes"].contains(&name.as_str()) && !name.ends_with("rejected") && !name.contains("violations")
        });
        let rejected = ledger.rejects.len() as i64 - taken.len() as i64;
        ledger.counters.push(("rejected".into(), rejected));
        ledger.replayed = Some(taken.iter().flat_map(|reject| reject.places.iter().cloned()).collect());
        self.writer.commit(ledger)
    }

    fn roll_back(&mut self) -> Result<()> {
        self.writer.roll_back()
    }
}
