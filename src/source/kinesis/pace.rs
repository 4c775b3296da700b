//! Keeps the process under each shard's limits of five reads and 2 MiB a second.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::model::Partition;

/// A little over a fifth of a second, since calls do not arrive as evenly as they leave.
const LEAST_GAP: Duration = Duration::from_millis(210);
/// Leaves calls for the shard's other consumers.
pub(super) const IDLE_GAP: Duration = Duration::from_millis(500);
const BYTES_A_SECOND: f64 = (2 << 20) as f64;

/// When each shard may next be read. It outlasts a session, as the limits do.
fn turns() -> MutexGuard<'static, HashMap<Partition, Instant>> {
    static TURNS: LazyLock<Mutex<HashMap<Partition, Instant>>> = LazyLock::new(Mutex::default);
    TURNS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) async fn await_turn(shard: &Partition) {
    let turn = turns().get(shard).copied();
    if let Some(turn) = turn {
        sleep_until(turn).await;
    }
}

/// Called as a read leaves, with no bytes, and again with those of its reply.
pub(super) fn note_read(shard: &Partition, sent: Instant, bytes: usize) {
    let gap = Duration::from_secs_f64(bytes as f64 / BYTES_A_SECOND).max(LEAST_GAP);
    turns().insert(shard.clone(), sent + gap);
}
