//! `stats`: what a job has written and rejected. It asks the database alone, and changes nothing.

use crate::config::Job;
use crate::model::Result;
use crate::observe::Stats;

pub fn run(job: &Job, column: Option<&str>) -> Result<Stats> {
    Stats::gather(job, column)
}
