//! What the next messages would give. Nothing is written, and no partition is claimed.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::value::RawValue;

use super::batch::Batch;
use super::decode::Record;
use super::row_maker::RowMaker;
use super::{Prepared, Purpose, output_mappings, prepare};
use crate::config::Job;
use crate::mapping::{self, Outcome};
use crate::model::{Chunk, Extent, Offset, Position, Result, Size, Start};
use crate::sink::{self, KnownKey, Sink};
use crate::source::{self, Assignment, Reader, Source};

/// A preview that follows a topic starts its own list of keys anew past this many.
const MAX_KEYS: usize = 200_000;

/// As JSON, this is a line of `preview --json`.
#[derive(Serialize)]
pub struct Previewed {
    pub topic: String,
    pub partition: String,
    pub offset: Offset,
    pub outcome: &'static str,
    /// A JSON object of the columns that the message fills.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<String>,
}

/// Calls `show` with each group of messages, until it returns false. With no `limit` it follows the topic.
pub fn preview(job: &Job, limit: Option<usize>, mut show: impl FnMut(Vec<Previewed>) -> Result<bool>) -> Result<()> {
    let mut sink = sink::open(job)?;
    if sink.table().is_none() {
        let mappings = output_mappings(job, &*sink)?;
        let columns = sink.result_columns(&mapping::available_inputs(&job.input.format), &mappings)?;
        sink.imagine_columns(columns);
    }
    let source = source::open(&job.input.origin, &sink.names().group)?;
    let mut reader = next_messages(job, &*sink, &*source, limit.is_none())?;
    let (mut left, mut keys, mut held) = (limit.unwrap_or(usize::MAX), HashMap::new(), None::<Chunk>);
    loop {
        let prepared = prepare(job, &*sink, Purpose::Preview)?;
        let mut maker = RowMaker::new(&prepared, true);
        let new_columns = loop {
            if held.is_none() && (left == 0 || reader.is_finished()) {
                return Ok(());
            }
            let room = Size { messages: left.min(1000), bytes: 1 << 20 };
            let Some(chunk) = held.take().map_or_else(|| reader.read(room), |chunk| Ok(Some(chunk)))? else { continue };
            let mut batch = Batch::new();
            let new_columns = maker.add(&mut vec![chunk.clone()], &mut batch)?;
            if !new_columns.is_empty() {
                held = Some(chunk);
                break new_columns;
            }
            mark_duplicates(&prepared, &*sink, &mut batch, &mut keys)?;
            left = left.saturating_sub(chunk.size.messages);
            let records = batch.records.iter().filter(|record| record.outcome != Outcome::NoMessage);
            if !show(records.map(|record| describe(&prepared, &mut maker, &batch, record)).collect::<Result<_>>()?)? {
                return Ok(());
            }
        };
        sink.imagine_columns(new_columns);
    }
}

fn next_messages(job: &Job, sink: &dyn Sink, source: &dyn Source, follows: bool) -> Result<Box<dyn Reader>> {
    let stored = if sink.is_set_up()? { sink.progress()? } else { Vec::new() };
    let extents = source.survey()?;
    let starts = source.locate(job.input.start_from.unwrap_or(Start::Earliest), &extents)?;
    let position = |(extent, start): (&Extent, Position)| {
        let progress = stored.iter().find(|it| it.partition == extent.partition && it.topic_id == extent.topic_id);
        // With no leader epoch, a truncated log is shown as it is now.
        Position { leader_epoch: None, ..progress.map_or(start, |it| it.position) }
    };
    let places: Vec<_> = extents.iter().zip(extents.iter().zip(starts).map(position)).collect();
    let assignments = places.iter().zip(source.losses(&places)?).map(|((extent, position), loss)| {
        Assignment::for_reading(extent, loss.map_or(*position, |loss| loss.resume), (!follows).then(|| extent.until()))
    });
    source.reader(assignments.collect(), 1)
}

/// `claimed` has the keys that earlier messages of this preview would have stored.
fn mark_duplicates(
    prepared: &Prepared,
    sink: &dyn Sink,
    batch: &mut Batch,
    claimed: &mut HashMap<Vec<u8>, Vec<i64>>,
) -> Result<()> {
    let Some(dedup) = &prepared.dedup else { return Ok(()) };
    let look_up = |keys: &[&[u8]]| {
        let mut known = if sink.is_set_up()? { sink.known_keys(keys)? } else { Vec::new() };
        known.extend(
            keys.iter()
                .filter_map(|key| Some(KnownKey { key: key.to_vec(), version: 0, times: claimed.get(*key)?.clone() })),
        );
        Ok(known)
    };
    let all = 0..batch.records.len();
    let changes = dedup.judge(prepared, batch, all, look_up)?;
    if claimed.len() > MAX_KEYS {
        claimed.clear();
    }
    claimed.extend(changes.into_iter().map(|change| (change.key, change.times)));
    Ok(())
}

fn describe(prepared: &Prepared, maker: &mut RowMaker<'_>, batch: &Batch, record: &Record) -> Result<Previewed> {
    let (plan, message) = (&prepared.plan, batch.message_of(record));
    let violations: Vec<String> = plan.violated(record.violations).map(|rule| rule.name.clone()).collect();
    let shown = record
        .is_row()
        .then(|| maker.oracle()?.render(batch.row_of(record), record.outcome != Outcome::Row))
        .transpose()?;
    let (outcome, reason) = match (&record.outcome, &shown) {
        (Outcome::Rejected(reason), _) => ("rejected", Some(reason.to_string())),
        (_, Some(Err(reason))) => ("rejected", Some(reason.clone())),
        _ if record.is_duplicate => ("duplicate", Some("its key was loaded within the window".into())),
        (Outcome::Row, _) => ("loaded", None),
        (Outcome::Deletion | Outcome::DeletingTombstone, _) => ("deleted", None),
        (Outcome::Filtered, _) => ("filtered", Some("the filter is not true".into())),
        (Outcome::Dropped, _) => ("dropped", Some("an expectation is not met".into())),
        (Outcome::Tombstone | Outcome::NoMessage, _) => ("tombstone", None),
    };
    let row = shown.and_then(|row| RawValue::from_string(row.ok()?).ok());
    let (topic, partition) = (message.partition.topic.clone(), message.partition.id.clone());
    Ok(Previewed { topic, partition, offset: message.offset(), outcome, row, reason, violations })
}
