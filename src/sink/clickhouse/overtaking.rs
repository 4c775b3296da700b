//! Keeps writers from pushing each other's tokens out of the de-duplication window.
//!
//! A writer starts only one batch while a batch of another is open. So, however long that one's reply
//! takes, fewer than two inserts for each writer follow it, and the limit on their parts allows for that.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::model::{Error, Result};

#[derive(Default)]
pub(super) struct OpenBatches {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    tokens: HashSet<String>,
    /// Why one of them may stay open.
    failure: Option<Error>,
}

impl OpenBatches {
    /// Stores a batch once those are closed that the writer has `overtaken` with its last.
    pub(super) fn in_turn(
        &self,
        token: &str,
        overtaken: &mut HashSet<String>,
        store: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let lock = || self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let must_wait = |state: &mut State| state.failure.is_none() && !state.tokens.is_disjoint(overtaken);
        let mut state = self.changed.wait_while(lock(), must_wait).unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        }
        overtaken.clone_from(&state.tokens);
        state.tokens.insert(token.to_owned());
        drop(state);
        let outcome = store();
        let mut state = lock();
        state.tokens.remove(token);
        state.failure = state.failure.take().or(outcome.clone().err());
        self.changed.notify_all();
        outcome
    }
}
