//! Copies of a job that share the partitions through a consumer group.

use nix::sys::signal::Signal;

use super::numbered::{Stream, job};
use crate::harness::{Database, Job, Running, ids, unique_name};

fn group_job(partitions: i32) -> Job {
    let mut job = job(partitions);
    job.set("kafka.input.assignment", "group");
    job
}

/// Waits until each of the copies owns `share` partitions.
#[track_caller]
fn wait_for_shares(job: &Job, copies: &mut [Running], share: u64) {
    let owned = |copy: &Running| format!("kafka_offset_summary WHERE owner LIKE '% pid {} %'", copy.pid());
    let shares: Vec<String> = copies.iter().map(owned).collect();
    for copy in copies {
        copy.wait_until("the partitions are shared out", || shares.iter().all(|it| job.db.count(it) == share));
    }
}

/// Stops the copies once the table has `count` rows, and gives how many each loaded.
#[track_caller]
fn stop_at(job: &Job, mut copies: Vec<Running>, count: u64) -> Vec<u64> {
    job.wait_for_rows(&mut copies[0], count);
    copies.into_iter().map(|copy| copy.stop(Signal::SIGTERM).succeeds().summary().loaded).collect()
}

#[test]
fn copies_join_and_leave_under_load_and_take_over_from_a_dead_one() {
    let job = group_job(6);
    let (stream, mut copies) = (Stream::start(&job.topic), Vec::new());
    let settle = |copies: &mut Vec<Running>| {
        let share = 6 / copies.len() as u64;
        wait_for_shares(&job, copies, share);
        stream.wait_for_progress(&job, &mut copies[0]);
    };
    for _ in 0..3 {
        copies.push(job.start(&["load"]));
        settle(&mut copies);
    }
    assert!(copies.remove(0).stop(Signal::SIGTERM).succeeds().summary().loaded > 0);
    settle(&mut copies);
    assert_eq!(copies.remove(0).stop(Signal::SIGKILL).code, None);
    settle(&mut copies);
    let count = stream.finish();
    assert!(job.end_with(copies.remove(0), count).summary().loaded > 0);
}

#[test]
fn copies_that_start_together_and_quit_at_eof_load_everything_once_between_them() {
    // One copy more than there are partitions.
    let job = group_job(2);
    job.topic.send(ids(0..3000));
    let copies = [(); 3].map(|()| job.start(&["load", "--quit-at-eof"]));
    assert_eq!(copies.map(|copy| copy.finish().succeeds().summary().loaded).iter().sum::<u64>(), 3000);
    job.assert_each_once(3000);
}

#[test]
fn added_partitions_are_shared_out_and_read_from_their_first_offset() {
    let mut job = group_job(2);
    job.set("kafka.input.start_from", "latest");
    let mut copies = vec![job.start(&["load"]), job.start(&["load"])];
    wait_for_shares(&job, &mut copies, 1);
    job.topic.grow_to(4);
    job.topic.send(ids(0..40));
    wait_for_shares(&job, &mut copies, 2);
    assert_eq!(stop_at(&job, copies, 40).iter().sum::<u64>(), 40);
    job.assert_each_once(40);
}

#[test]
fn start_from_counts_once_for_the_group_and_not_for_each_copy() {
    let mut job = group_job(2);
    job.topic.send(ids(100..110));
    let mut first = [job.set("kafka.input.start_from", "latest").start(&["load"])];
    wait_for_shares(&job, &mut first, 2);
    drop(first);
    job.topic.send(ids(0..10));
    stop_at(&job, vec![job.start(&["load"]), job.start(&["load"])], 10);
    job.assert_each_once(10);
}

#[test]
fn a_reset_by_one_copy_moves_every_partition_once() {
    let job = group_job(4);
    let mut copies = vec![job.running(), job.start(&["load", "--force-reset-earliest"])];
    wait_for_shares(&job, &mut copies, 2);
    job.wait_for_rows(&mut copies[0], 20);
    // The rebalance must not reset them again.
    let mut loaded = copies.remove(0).stop(Signal::SIGTERM).succeeds().summary().loaded;
    wait_for_shares(&job, &mut copies, 4);
    job.topic.send(ids(10..14));
    copies[0].wait_until("the new rows are in", || job.db.count("events WHERE id >= 10") == 4);
    loaded += stop_at(&job, copies, 24)[0];
    assert_eq!((loaded, job.db.count("events")), (24, 24));
    assert_eq!(job.db.count("(SELECT id FROM events GROUP BY id HAVING count(*) = 2) twice"), 10);
}

#[test]
fn a_job_for_another_table_is_refused_the_group() {
    let mut job = group_job(2);
    job.set("kafka.input.consumer_group", unique_name()).topic.send(ids(0..10));
    job.load();
    job.db.execute("CREATE TABLE second (id int)");
    job.set("kafka.output.output_table", "second").setup();
    job.try_load().exits(2).logs("into public.events").logs("consumer_group");
    assert_eq!(job.db.count("second"), 0);
}

#[test]
fn a_job_for_another_database_is_refused_the_group_and_the_first_goes_on() {
    let (mut job, other) = (group_job(2), Database::new());
    let load = job.set("kafka.input.consumer_group", unique_name()).running();
    other.execute("CREATE TABLE events (id int)");
    job.set("dgkafka.url", other.url()).setup();
    job.run(&["load"]).exits(2).logs("another job").logs("consumer_group");
    assert_eq!(other.count("events"), 0);
    job.topic.send(ids(10..20));
    assert_eq!(job.end_with(load, 20).summary().loaded, 20);
}
