//! `load`: runs the pipeline until it is done or told to stop.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::config::Job;
use crate::model::{Error, ErrorKind, Result};
use crate::observe::{self, Snapshot, Status};
use crate::pipeline::{self, LoadOptions};

/// How long the batch in hand may take after a signal.
const GRACE: Duration = Duration::from_secs(8);
const TICK: Duration = Duration::from_millis(250);

/// Calls `on_tick` a few times a second. What was committed is given even if the load failed.
pub fn run(
    job: Job,
    options: LoadOptions,
    listen: Option<SocketAddr>,
    mut on_tick: impl FnMut(Snapshot),
) -> (Snapshot, Result<()>) {
    let (status, stop) = (Arc::new(Status::default()), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        if let Err(error) = signal_hook::flag::register(signal, stop.clone()) {
            return (status.snapshot(), Err(Error::new(ErrorKind::Other, format!("cannot handle signals: {error}"))));
        }
    }
    let job = Arc::new(job);
    if let Some(Err(error)) = listen.map(|address| observe::listen(address, job.clone(), status.clone(), stop.clone()))
    {
        return (status.snapshot(), Err(error));
    }
    let (report, outcome) = bounded(1);
    let shared = (status.clone(), stop.clone());
    thread::spawn(move || report.send(pipeline::load(&job, options, &shared.0, &shared.1)));
    let mut stopping_since = None;
    let outcome = loop {
        match outcome.recv_timeout(TICK) {
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Disconnected) => {
                break Err(Error::new(ErrorKind::Other, "the load ended abnormally"));
            }
            Err(RecvTimeoutError::Timeout) => on_tick(status.snapshot()),
        }
        if stop.load(Ordering::Relaxed) && stopping_since.get_or_insert_with(Instant::now).elapsed() > GRACE {
            tracing::warn!("a service does not answer, so the batch in hand is left for the next run");
            break Ok(());
        }
    };
    (status.snapshot(), outcome)
}
