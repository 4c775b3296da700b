//! How long to wait for the server.
//!
//! A lost reply looks just like slow work. So the wait starts short, doubles whenever it runs out,
//! and follows how long writes really take.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::model::{Error, ErrorKind, Result};

const SHORTEST_SECONDS: u64 = 15;
const LONGEST_SECONDS: u64 = 3600;

/// For the whole process, because it must outlast the connections that it gives up on.
static SECONDS: AtomicU64 = AtomicU64::new(SHORTEST_SECONDS);

pub(super) fn current() -> Duration {
    Duration::from_secs(SECONDS.load(Ordering::Relaxed))
}

/// For one connection, which is driven only while its owner waits.
pub(super) fn runtime() -> Result<Runtime> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::new(ErrorKind::Other, format!("cannot start a connection: {error}")))
}

pub(super) fn wait_for<T>(runtime: &Runtime, work: impl Future<Output = T>) -> Result<T> {
    let wait = current();
    runtime.block_on(async { tokio::time::timeout(wait, work).await }).map_err(|_| {
        SECONDS.fetch_max((2 * wait.as_secs()).min(LONGEST_SECONDS), Ordering::Relaxed);
        Error::new(ErrorKind::Stale, format!("the database has not answered for {} seconds", wait.as_secs()))
    })
}

pub(super) fn note_write(took: Duration) {
    let seconds = (3 * took.as_secs()).max(current().as_secs() * 3 / 4);
    SECONDS.store(seconds.clamp(SHORTEST_SECONDS, LONGEST_SECONDS), Ordering::Relaxed);
}
