//! `preview`: the rows that the next messages would give. It changes nothing.

use crate::config::Job;
use crate::model::Result;
use crate::pipeline::{self, Previewed};

pub fn run(job: &Job, limit: usize) -> Result<Vec<Previewed>> {
    let mut gathered = Vec::new();
    pipeline::preview(job, Some(limit), |messages| {
        gathered.extend(messages);
        Ok(true)
    })?;
    Ok(gathered)
}

/// Shows messages as they come, until `show` returns false.
pub fn follow(job: &Job, mut show: impl FnMut(&[Previewed]) -> Result<bool>) -> Result<()> {
    pipeline::preview(job, None, |messages| Ok(messages.is_empty() || show(&messages)?))
}
