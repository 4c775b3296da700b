//! `check --max-lag`: whether a job is too far behind, in messages or in time.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::{Error, ErrorKind, Extent, Position, Result, Start};
use crate::source::Source;

#[derive(Clone, Copy)]
pub enum LagLimit {
    /// Over all partitions.
    Messages(u64),
    /// The age of any unread message.
    Time(Duration),
}

impl FromStr for LagLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = text.parse().map(Self::Messages).or_else(|_| humantime::parse_duration(text).map(Self::Time));
        limit.map_err(|_| "give a count of messages, such as 10000, or a time, such as 5min")
    }
}

impl LagLimit {
    /// Says in words that the job is within the limit, or fails.
    pub(super) fn check(self, source: &dyn Source, places: &[(&Extent, Position)]) -> Result<String> {
        let too_far =
            |what| Err(Error::new(ErrorKind::Lagging, format!("{what}; see that `dgkafka load` runs and keeps up")));
        match self {
            Self::Messages(most) => match places.iter().map(|(extent, at)| extent.lag(*at)).sum::<Option<u64>>() {
                None => Err(Error::config("shards have no lag in messages; give --max-lag a time, such as 5min")),
                Some(lag) if lag > most => too_far(format!("{lag} messages are waiting, more than {most}")),
                Some(lag) => Ok(format!("{lag} messages are waiting, of {most} allowed")),
            },
            Self::Time(age) => {
                let since = TimeDelta::from_std(age).ok().and_then(|age| Utc::now().checked_sub_signed(age));
                let late = with_unread_before(since.unwrap_or_default().max(DateTime::UNIX_EPOCH), source, places)?;
                let age = humantime::format_duration(age);
                match late.as_slice() {
                    [] => Ok(format!("no unread message is older than {age}")),
                    [one] => too_far(format!("unread messages are older than {age} in {}", one.partition)),
                    [first, more @ ..] => too_far(format!(
                        "unread messages are older than {age} in {} and {} more",
                        first.partition,
                        more.len()
                    )),
                }
            }
        }
    }
}

fn with_unread_before<'a>(
    time: DateTime<Utc>,
    source: &dyn Source,
    places: &[(&'a Extent, Position)],
) -> Result<Vec<&'a Extent>> {
    let extents: Vec<Extent> = places.iter().map(|(extent, _)| (*extent).clone()).collect();
    let (upcoming, recent) = (source.upcoming(places)?, source.locate(Start::Time(time), &extents)?);
    let late = places.iter().zip(upcoming).zip(recent).filter_map(|(((extent, _), next), recent)| {
        let next = next?;
        next.time.map_or(next.offset < recent.offset, |sent| sent < time.timestamp_micros()).then_some(*extent)
    });
    Ok(late.collect())
}
