//! What surveys and readers learn of shards, and tell each other.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::model::{Offset, Partition};

/// A reader that has been silent for longer is stuck, and the shard may have grown.
const TIP_LASTS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Sightings(Mutex<HashMap<Partition, Sighting>>);

#[derive(Default)]
struct Sighting {
    parents: Vec<Partition>,
    is_closed: bool,
    tip: Option<(Offset, Instant)>,
}

impl Sightings {
    fn all(&self) -> MutexGuard<'_, HashMap<Partition, Sighting>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the shard's tip, if a reader has just been there.
    pub(super) fn note_listing(&self, shard: &Partition, parents: &[Partition], is_closed: bool) -> Option<Offset> {
        let mut all = self.all();
        let sighting = all.entry(shard.clone()).or_default();
        (sighting.parents, sighting.is_closed) = (parents.to_vec(), is_closed);
        sighting.tip.filter(|(_, seen)| !is_closed && seen.elapsed() < TIP_LASTS).map(|(tip, _)| tip)
    }

    /// The shard's parents, and whether it is closed.
    pub(super) fn listing(&self, shard: &Partition) -> (Vec<Partition>, bool) {
        self.all().get(shard).map(|it| (it.parents.clone(), it.is_closed)).unwrap_or_default()
    }

    pub(super) fn note_tip(&self, shard: &Partition, tip: Option<Offset>) {
        if let Some(sighting) = self.all().get_mut(shard) {
            sighting.tip = tip.map(|tip| (tip, Instant::now()));
        }
    }
}
