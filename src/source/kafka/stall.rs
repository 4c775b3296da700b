//! Notices a consumer that has stopped fetching, as librdkafka's can after a broker's restart, with no error.

use std::collections::HashMap;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::Consumer;

use super::client::Client;
use super::cluster::partition_list;
use crate::model::{Error, ErrorKind, Partition, Result};

/// Of time spent waiting for messages, so that a slow database does not count.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);
const ANSWER_WAIT: Duration = Duration::from_secs(2);
const FRUITLESS_LOOKS: u32 = 2;

#[derive(Default)]
pub(super) struct StallWatch {
    waited: Duration,
    /// Partitions that were seen to have more, each with its position and its end at that time.
    owed: HashMap<Partition, (i64, i64)>,
    fruitless_looks: u32,
}

impl StallWatch {
    pub(super) fn is_due_after(&mut self, waited: Duration) -> bool {
        self.waited += waited;
        self.waited >= LOOK_INTERVAL
    }

    /// Under a backlog a partition can wait long for its turn, so progress in any that is owed counts.
    pub(super) fn look(&mut self, client: &Client, positions: &HashMap<&Partition, i64>) -> Result<()> {
        self.waited = Duration::ZERO;
        let has_moved =
            |(partition, (position, _)): (&Partition, &(i64, i64))| positions.get(partition) != Some(position);
        let is_fruitless = !self.owed.is_empty() && !self.owed.iter().any(has_moved);
        self.owed.retain(|partition, (position, end)| {
            *position = positions.get(partition).copied().unwrap_or(*end);
            position < end
        });
        if !is_fruitless {
            self.fruitless_looks = 0;
            if self.owed.is_empty() {
                self.owed = behind(client, positions);
            }
            return Ok(());
        }
        // The question queues behind a fetch, so a broker that is slow or down gives no answer.
        let Some((partition, (position, _))) =
            behind(client, positions).into_iter().find(|(partition, _)| self.owed.contains_key(partition))
        else {
            *self = Self::default();
            return Ok(());
        };
        self.fruitless_looks += 1;
        if self.fruitless_looks < FRUITLESS_LOOKS {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Stale, format!("reading {partition} has stalled at offset {position}")))
    }
}

/// The position and end of each partition that has more to read. Empty if the brokers do not answer.
fn behind(client: &Client, positions: &HashMap<&Partition, i64>) -> HashMap<Partition, (i64, i64)> {
    let question = partition_list(positions.keys().map(|partition| (*partition, Offset::End)));
    let Some(ends) = question.ok().and_then(|list| client.offsets_for_times(list, ANSWER_WAIT).ok()) else {
        return HashMap::new();
    };
    let with_end = positions.iter().zip(ends.elements()).filter_map(|((partition, position), answer)| {
        let end = answer.offset().to_raw().filter(|end| end > position)?;
        Some(((*partition).clone(), (*position, end)))
    });
    with_end.collect()
}
