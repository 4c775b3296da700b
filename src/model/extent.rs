//! What a partition holds now, and how much of it lies past a position.

use std::ops::Range;
use std::time::Duration;

use chrono::Utc;

use super::{Offset, Partition, Position};

#[derive(Clone, Debug)]
pub struct Extent {
    pub partition: Partition,
    pub cluster_id: String,
    /// Changes when the topic is deleted and created again.
    pub topic_id: String,
    pub contents: Contents,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Log(Log),
    Shard(Shard),
}

/// A partition whose offsets count its messages.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// It ends just past the last message that can be read.
    pub offsets: Range<i64>,
    /// From here on, the log is known to differ from the one that the job read.
    pub diverged_at: Option<i64>,
}

/// A partition whose ends show only on reading, and which can close and have children.
#[derive(Clone, Debug, Default)]
pub struct Shard {
    /// They may have expired.
    pub parents: Vec<Partition>,
    pub is_closed: bool,
    pub retention_hours: i32,
    /// When it was listed, in microseconds since 1970 by the source's clock.
    pub seen: i64,
    /// Where a reader has just found nothing more.
    pub tip: Option<Offset>,
}

impl Shard {
    /// Whether `position` is old enough for messages past it to be gone.
    pub fn may_have_trimmed(&self, position: Position) -> bool {
        !position.is_finished && position.read_to.is_some_and(|mark| mark.has_expired(self.retention_hours, self.seen))
    }
}

impl Extent {
    pub fn shard(&self) -> Option<&Shard> {
        match &self.contents {
            Contents::Shard(shard) => Some(shard),
            Contents::Log(_) => None,
        }
    }

    /// Empty for a shard.
    pub fn offsets(&self) -> Range<i64> {
        match &self.contents {
            Contents::Log(log) => log.offsets.clone(),
            Contents::Shard(_) => 0..0,
        }
    }

    /// Just past the last message, if that is known.
    pub fn end(&self) -> Option<Offset> {
        self.shard().map_or(Some(self.offsets().end.into()), |shard| shard.tip)
    }

    /// Where a reader stops that is to get all that is there now.
    pub fn until(&self) -> Offset {
        self.shard().map_or(self.offsets().end.into(), |_| Offset::MAX)
    }

    pub fn may_hold(&self, offset: Offset) -> bool {
        self.shard().is_some() || offset.as_i64().is_some_and(|offset| self.offsets().contains(&offset))
    }

    pub fn may_have_unread(&self, position: Position) -> bool {
        !position.is_finished && self.end().is_none_or(|end| position.offset < end)
    }

    /// The count of offsets past `position`. A shard has none.
    pub fn lag(&self, position: Position) -> Option<u64> {
        let offset = position.offset.as_i64().filter(|_| self.shard().is_none())?;
        Some((self.offsets().end - offset).max(0) as u64)
    }

    /// How far `position` is behind in time, if it tells.
    pub fn behind(&self, position: Position) -> Option<Duration> {
        self.shard()?;
        if !self.may_have_unread(position) {
            return Some(Duration::ZERO);
        }
        // Until a record is loaded, the watermark is kept well behind on purpose.
        let read_to = position.read_to.filter(|_| position.offset != Offset::ZERO)?;
        let micros = Utc::now().timestamp_micros().saturating_sub(read_to.time);
        Some(Duration::from_micros(micros.max(0) as u64))
    }
}
