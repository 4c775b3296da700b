//! Partitions that are empty, or not there at all, when a job starts at the end.

use super::numbered::job;
use crate::harness::ids;

#[test]
fn a_partition_added_to_a_running_load_is_read_from_its_first_offset() {
    let mut job = job(3);
    job.topic.send(ids(100..106));
    job.set("kafka.input.partition_num", 3).set("kafka.input.start_from", "latest");
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    job.topic.grow_to(5);
    job.topic.send(ids(0..50));
    assert_eq!(job.end_with(load, 50).summary().loaded, 50);
    assert_eq!(job.offsets(), ["12", "12", "12", "10", "10"]);
}

#[test]
fn a_partition_added_between_runs_is_read_from_its_first_offset() {
    let mut job = job(1);
    job.set("kafka.input.start_from", "latest").load();
    job.topic.grow_to(2);
    job.topic.send(ids(0..10));
    job.load();
    job.assert_each_once(10);
}

#[test]
fn the_end_of_an_empty_topic_is_stored_as_a_number_at_the_first_start() {
    let mut job = job(1);
    job.set("kafka.input.start_from", "latest").start(&["load"]).wait_for_log("loading");
    assert_eq!(job.offsets(), ["0"]);
    job.topic.send(ids(0..3));
    job.load();
    job.assert_each_once(3);
}
