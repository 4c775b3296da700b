//! Waits on events.

use std::thread;
use std::time::{Duration, Instant};

/// Only a fault should ever reach it, also on a busy machine.
pub(crate) const DEADLINE: Duration = Duration::from_secs(90);

pub(super) fn happens(mut has_happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !has_happened() {
        if started.elapsed() > DEADLINE {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

#[track_caller]
pub(crate) fn wait_until(what: &str, has_happened: impl FnMut() -> bool) {
    assert!(happens(has_happened), "gave up waiting until {what}");
}
