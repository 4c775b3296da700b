//! The limits of a batch. Rows of one batch share a transaction id.

use nix::sys::signal::Signal;

use crate::harness::{Database, Job, Topic, ids};

fn batch_sizes(job: &Job) -> Vec<u64> {
    let sizes = job.db.rows("SELECT count(*) FROM events GROUP BY xmin::text ORDER BY min(id)");
    sizes.iter().map(|size| size.parse().unwrap()).collect()
}

#[test]
fn no_batch_has_more_than_max_row_rows() {
    let mut job = Job::of(Database::new(), Topic::new(3));
    job.set("kafka.commit.max_row", 7).create_table("id int");
    job.topic.send(ids(0..300));
    assert_eq!(job.load().loaded, 300);
    assert_eq!(batch_sizes(&job).into_iter().max(), Some(7));
}

#[test]
fn max_bytes_bounds_a_batch_and_a_larger_message_goes_alone() {
    let mut job = Job::with_table("id int");
    let padded = |id: u64| format!(r#"{{"id":{id},"pad":"{}"}}"#, "x".repeat(if id == 0 { 50_000 } else { 1000 }));
    job.set("kafka.commit.max_bytes", "5kB").topic.send((0..41).map(padded));
    assert_eq!(job.load().loaded, 41);
    let sizes = batch_sizes(&job);
    assert_eq!((sizes[0], sizes.iter().max()), (1, Some(&4)), "{sizes:?}");
}

#[test]
fn minimal_interval_gathers_until_the_batch_is_full_or_the_load_ends() {
    let mut job = Job::with_table("id int");
    job.set("kafka.commit.minimal_interval", 3600).set("kafka.commit.max_row", 5);
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    for message in ids(0..12) {
        job.topic.send([message]);
    }
    load.wait_until("two batches are in", || job.db.count("events") >= 10);
    assert_eq!(batch_sizes(&job), [5, 5]);
    load.stop(Signal::SIGTERM).succeeds();
    job.load();
    assert_eq!(job.db.count("events"), 12);
}

#[test]
fn a_lone_message_waits_for_no_other() {
    for interval in ["-1", "0.2"] {
        let mut job = Job::with_table("id int");
        let mut load = job.set("kafka.commit.minimal_interval", interval).start(&["load"]);
        for id in 0..3 {
            job.topic.send(ids(id..id + 1));
            load.wait_until("the message is loaded", || job.db.count("events") == id + 1);
        }
    }
}
