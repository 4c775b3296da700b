//! Where messages come from. A source keeps no progress: it reads from where it is told.

pub mod kafka;
pub mod kinesis;

use std::collections::HashSet;
use std::sync::Arc;

use crate::config::MessageOrigin;
use crate::model::{Chunk, Claim, Extent, Offset, Partition, Position, Result, Size, Start};

pub trait Source: Send + Sync {
    /// Reaches the source, and says what answered.
    fn greet(&self) -> Result<String>;
    /// Every partition of the job, in order.
    fn survey(&self) -> Result<Vec<Extent>>;
    /// The position that `start` means in each of `extents`.
    fn locate(&self, start: Start, extents: &[Extent]) -> Result<Vec<Position>>;
    /// For each place, what follows it and is no longer there.
    fn losses(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Loss>>>;
    /// For each place, the message that follows it, if there is one.
    fn upcoming(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Upcoming>>>;
    /// `readers` is how many will share the process's allowance for reading ahead.
    fn reader(&self, assignments: Vec<Assignment>, readers: usize) -> Result<Box<dyn Reader>>;
    /// It spreads messages over the topic's partitions.
    fn sender(&self, topic: &str) -> Result<Box<dyn Sender>>;
    /// Tells the source's own lag tools how far the job is. Nothing depends on it.
    fn publish(&self, offsets: &[(Partition, i64)]);
    /// What `publish`, or another consumer, told it last.
    fn published(&self, extents: &[Extent]) -> Result<Vec<Option<i64>>>;
    /// Joins the other copies of the job that `job_id` stands for.
    fn join(&self, job_id: &str) -> Result<Box<dyn Membership>>;
}

pub struct Loss {
    pub what: String,
    /// Where reading could go on.
    pub resume: Position,
}

pub struct Upcoming {
    /// No unread message has a lower one.
    pub offset: Offset,
    /// Microseconds since 1970, from a source that has to read the message to answer.
    pub time: Option<i64>,
}

/// A place among the copies of a job. It is advice only: the sink decides who may write.
pub trait Membership {
    fn share(&self) -> Result<Share>;
    /// Fails if the group has members that are not copies of this job.
    fn check_company(&self) -> Result<()>;
    fn publish(&self, offsets: &[(Partition, i64)]);
}

#[derive(Clone, Default)]
pub struct Share {
    /// Counts the changes.
    pub round: u64,
    /// `None` while the group is sharing them out.
    pub partitions: Option<HashSet<Partition>>,
}

pub struct Assignment {
    pub claim: Arc<Claim>,
    /// The offset at which to stop. A shard also stops where its present messages end.
    pub until: Option<Offset>,
}

impl Assignment {
    /// For a reader whose messages will move no stored position.
    pub fn for_reading(extent: &Extent, position: Position, until: Option<Offset>) -> Self {
        let (partition, topic_id) = (extent.partition.clone(), extent.topic_id.clone());
        Self { claim: Arc::new(Claim { partition, topic_id, owner_epoch: 0, position }), until }
    }
}

/// The runs of a partition follow each other without a gap, from its claim's position on.
pub trait Reader: Send {
    /// What has arrived, up to about `limit`. It waits only a moment, so that callers can stop.
    fn read(&mut self, limit: Size) -> Result<Option<Chunk>>;
    /// Every partition has reached its `until`.
    fn is_finished(&self) -> bool;
}

pub trait Sender {
    /// Queues a message, waiting for room. False once any message has failed.
    fn send(&mut self, value: &[u8], label: usize) -> bool;
    /// Waits until every message is delivered or has failed.
    fn settle(self: Box<Self>) -> Deliveries;
}

#[derive(Clone, Default)]
pub struct Deliveries {
    pub delivered: u64,
    /// The lowest label among the messages that the source did not take, and why it did not.
    pub first_failure: Option<(usize, String)>,
}

pub fn check_settings(origin: &MessageOrigin) -> Result<()> {
    match origin {
        MessageOrigin::Kafka(cluster) => kafka::check_settings(cluster),
        MessageOrigin::Kinesis(_) => Ok(()),
    }
}

pub fn open(origin: &MessageOrigin, group: &str) -> Result<Box<dyn Source>> {
    match origin {
        MessageOrigin::Kafka(cluster) => Ok(Box::new(kafka::Kafka::new(cluster, group)?)),
        MessageOrigin::Kinesis(streams) => Ok(Box::new(kinesis::Kinesis::new(streams)?)),
    }
}
