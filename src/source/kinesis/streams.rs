//! Questions to Kinesis: the streams' shards, and what follows a position in one.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::client::{Client, runtime};
use super::fetcher::{Fetcher, Sequel};
use super::pace;
use super::producer::Putter;
use super::reader::ShardReader;
use super::sightings::Sightings;
use crate::config::Streams;
use crate::model::{Contents, Error, ErrorKind, Extent, Partition, Position, Result, Shard, Start, Watermark};
use crate::source::{Assignment, Loss, Membership, Reader, Sender, Source, Upcoming};

const PROBES_AT_ONCE: usize = 32;
/// The record that a position is in, and the next.
const PROBE_RECORDS: i32 = 2;

pub struct Kinesis {
    names: Vec<String>,
    client: Arc<Client>,
    sightings: Arc<Sightings>,
}

impl Kinesis {
    pub fn new(streams: &Streams) -> Result<Self> {
        let client = Arc::new(runtime()?.block_on(Client::connect(streams))?);
        Ok(Self { names: streams.names.clone(), client, sightings: Arc::default() })
    }

    async fn extents(&self, name: &str) -> Result<Vec<Extent>> {
        let (shards, stream) = (self.client.shards(name).await?, self.client.describe(name).await?);
        let partition = |id| Partition { topic: name.to_owned(), id };
        let extent = |listed: aws_sdk_kinesis::types::Shard| {
            let is_closed = listed.sequence_number_range.is_some_and(|it| it.ending_sequence_number.is_some());
            let parents = [listed.parent_shard_id, listed.adjacent_parent_shard_id];
            let parents: Vec<_> = parents.into_iter().flatten().map(partition).collect();
            let partition = partition(listed.shard_id);
            let tip = self.sightings.note_listing(&partition, &parents, is_closed);
            let (retention_hours, seen) = (stream.retention_hours, self.client.clock.now());
            let contents = Contents::Shard(Shard { parents, is_closed, retention_hours, seen, tip });
            Extent { partition, cluster_id: stream.arn.clone(), topic_id: stream.id(), contents }
        };
        Ok(shards.into_iter().map(extent).collect())
    }

    async fn first_after(&self, extent: &Extent, position: Position) -> Result<Option<Upcoming>> {
        let claim = Assignment::for_reading(extent, position, None).claim;
        let mut fetcher = Fetcher::new(self.client.clone(), claim, PROBE_RECORDS).await?;
        loop {
            pace::await_turn(&extent.partition).await;
            let page = fetcher.fetch().await?;
            for record in page.records {
                let time = Some(record.time);
                if let Some(entry) = record.into_entries(page.retention_hours).find(|it| it.offset >= position.offset) {
                    return Ok(Some(Upcoming { offset: entry.offset, time }));
                }
            }
            if page.sequel != Sequel::More {
                return Ok(None);
            }
        }
    }
}

fn has_expired(extent: &Extent, position: Position) -> bool {
    extent.shard().is_some_and(|shard| shard.may_have_trimmed(position))
}

fn probe_all<T>(probes: impl Iterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    runtime()?.block_on(stream::iter(probes).buffered(PROBES_AT_ONCE).try_collect())
}

impl Source for Kinesis {
    fn greet(&self) -> Result<String> {
        // Whether a stream exists is for the survey to say.
        match self.names.first().map(|name| runtime()?.block_on(self.client.describe(name))) {
            Some(Err(error)) if error.kind == ErrorKind::SourceDown => Err(error),
            _ => Ok(format!("Kinesis {}", self.client.place)),
        }
    }

    fn survey(&self) -> Result<Vec<Extent>> {
        let mut extents = probe_all(self.names.iter().map(|name| self.extents(name)))?.concat();
        extents.sort_by(|a, b| a.partition.cmp(&b.partition));
        Ok(extents)
    }

    /// A shard has no end to ask for, and an iterator does not last, so "latest" is stored as a time.
    fn locate(&self, start: Start, extents: &[Extent]) -> Result<Vec<Position>> {
        let now = self.client.clock.now();
        let time = match start {
            Start::Earliest | Start::Group => None,
            Start::Latest => Some(now),
            Start::Time(time) => Some(time.timestamp_micros().min(now)),
        };
        let position = |extent: &Extent| {
            let mark =
                time.zip(extent.shard()).map(|(time, it)| Watermark { time, retention_hours: it.retention_hours });
            let position = Position { read_to: mark, ..Position::FIRST };
            if has_expired(extent, position) { Position::FIRST } else { position }
        };
        Ok(extents.iter().map(position).collect())
    }

    fn losses(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Loss>>> {
        probe_all(places.iter().map(async |(extent, position)| {
            if !has_expired(extent, *position) {
                return Ok(None);
            }
            match self.first_after(extent, *position).await {
                Err(Error { kind: ErrorKind::DataLost, message, .. }) => {
                    // By number, so that a sink can tell how much of an unsettled batch is left.
                    let oldest = self.first_after(extent, Position::FIRST).await?;
                    Ok(Some(Loss {
                        what: message,
                        resume: oldest.map_or(Position::FIRST, |it| Position::at(it.offset)),
                    }))
                }
                outcome => outcome.map(|_| None),
            }
        }))
    }

    fn upcoming(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Upcoming>>> {
        probe_all(places.iter().map(async |(extent, position)| {
            let read_to = position.read_to.filter(|_| !has_expired(extent, *position));
            if position.is_finished {
                Ok(None)
            } else {
                self.first_after(extent, Position { read_to, ..*position }).await
            }
        }))
    }

    fn reader(&self, assignments: Vec<Assignment>, readers: usize) -> Result<Box<dyn Reader>> {
        Ok(Box::new(ShardReader::new(&self.client, &self.sightings, assignments, readers)?))
    }

    fn sender(&self, stream: &str) -> Result<Box<dyn Sender>> {
        runtime()?.block_on(self.client.describe(stream))?;
        Ok(Box::new(Putter::new(self.client.clone(), stream)?))
    }

    fn publish(&self, _: &[(Partition, i64)]) {}

    fn published(&self, extents: &[Extent]) -> Result<Vec<Option<i64>>> {
        Ok(vec![None; extents.len()])
    }

    fn join(&self, _: &str) -> Result<Box<dyn Membership>> {
        Err(Error::config("Kinesis has no consumer groups"))
    }
}
