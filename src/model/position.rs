//! Where a job stands in its source.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partition {
    pub topic: String,
    /// Text, because not every source numbers its partitions.
    pub id: String,
}

/// Partition 10 comes after partition 9.
impl Ord for Partition {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.topic, self.id.len(), &self.id).cmp(&(&other.topic, other.id.len(), &other.id))
    }
}

impl PartialOrd for Partition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "topic {} partition {}", self.topic, self.id)
    }
}

/// The next offset to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub offset: i64,
    /// That of the message just before, by which the source can tell a truncated log.
    pub leader_epoch: Option<i32>,
}

impl Position {
    pub fn at(offset: i64) -> Self {
        Self { offset, leader_epoch: None }
    }
}

/// What a partition holds now.
#[derive(Clone, Debug)]
pub struct Extent {
    pub partition: Partition,
    pub cluster_id: String,
    /// Changes when the topic is deleted and created again.
    pub topic_id: String,
    pub earliest: i64,
    /// Just past the last message that can be read.
    pub end: i64,
    /// From here on, the log is known to differ from the one that the job read.
    pub diverged_at: Option<i64>,
}

/// A partition's row in the offset table.
#[derive(Clone, Debug)]
pub struct Progress {
    pub partition: Partition,
    pub cluster_id: String,
    pub topic_id: String,
    pub position: Position,
    /// The partition's end as last seen.
    pub latest: i64,
    /// The run of `load` that claimed it last.
    pub owner: String,
    pub owner_epoch: i64,
    pub batch_start: Option<DateTime<Utc>>,
    pub batch_end: Option<DateTime<Utc>>,
}

/// The right to move a partition's position, until somebody raises the epoch.
#[derive(Clone, Debug)]
pub struct Claim {
    pub partition: Partition,
    pub topic_id: String,
    pub owner_epoch: i64,
    pub position: Position,
}

impl Claim {
    /// For a reader whose messages will move no position.
    pub fn for_reading(extent: &Extent, position: Position) -> Self {
        Self { partition: extent.partition.clone(), topic_id: extent.topic_id.clone(), owner_epoch: 0, position }
    }
}

/// One partition's part in a commit.
#[derive(Clone, Debug)]
pub struct Advance {
    pub claim: Arc<Claim>,
    pub from: Position,
    pub to: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Earliest,
    Latest,
    /// What the consumer group has committed, else the earliest.
    Group,
    /// The first message of that time or later.
    Time(DateTime<Utc>),
}
