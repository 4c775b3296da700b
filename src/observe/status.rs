//! The counts and positions of a run, shared by its threads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Advance, Claim, Counts, Extent, Partition};

#[derive(Default)]
pub struct Status(Mutex<State>);

#[derive(Default)]
struct State {
    counts: Counts,
    batches: u64,
    committed: HashMap<Partition, i64>,
    ends: HashMap<Partition, i64>,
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note_claims(&self, claims: &[Claim]) {
        self.state().committed = claims.iter().map(|claim| (claim.partition.clone(), claim.position.offset)).collect();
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
        Snapshot {
            counts: state.counts,
            batches: state.batches,
            lag: (!state.committed.is_empty()).then(|| lags.sum()),
        }
    }
}
