//! One shard's records, in order and once each, however often its iterator has to be renewed.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_kinesis::operation::get_records::GetRecordsOutput;
use aws_sdk_kinesis::primitives::DateTime;
use aws_sdk_kinesis::types::ShardIteratorType;
use tokio::time::{Instant, timeout};

use super::client::{Client, Description};
use super::failure::{Backoff, Cause, Failure, patiently};
use super::pace;
use super::records::Record;
use crate::model::{Claim, Error, ErrorKind, MICROS_PER_SECOND, Offset, Result, Watermark};

/// Arrival times are approximate, and need not rise.
const TIME_SLACK: i64 = 10 * MICROS_PER_SECOND;
/// Until a shard has given a record, its watermark decides what is skipped, so it keeps well behind.
const WIDE_SLACK: i64 = 15 * 60 * MICROS_PER_SECOND;
/// kinesalite never answers a search by time that finds nothing.
const EMULATOR_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Page {
    /// The first can be the one that the claim's position is in.
    pub records: Vec<Record>,
    pub sequel: Sequel,
    pub retention_hours: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    More,
    /// The shard had nothing more.
    CaughtUp(Watermark),
    /// It never will have.
    Closed,
}

pub(super) struct Fetcher {
    client: Arc<Client>,
    claim: Arc<Claim>,
    stream: Description,
    /// Records to a call.
    limit: i32,
    iterator: Option<String>,
    /// The number of the last record that was handed on.
    last: Option<Offset>,
    read_to: Option<Watermark>,
    /// Records may have been trimmed, unless this one, or one before it, comes first.
    awaited: Option<Offset>,
    /// The iterator was opened to await a record, and the watermark has not moved since.
    is_vouched: bool,
}

impl Fetcher {
    pub(super) async fn new(client: Arc<Client>, claim: Arc<Claim>, limit: i32) -> Result<Self> {
        let (stream, read_to) = (client.describe(&claim.partition.topic).await?, claim.position.read_to);
        Ok(Self { client, claim, stream, limit, iterator: None, last: None, read_to, awaited: None, is_vouched: false })
    }

    fn anchor(&self) -> Option<Offset> {
        self.last.or(Some(self.claim.position.offset.with_index(0)).filter(|number| *number != Offset::ZERO))
    }

    fn has_expired(&self) -> bool {
        self.read_to.is_some_and(|mark| mark.has_expired(self.stream.retention_hours, self.client.clock.now()))
    }

    fn is_in_doubt(&self) -> bool {
        !self.is_vouched && self.has_expired()
    }

    /// The caller has waited for the shard's turn. Only a loss gives `DataLost`, whose text does not name the shard.
    pub(super) async fn fetch(&mut self) -> Result<Page> {
        // An iterator skips what is trimmed without a word. A new one starts at the last record, if that is there.
        if self.is_in_doubt() {
            self.iterator = None;
        }
        let (reply, asked, is_renewed) = self.ask().await?;
        if self.is_in_doubt() {
            return Ok(Page {
                records: Vec::new(),
                sequel: Sequel::More,
                retention_hours: self.stream.retention_hours,
            });
        }
        // An iterator of AWS dies with its stream. One of an emulator goes on in the next of that name.
        if is_renewed || self.client.has_own_endpoint && !reply.records.is_empty() {
            self.confirm_stream().await?;
        }
        let is_at_tip = reply.records.is_empty() && reply.millis_behind_latest.unwrap_or(0) == 0;
        let mut records = reply.records.into_iter().map(Record::new).collect::<Result<Vec<_>>>()?;
        self.iterator = reply.next_shard_iterator;
        let is_closed = self.iterator.is_none();
        if (is_at_tip || is_closed || !records.is_empty())
            && let Some(awaited) = self.awaited.take()
            && records.first().is_none_or(|first| first.number > awaited)
        {
            return Err(self.loss());
        }
        records.drain(..records.iter().take_while(|record| self.is_behind_us(record)).count());
        let retention_hours = self.stream.retention_hours;
        if let Some(record) = records.last() {
            self.last = Some(record.number);
            self.move_watermark(record.time);
        }
        let slack = if self.anchor().is_some() { 0 } else { WIDE_SLACK };
        let sequel = match (is_closed, is_at_tip) {
            (true, _) => Sequel::Closed,
            (false, true) => Sequel::CaughtUp(self.move_watermark(asked - slack)),
            (false, false) => Sequel::More,
        };
        Ok(Page { records, sequel, retention_hours })
    }

    fn move_watermark(&mut self, time: i64) -> Watermark {
        self.is_vouched = false;
        let time = self.read_to.map_or(time, |mark| mark.time.max(time));
        *self.read_to.insert(Watermark { time, retention_hours: self.stream.retention_hours })
    }

    fn is_behind_us(&self, record: &Record) -> bool {
        match (self.last, self.anchor()) {
            (Some(last), _) => record.number <= last,
            (None, Some(first)) => record.number < first,
            (None, None) => self.claim.position.read_to.is_some_and(|start| record.time < start.time),
        }
    }

    fn loss(&self) -> Error {
        let read_to = self.read_to.map(|mark| mark.to_string()).unwrap_or_default();
        let hours = self.read_to.map_or(0, |mark| mark.retention_hours.min(self.stream.retention_hours));
        let what = format!(
            "it was last read up to {read_to}, and records are kept for {hours} hours, so any that came next were trimmed before they were loaded"
        );
        Error::new(ErrorKind::DataLost, what)
    }

    async fn confirm_stream(&mut self) -> Result<()> {
        let name = &self.claim.partition.topic;
        self.stream = self.client.describe(name).await?;
        match self.stream.id() == self.claim.topic_id {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Stale, format!("stream {name} has been created anew"))),
        }
    }

    /// A reply, the time just before it was asked for, and whether that took a new iterator.
    async fn ask(&mut self) -> Result<(GetRecordsOutput, i64, bool)> {
        let (mut backoff, mut was_renewed) = (Backoff::new(), false);
        loop {
            if self.iterator.is_none() {
                was_renewed = true;
                self.iterator = Some(self.open().await?);
            }
            let (shard, sent, asked) = (&self.claim.partition, Instant::now(), self.client.clock.now());
            pace::note_read(shard, sent, 0);
            let call = self.client.sdk.get_records().set_shard_iterator(self.iterator.clone()).limit(self.limit);
            let mut failure = match call.send().await {
                Ok(reply) => {
                    let sizes =
                        reply.records.iter().map(|it| it.data.as_ref().len() + it.partition_key().map_or(0, str::len));
                    pace::note_read(shard, sent, sizes.sum());
                    return Ok((reply, asked, was_renewed));
                }
                Err(error) => Failure::from(error),
            };
            if matches!(failure.cause, Cause::ExpiredIterator | Cause::InvalidArgument) {
                (self.iterator, failure.cause) = (None, Cause::Down);
                // One that was old is no sign of trouble, however long the call took.
                backoff = if was_renewed { backoff } else { Backoff::new() };
            }
            backoff.after(failure).await.map_err(|failure| failure.of(format_args!("read {shard}")))?;
        }
    }

    /// An iterator that starts no later than the next record. What comes before that is skipped on reading.
    async fn open(&mut self) -> Result<String> {
        let (shard, anchor) = (&self.claim.partition, self.anchor());
        self.awaited = anchor.filter(|_| self.has_expired());
        self.is_vouched = self.awaited.is_some();
        if anchor.is_none() && self.has_expired() {
            return Err(self.loss());
        }
        let oldest = self.client.sdk.get_shard_iterator().stream_name(&shard.topic).shard_id(&shard.id);
        let oldest = oldest.shard_iterator_type(ShardIteratorType::TrimHorizon);
        let since = self.read_to.map(|mark| mark.time - TIME_SLACK).filter(|time| *time > self.stream.created);
        let answer = match (anchor, since) {
            (Some(number), _) => {
                let call = oldest.clone().shard_iterator_type(ShardIteratorType::AtSequenceNumber);
                Some(patiently(|| call.clone().starting_sequence_number(number.to_string()).send()).await)
            }
            (None, Some(time)) => {
                let call = oldest.clone().shard_iterator_type(ShardIteratorType::AtTimestamp);
                let search = patiently(|| call.clone().timestamp(DateTime::from_millis(time / 1000)).send());
                if self.client.has_own_endpoint {
                    timeout(EMULATOR_WAIT, search).await.ok()
                } else {
                    Some(search.await)
                }
            }
            (None, None) => None,
        };
        // A number that has been trimmed can be refused as invalid.
        let answer = match answer.filter(|it| !matches!(it, Err(Failure { cause: Cause::InvalidArgument, .. }))) {
            Some(answer) => answer,
            None => patiently(|| oldest.clone().send()).await,
        };
        let iterator = answer.map_err(|failure| failure.of(format_args!("read {shard}")))?.shard_iterator;
        iterator.ok_or_else(|| Error::new(ErrorKind::SourceDown, format!("Kinesis gave no iterator for {shard}")))
    }
}
