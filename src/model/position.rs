//! Where a job stands in its source.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{MICROS_PER_SECOND, Offset};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        match self.id.starts_with("shardId-") {
            true => write!(out, "stream {} shard {}", self.topic, self.id),
            false => write!(out, "topic {} partition {}", self.topic, self.id),
        }
    }
}

/// Where reading goes on. A sink stores all of it, and compares the offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The next to read. In a shard, zero stands for its first record from `read_to` on.
    pub offset: Offset,
    /// That of the message just before, by which the source can tell a truncated log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader_epoch: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_to: Option<Watermark>,
    /// The shard is closed, and nothing follows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_finished: bool,
}

impl Position {
    pub const FIRST: Self = Self { offset: Offset::ZERO, leader_epoch: None, read_to: None, is_finished: false };

    pub fn at(offset: impl Into<Offset>) -> Self {
        Self { offset: offset.into(), ..Self::FIRST }
    }
}

/// No unread message of a shard is older than this. It tells an idle shard from a trimmed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watermark {
    /// Microseconds since 1970.
    pub time: i64,
    /// The stream's at that time, since raising it later brings nothing back.
    pub retention_hours: i32,
}

impl Watermark {
    /// Whether unread messages can have been trimmed, by `now`, given today's retention.
    pub fn has_expired(self, retention_hours: i32, now: i64) -> bool {
        let kept = i64::from(self.retention_hours.min(retention_hours)) * 3600 * MICROS_PER_SECOND;
        self.time.saturating_add(kept) < now
    }
}

impl fmt::Display for Watermark {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        DateTime::from_timestamp_micros(self.time).unwrap_or_default().format("%FT%TZ").fmt(out)
    }
}

/// A partition's row in the offset table.
#[derive(Clone, Debug)]
pub struct Progress {
    pub partition: Partition,
    pub cluster_id: String,
    pub topic_id: String,
    pub position: Position,
    /// The partition's end as last seen.
    pub latest: Offset,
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
