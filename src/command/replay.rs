//! `replay`: tries the job's rejects again.

use crate::config::Job;
use crate::model::{Counts, Error, Result};
use crate::pipeline;

/// What became of the rejects, and how many name messages that the source no longer has.
pub fn run(job: &Job) -> Result<(Counts, u64)> {
    if !job.output.shaping.match_columns.is_empty() {
        return Err(Error::config(
            "an upsert job cannot replay its rejects, since an old message could overwrite a newer one; \
            run `dgkafka load --force-reset-timestamp TIME` with the message_time of the first reject",
        ));
    }
    pipeline::replay(job)
}
