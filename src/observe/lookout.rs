//! Looks at the source while the load cannot, so that the lag goes on rising when the database is down.

use std::thread;
use std::time::Duration;

use super::Status;
use crate::config::Job;
use crate::source;

/// A session that is well looks more often than this.
const STALE: Duration = Duration::from_secs(6);

pub(super) fn run(job: &Job, status: &Status) {
    let mut source = None;
    loop {
        thread::sleep(STALE / 6);
        if status.since_survey().is_none_or(|age| age < STALE) {
            continue;
        }
        // It joins no group, but a broker's rules may know only the job's own.
        let group = job.input.consumer_group.as_deref().unwrap_or("dgkafka");
        source = source.or_else(|| source::open(&job.input.origin, group).ok());
        match source.as_ref().map(|source| source.survey()) {
            Some(Ok(extents)) => status.note_ends(&extents),
            _ => {
                source = None;
                thread::sleep(STALE);
            }
        }
    }
}
