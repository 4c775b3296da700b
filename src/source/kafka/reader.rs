//! Reads some partitions through a consumer of its own, so that no two batch calls share one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::client::{Client, failure};
use super::cluster::{TIMEOUT, call_failed, offsets_in, partition_list};
use super::raw::{self, Batch, Queue};
use super::stall::StallWatch;
use crate::model::{Chunk, Claim, Error, ErrorKind, Messages, Position, Result, Run, Size};
use crate::source::{Assignment, Reader};

const WAIT: Duration = Duration::from_millis(200);

pub(super) struct KafkaReader {
    queue: Queue,
    client: Arc<Client>,
    cursors: HashMap<(String, i32), Cursor>,
    /// A guess at the next message's size, so that large ones are taken few at a time.
    typical_bytes: usize,
    stall: StallWatch,
}

struct Cursor {
    claim: Arc<Claim>,
    position: Position,
    until: i64,
}

impl Cursor {
    fn offset(&self) -> i64 {
        self.position.offset.as_i64().unwrap_or(i64::MAX)
    }

    fn run_to(&mut self, to: Position, messages: std::ops::Range<usize>) -> Run {
        Run { claim: self.claim.clone(), from: std::mem::replace(&mut self.position, to), to, messages }
    }
}

impl KafkaReader {
    pub(super) fn new(config: &ClientConfig, assignments: Vec<Assignment>) -> Result<Self> {
        let client = Arc::new(Client::new(config)?);
        let mut queue = Queue::new(client.clone());
        let cursors = assignments.into_iter().map(|Assignment { claim, until }| Cursor {
            position: claim.position,
            claim,
            until: until.and_then(|until| until.as_i64()).unwrap_or(i64::MAX),
        });
        let cursors: Vec<Cursor> = cursors.filter(|cursor| cursor.offset() < cursor.until).collect();
        let mut list =
            partition_list(cursors.iter().map(|cursor| (&cursor.claim.partition, Offset::Offset(cursor.offset()))))?;
        raw::set_leader_epochs(&mut list, cursors.iter().map(|cursor| cursor.position.leader_epoch));
        let keys: Vec<(String, i32)> =
            list.elements().iter().map(|it| (it.topic().to_owned(), it.partition())).collect();
        for (topic, partition) in &keys {
            queue
                .receive_from(topic, *partition)
                .ok_or_else(|| failure(None, format!("cannot open a queue for topic {topic}")))?;
        }
        client.assign(&list).map_err(call_failed("assign the partitions"))?;
        if cursors.iter().any(|cursor| cursor.position.leader_epoch.is_some()) {
            // Assigning does not always have the broker check the leader epochs; seeking does.
            let action = "go to the stored offsets";
            offsets_in(&client.seek_partitions(list, TIMEOUT).map_err(call_failed(action))?, action)?;
        }
        let cursors = keys.into_iter().zip(cursors).collect();
        Ok(Self { queue, client, cursors, typical_bytes: 1 << 16, stall: StallWatch::default() })
    }

    fn fill(&mut self, limit: Size) -> Batch {
        let mut batch = self.queue.empty_batch();
        let mut taken = Size::default();
        while !taken.reaches(limit) {
            let room = limit.minus(taken);
            let most = room.messages.min(room.bytes / self.typical_bytes + 1);
            let mut count = self.queue.consume(&mut batch, most, Duration::ZERO);
            if count == 0 && taken.messages == 0 {
                count = self.queue.consume(&mut batch, 1, WAIT);
            }
            if count == 0 {
                break;
            }
            let more = (taken.messages..batch.len()).fold(Size::default(), |sum, index| sum.plus(batch.size(index)));
            self.typical_bytes = more.bytes / count + 1;
            taken = taken.plus(more);
        }
        batch
    }

    /// The runs in the stretch of one partition that starts at `start`, and where it ends.
    fn take_stretch(&mut self, batch: &Batch, start: usize, runs: &mut Vec<Run>) -> Result<usize> {
        let origin = batch.origin(start);
        let key = (batch.topic(start), origin.1);
        let event = batch.event(start);
        let goes_on =
            |index: &usize| event.is_none() && batch.origin(*index) == origin && batch.event(*index).is_none();
        let end = start + 1 + (start + 1..batch.len()).take_while(goes_on).count();
        let Some(cursor) = self.cursors.get_mut(&key) else {
            return Ok(end);
        };
        let reached = match event {
            Some(Code::PartitionEOF) => batch.log_offset(start),
            Some(code) => return Err(interruption(code, batch.value(start), cursor)),
            None => {
                if batch.log_offset(start) < cursor.offset() {
                    return Err(Error::new(
                        ErrorKind::Stale,
                        format!("{} went back to offset {}", cursor.claim.partition, batch.log_offset(start)),
                    ));
                }
                let wanted = (start..end).rfind(|index| batch.log_offset(*index) < cursor.until);
                runs.extend(wanted.map(|last| cursor.run_to(batch.position_after(last), start..last + 1)));
                batch.log_offset(end - 1)
            }
        };
        // Transaction markers and compaction leave offsets that no message has. They are passed
        // too, so that the lag reaches zero and their expiry does not look like loss.
        let offset = reached.min(cursor.until);
        if offset > cursor.offset() {
            // Only the client has seen the marker, whose leader epoch would tell a truncated log.
            let known = raw::position(&self.client, &key.0, key.1);
            runs.push(
                cursor.run_to(if known.offset == offset.into() { known } else { Position::at(offset) }, end..end),
            );
        }
        if cursor.offset() >= cursor.until {
            self.cursors.remove(&key);
            let mut list = TopicPartitionList::new();
            list.add_partition(&key.0, key.1);
            self.client.pause(&list).map_err(call_failed("pause a partition"))?;
        }
        Ok(end)
    }
}

fn interruption(code: Code, text: Option<&[u8]>, cursor: &Cursor) -> Error {
    let text = String::from_utf8_lossy(text.unwrap_or_default());
    let message = format!("cannot read {} at offset {}: {text}", cursor.claim.partition, cursor.offset());
    match code {
        // Starting over compares the stored position with the log, and names what is gone.
        Code::AutoOffsetReset => {
            let end = text
                .split_once("broker end offset is ")
                .and_then(|(_, rest)| rest.split(' ').next()?.parse::<i64>().ok());
            // The broker gives -1 if it cannot tell where the logs part.
            let diverged = end.map(|end| if end < 0 { cursor.offset() } else { end.min(cursor.offset()) });
            let divergence = diverged.map(|offset| Box::new((cursor.claim.partition.clone(), offset)));
            Error { divergence, ..Error::new(ErrorKind::Stale, message) }
        }
        code => failure(Some(code), message),
    }
}

impl Reader for KafkaReader {
    fn read(&mut self, limit: Size) -> Result<Option<Chunk>> {
        let started = Instant::now();
        let batch = self.fill(limit);
        let is_look_due = self.stall.is_due_after(started.elapsed());
        // The client would carry its offsets over to a recreated topic. It logs the new id before
        // it fetches under it, so asking after each batch lets no such message through.
        for (topic, id) in self.client.serve_events()?.topic_ids {
            if self.cursors.values().any(|it| it.claim.partition.topic == topic && it.claim.topic_id != id) {
                return Err(Error::new(ErrorKind::Stale, format!("topic {topic} has another id")));
            }
        }
        let (mut runs, mut next) = (Vec::new(), 0);
        while next < batch.len() {
            next = self.take_stretch(&batch, next, &mut runs)?;
        }
        if is_look_due && !self.is_finished() {
            let positions = self.cursors.values().map(|it| (&it.claim.partition, it.offset()));
            self.stall.look(&self.client, &positions.collect())?;
        }
        let messages = runs.iter().flat_map(|run| run.messages.clone());
        let size = messages.fold(Size::default(), |sum, index| sum.plus(batch.size(index)));
        Ok((!runs.is_empty()).then(|| Chunk { messages: Arc::new(batch), runs, size }))
    }

    fn is_finished(&self) -> bool {
        self.cursors.is_empty()
    }
}
