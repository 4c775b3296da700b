//! The counts and positions of a run, shared by its threads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::vitals::Vitals;
use crate::model::{Advance, Claim, Counts, Extent, Partition, Progress};

#[derive(Default)]
pub struct Status {
    state: Mutex<State>,
    pub vitals: Vitals,
}

#[derive(Default)]
struct State {
    counts: Counts,
    batches: u64,
    committed: HashMap<Partition, i64>,
    ends: HashMap<Partition, i64>,
    has_begun: bool,
    /// Commits whose answer never came, each with one of its advances.
    doubts: Vec<(Advance, Counts)>,
}

impl State {
    /// Under one epoch, only the doubtful commit itself can have moved the position to its end.
    fn settle(&mut self, partition: &Partition, offset: i64, owner_epoch: i64) {
        let has_succeeded = |(Advance { claim, to, .. }, _): &mut (Advance, Counts)| {
            (&claim.partition, to.offset, claim.owner_epoch) == (partition, offset, owner_epoch)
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
}

impl Status {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts the doubtful commits that the stored positions show to have succeeded.
    pub fn note_stored(&self, stored: &[Progress]) {
        let mut state = self.state();
        for it in stored {
            state.settle(&it.partition, it.position.offset, it.owner_epoch);
        }
    }

    pub fn note_claims(&self, claims: &[Claim]) {
        self.vitals.note_session();
        let mut state = self.state();
        // A commit that was still on its way has ended by now, as the claim waited for it.
        for claim in claims {
            state.settle(&claim.partition, claim.position.offset, claim.owner_epoch - 1);
        }
        state.doubts.clear();
        state.committed = claims.iter().map(|claim| (claim.partition.clone(), claim.position.offset)).collect();
        state.has_begun = true;
    }

    pub fn note_doubt<'a>(&self, mut advances: impl Iterator<Item = &'a Advance>, counts: Counts) {
        self.state().doubts.extend(advances.next().map(|advance| (advance.clone(), counts)));
    }

    pub fn note_ends(&self, extents: &[Extent]) {
        self.state().ends = extents.iter().map(|extent| (extent.partition.clone(), extent.end)).collect();
    }

    pub fn note_commit<'a>(&self, advances: impl Iterator<Item = &'a Advance>, counts: Counts) {
        let mut state = self.state();
        state.counts += counts;
        state.batches += 1;
        state.committed.extend(advances.map(|advance| (advance.claim.partition.clone(), advance.to.offset)));
    }

    pub fn end_of(&self, partition: &Partition) -> i64 {
        self.state().ends.get(partition).copied().unwrap_or(0)
    }

    pub fn committed(&self) -> Vec<(Partition, i64)> {
        self.state().committed.clone().into_iter().collect()
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.state();
        let lags = state
            .committed
            .iter()
            .map(|(partition, offset)| state.ends.get(partition).map_or(0, |end| (end - offset).max(0) as u64));
        Snapshot { counts: state.counts, batches: state.batches, lag: state.has_begun.then(|| lags.sum()) }
    }
}
