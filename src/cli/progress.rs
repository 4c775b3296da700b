//! A load's progress: a live line on a terminal, else a log line now and then.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};

use super::report::span;
use crate::observe::Snapshot;

const LOG_INTERVAL: Duration = Duration::from_secs(5);
const RATE_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn bar(is_wanted: bool) -> ProgressBar {
    if !is_wanted || !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} [{bar:20}] {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::new(1).with_style(style.progress_chars("=> "))
}

pub(super) struct Progress {
    bar: ProgressBar,
    started: Instant,
    /// When the rate was last taken, and the state then.
    mark: (Instant, Snapshot),
    rate: u64,
}

impl Progress {
    pub(super) fn new(bar: ProgressBar) -> Self {
        let started = Instant::now();
        Self { bar, started, mark: (started, Snapshot::default()), rate: 0 }
    }

    pub(super) fn update(&mut self, now: Snapshot) {
        let (Some(lag), (marked, before)) = (now.lag, self.mark) else { return };
        let is_due = marked.elapsed() >= if self.bar.is_hidden() { LOG_INTERVAL } else { RATE_INTERVAL };
        if is_due || before.lag.is_none() {
            self.rate = ((now.counts.read - before.counts.read) as f64 / marked.elapsed().as_secs_f64()) as u64;
        }
        if is_due {
            self.mark = (Instant::now(), now);
        }
        let (loaded, rejected) = (now.counts.loaded, now.counts.rejected);
        let in_time = now.behind.map(|behind| span(behind.as_secs_f64()));
        if !self.bar.is_hidden() {
            let [loaded, rejected, rate, behind] = [loaded, rejected, self.rate, lag].map(HumanCount);
            let behind = in_time.unwrap_or(behind.to_string());
            self.bar.set_length(now.counts.read + lag);
            self.bar.set_position(now.counts.read);
            self.bar.set_message(format!("{loaded} loaded, {rejected} rejected, {rate}/s, lag {behind}"));
        } else if is_due && now != before {
            tracing::info!(
                loaded,
                rejected,
                rate = self.rate,
                lag,
                "{loaded} loaded, {rejected} rejected, {} messages/s, lag {}",
                self.rate,
                in_time.unwrap_or(lag.to_string())
            );
        }
    }

    pub(super) fn finish(self) -> Duration {
        self.bar.finish_and_clear();
        self.started.elapsed()
    }
}
