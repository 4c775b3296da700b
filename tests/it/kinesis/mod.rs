//! What only Kinesis has. `sources` has what it shares with Kafka.

mod access;
mod config;
mod example;
mod packing;
mod polling;
mod resharding;
mod trimming;

use crate::harness::{Job, Stream, Target};

/// On one shard, with no table yet.
fn job(target: Target) -> Job<Stream> {
    Job::of(target.database(), Stream::new(1))
}

/// On one shard, set up to fill `events (id)` in PostgreSQL.
fn job_of_ids() -> Job<Stream> {
    let job = job(Target::Postgres);
    job.create_table("id bigint");
    job
}

/// The ids below `count`, once each.
#[track_caller]
fn assert_loaded_once(job: &Job<Stream>, count: u64) {
    let found = job.db.row("SELECT count(*), count(DISTINCT id), max(id) + 1 FROM events");
    assert_eq!(found, format!("{count}|{count}|{count}"));
}
