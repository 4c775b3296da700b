//! The part of `check` that says where a job stands in each shard.

use serde::Serialize;

use crate::model::{Extent, Position, Result};
use crate::source::Source;

#[derive(Serialize)]
pub struct InShard {
    pub stream: String,
    pub shard: String,
    /// `open`, `closed`, or `finished` once it is loaded to its end.
    pub state: &'static str,
    pub parents: Vec<String>,
    /// Of the last record of which anything is loaded.
    pub sequence_number: Option<String>,
    /// The age of the first record that is not loaded; zero if there is none.
    pub seconds_behind: f64,
}

/// Reads a record or two of each shard, since nothing else tells how far behind it is.
pub(super) fn look(source: &dyn Source, places: &[(&Extent, Position)]) -> Result<Vec<InShard>> {
    let rows = places.iter().zip(source.upcoming(places)?).filter_map(|((extent, position), upcoming)| {
        let shard = extent.shard()?;
        let state = if shard.is_closed { "closed" } else { "open" };
        // A record that has only just come is unread all the same.
        let millis = upcoming.and_then(|it| it.time).map_or(0, |time| ((shard.seen - time) / 1000).max(1));
        Some(InShard {
            stream: extent.partition.topic.clone(),
            shard: extent.partition.id.clone(),
            state: if position.is_finished { "finished" } else { state },
            parents: shard.parents.iter().map(|parent| parent.id.clone()).collect(),
            sequence_number: (position.offset.index() > 0).then(|| position.offset.with_index(0).to_string()),
            seconds_behind: millis as f64 / 1000.0,
        })
    });
    Ok(rows.collect())
}
