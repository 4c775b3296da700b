//! Runs sessions one after another, until the load is done or cannot go on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::reconcile::Moves;
use super::session::Run;
use super::watch::Ending;
use crate::config::Job;
use crate::model::{ErrorKind, Result};
use crate::observe::Status;

/// How long `quit_at_eof` waits for a service that is down.
const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    pub quit_at_eof: bool,
    pub moves: Moves,
}

/// Returns once `stop` is set and the batches in hand are stored.
pub fn load(job: &Job, options: LoadOptions, status: &Status, stop: &AtomicBool) -> Result<()> {
    let mut run = Run::new(job, options, status, stop);
    let (mut pause, mut down_since, mut refused_at) = (FIRST_PAUSE, None, None);
    while !stop.load(Ordering::Relaxed) {
        let (started, batches) = (Instant::now(), status.snapshot().batches);
        let error = match run.session() {
            Err(error) if error.is_transient() => error,
            // A second look at the tables either adapts to a change, or names its remedy.
            Err(error) if error.kind == ErrorKind::Target && run.has_claimed() => {
                let batches = status.snapshot().batches;
                let last = refused_at.replace((Instant::now(), batches));
                if last.is_some_and(|(time, before)| time.elapsed() < PATIENCE || batches == before) {
                    return Err(error);
                }
                status.vitals.note_retry(&error);
                tracing::warn!("{error}; looking at the tables again");
                continue;
            }
            Ok(Ending::Rebalance) => continue,
            outcome => return outcome.map(drop),
        };
        status.vitals.note_retry(&error);
        if status.snapshot().batches > batches || !options.quit_at_eof && started.elapsed() > PATIENCE {
            (pause, down_since) = (FIRST_PAUSE, None);
        }
        if error.kind == ErrorKind::Stale {
            down_since = None;
            tracing::info!("{error}; going on from the stored offsets");
        } else if options.quit_at_eof && down_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE {
            return Err(error.context(format_args!("gave up after {} seconds", PATIENCE.as_secs())));
        } else {
            tracing::warn!("{error}; trying again in {}", humantime::format_duration(pause));
        }
        let paused = Instant::now();
        while paused.elapsed() < pause && !stop.load(Ordering::Relaxed) {
            thread::sleep(FIRST_PAUSE / 2);
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    Ok(())
}
