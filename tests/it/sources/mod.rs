//! What every source guarantees. Each test here runs on Kafka and on Kinesis.

/// Makes a test for each source from functions that are generic over it.
macro_rules! on_every_source {
    ($($name:ident),+ $(,)?) => {
        mod on_kafka {
            $(#[test] fn $name() { super::$name::<crate::harness::Topic>() })+
        }

        mod on_kinesis {
            $(#[test] fn $name() { super::$name::<crate::harness::Stream>() })+
        }
    };
}

mod commands;
mod delivery;
mod starts;

use crate::harness::{Feed, Job, Target};

const TARGETS: [Target; 2] = [Target::Postgres, Target::ClickHouse];

/// With no table yet.
fn job<F: Feed>(target: Target, partitions: i32) -> Job<F> {
    Job::of(target.database(), F::with_partitions(partitions))
}

/// Set up to fill `events (id)`.
fn job_of_ids<F: Feed>(target: Target, partitions: i32) -> Job<F> {
    let job = job(target, partitions);
    job.create_table("id bigint");
    job
}

/// `rest` is such as `input.start_from`.
fn key<F: Feed>(rest: &str) -> String {
    format!("{}.{rest}", F::SECTION)
}
