//! Pools of transactional producers, one pool for each topic that is written.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::bridge::Registration;
use crate::config::Cluster;
use crate::model::{Error, ErrorKind, Result};
use crate::source::kafka::Producer;

/// An older producer may not know that its topic was recreated, or that its id has expired.
const KEPT_FOR: Duration = Duration::from_secs(10);

pub(super) struct Producers {
    /// The same after a restart, so that a new producer ends what its predecessor left open.
    id_prefix: String,
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    /// By transactional id. An id is in here only while it is in use or has a producer.
    slots: HashMap<String, Slot>,
    is_closed: bool,
}

enum Slot {
    Busy,
    /// With the time since which it is.
    Free(Producer, Instant),
}

impl Producers {
    pub(super) fn new(port: u16) -> Self {
        let id_prefix = format!("xdrive-{}-{port}", whoami::hostname().unwrap_or_default());
        Self { id_prefix, state: Mutex::default(), has_changed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for one of the job's producers, and commits all that `send_all` sends, or none of it.
    pub(super) fn transaction(
        &self,
        job: &Registration,
        cluster: &Cluster,
        send_all: impl FnOnce(&Producer) -> Result<()>,
    ) -> Result<()> {
        let (id, kept) = self.borrow(job)?;
        let producer = kept.map_or_else(|| Producer::transactional(cluster, &id), Ok);
        let outcome = producer.and_then(|producer| producer.transaction(send_all).map(|()| producer));
        let mut state = self.state();
        state.slots.remove(&id);
        self.has_changed.notify_all();
        state.slots.insert(id, Slot::Free(outcome?, Instant::now()));
        Ok(())
    }

    fn borrow(&self, job: &Registration) -> Result<(String, Option<Producer>)> {
        let ids: Vec<String> = (0..job.producers)
            .map(|slot| format!("{}-{}-{}-{slot}", self.id_prefix, job.mount, job.topics.join("-")))
            .collect();
        let mut state = self.state();
        while !state.is_closed {
            if let Some(id) = ids.iter().find(|id| !matches!(state.slots.get(*id), Some(Slot::Busy))) {
                let kept = match state.slots.insert(id.clone(), Slot::Busy) {
                    Some(Slot::Free(producer, since)) if since.elapsed() < KEPT_FOR => Some(producer),
                    _ => None,
                };
                return Ok((id.clone(), kept));
            }
            state = self.has_changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        Err(Error::new(ErrorKind::Source, "xdrive is stopping, so Kafka has none of the rows"))
    }

    /// Refuses new commits, and waits for those in hand.
    pub(super) fn close(&self, wait: Duration) {
        let mut state = self.state();
        state.is_closed = true;
        self.has_changed.notify_all();
        let is_busy = |state: &mut State| state.slots.values().any(|slot| matches!(slot, Slot::Busy));
        drop(self.has_changed.wait_timeout_while(state, wait, is_busy));
    }
}
