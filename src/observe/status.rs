//! The counts and positions of a run, shared by its threads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::vitals::Vitals;
use crate::model::{Advance, Claim, Counts, Extent, Offset, Partition, Position, Progress};

#[derive(Default)]
pub struct Status {
    state: Mutex<State>,
    pub vitals: Vitals,
}

#[derive(Default)]
struct State {
    counts: Counts,
    batches: u64,
    committed: HashMap<Partition, Position>,
    extents: HashMap<Partition, Extent>,
    surveyed: Option<Instant>,
    has_begun: bool,
    /// Commits whose answer never came, each with one of its advances.
    doubts: Vec<(Advance, Counts)>,
}

impl State {
    fn places(&self) -> impl Iterator<Item = (&Extent, Position)> {
        self.committed.iter().filter_map(|(partition, at)| Some((self.extents.get(partition)?, *at)))
    }

    /// Under one epoch, only the doubtful commit itself can have moved the position to its end.
    fn settle(&mut self, partition: &Partition, position: Position, owner_epoch: i64) {
        let has_succeeded = |(Advance { claim, to, .. }, _): &mut (Advance, Counts)| {
            (&claim.partition, *to, claim.owner_epoch) == (partition, position, owner_epoch)
        };
        for (_, counts) in self.doubts.extract_if(.., has_succeeded) {
            self.counts += counts;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub counts: Counts,
    pub batches: u64,
    /// Offsets not yet loaded, as of the last look at the source; `None` before the load begins.
    pub lag: Option<u64>,
    /// Of the shard that is furthest behind. Shards add nothing to `lag`.
    pub behind: Option<Duration>,
}

impl Status {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts the doubtful commits that the stored positions show to have succeeded.
    pub fn note_stored(&self, stored: &[Progress]) {
        let mut state = self.state();
        for it in stored {
            state.settle(&it.partition, it.position, it.owner_epoch);
        }
    }

    pub fn note_claims(&self, claims: &[Claim]) {
        self.vitals.note_session();
        let mut state = self.state();
        // A commit that was still on its way has ended by now, as the claim waited for it.
        for claim in claims {
            state.settle(&claim.partition, claim.position, claim.owner_epoch - 1);
        }
        state.doubts.clear();
        state.committed = claims.iter().map(|claim| (claim.partition.clone(), claim.position)).collect();
        state.has_begun = true;
    }

    pub fn note_doubt<'a>(&self, mut advances: impl Iterator<Item = &'a Advance>, counts: Counts) {
        self.state().doubts.extend(advances.next().map(|advance| (advance.clone(), counts)));
    }

    pub fn note_ends(&self, extents: &[Extent]) {
        let mut state = self.state();
        state.surveyed = Some(Instant::now());
        state.extents = extents.iter().map(|extent| (extent.partition.clone(), extent.clone())).collect();
    }

    pub fn note_commit<'a>(&self, advances: impl Iterator<Item = &'a Advance>, counts: Counts) {
        let mut state = self.state();
        state.counts += counts;
        state.batches += 1;
        state.committed.extend(advances.map(|advance| (advance.claim.partition.clone(), advance.to)));
    }

    pub fn end_of(&self, partition: &Partition) -> Offset {
        self.state().extents.get(partition).and_then(Extent::end).unwrap_or(Offset::ZERO)
    }

    pub fn committed(&self) -> Vec<(Partition, Position)> {
        self.state().committed.clone().into_iter().collect()
    }

    pub(super) fn since_survey(&self) -> Option<Duration> {
        self.state().surveyed.map(|time| time.elapsed())
    }

    /// This loader's partitions, in order.
    pub(super) fn places(&self) -> Vec<(Extent, Position)> {
        let mut places: Vec<_> = self.state().places().map(|(extent, at)| (extent.clone(), at)).collect();
        places.sort_by(|a, b| a.0.partition.cmp(&b.0.partition));
        places
    }

    pub fn finished_shards(&self) -> usize {
        self.state().committed.values().filter(|position| position.is_finished).count()
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.state();
        let lag = state.has_begun.then(|| state.places().filter_map(|(extent, at)| extent.lag(at)).sum());
        let behind = state.places().filter_map(|(extent, at)| extent.behind(at)).max();
        Snapshot { counts: state.counts, batches: state.batches, lag, behind }
    }
}
