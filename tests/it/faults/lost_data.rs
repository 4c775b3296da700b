//! Messages that are gone before they were loaded. The load stops, names them, and skips only when told to.

use nix::sys::signal::Signal;

use super::numbered::job;
use crate::harness::{Job, Sender, Service, Topic, ids, wait_until};

impl Job {
    /// Gives the number of rows that it loaded.
    #[track_caller]
    pub(super) fn skip_lost(&self) -> u64 {
        self.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds().logs("lost: ").summary().loaded
    }
}

#[test]
fn skip_lost_moves_only_the_partitions_that_retention_passed_and_records_the_gap() {
    let job = job(3);
    job.topic.send(ids(0..30));
    job.load();
    job.topic.send(ids(30..90));
    // Partition 0 loses only what is loaded already.
    job.topic.delete_before(0, 10);
    job.topic.delete_before(1, 20);
    job.try_load().exits(5).logs("offsets 10 to 19").logs("load --skip-lost").never_shows("problems");
    assert_eq!(job.offsets(), ["10", "10", "10"]);
    assert_eq!(job.skip_lost(), 50);
    assert_eq!(job.db.row("SELECT min(id), count(*) FROM events WHERE id >= 30 AND id % 3 = 1"), "61|10");
    assert_eq!(job.rejects("partition_id, message_offset, payload, reason ~ 'offsets 10 to 19'"), ["1|10|NULL|t"]);
    assert_eq!(job.load().read, 0);
}

#[test]
fn retention_that_passes_a_running_load_stops_it() {
    for assignment in ["all", "group"] {
        let mut job = job(1);
        let load = job.set("kafka.input.assignment", assignment).running();
        load.signal(Signal::SIGSTOP);
        // A fetch that was under way may still bring the first of these.
        let padded = (10..20).map(|id| format!(r#"{{"id":{id},"padding":"{}"}}"#, "x".repeat(600_000)));
        job.topic.send(padded.chain(ids(20..30)));
        job.topic.delete_before(0, 20);
        let loaded = load.stop(Signal::SIGCONT).exits(5).logs("to 19 were deleted").summary().loaded;
        job.assert_each_once(loaded);
    }
}

#[test]
fn an_expired_transaction_marker_is_no_alarm() {
    for is_running in [false, true] {
        let job = job(1);
        let sender = Sender::begin(&job.topic);
        sender.send(ids(0..3));
        sender.commit();
        wait_until("the marker is written", || job.topic.bounds(0) == Some((0, 4)));
        if is_running {
            job.start(&["load"]).wait_until("it has passed the marker", || job.offsets() == ["4"]);
        } else {
            job.load();
        }
        job.topic.delete_before(0, 4);
        job.topic.send(ids(3..5));
        job.try_load().succeeds().never_shows("WARN");
        job.assert_each_once(5);
    }
}

#[test]
fn a_recreated_topic_stops_the_load_whether_it_is_shorter_or_longer() {
    for length in [10, 150] {
        let mut job = job(1);
        job.topic.send(ids(0..100));
        job.load();
        job.topic.recreate();
        job.topic.send(ids(100..100 + length));
        job.try_load().exits(5).logs("recreated").logs("offset 100").logs("load --skip-lost");
        job.assert_each_once(100);
        assert_eq!(job.skip_lost(), length);
        assert_eq!(job.rejects("message_offset, reason ~ 'recreated'"), ["100|t"]);
    }
}

#[test]
fn nothing_is_stored_of_a_topic_that_was_recreated_while_the_loader_was_frozen() {
    for assignment in ["all", "group"] {
        let mut job = job(2);
        let load = job.set("kafka.input.assignment", assignment).running();
        load.signal(Signal::SIGSTOP);
        job.topic.recreate();
        job.topic.send(ids(100..200));
        load.stop(Signal::SIGCONT).exits(5).logs("recreated");
        job.assert_each_once(10);
        assert_eq!(job.offsets(), ["5", "5"]);
    }
}

#[test]
fn a_deleted_topic_stops_the_load() {
    let job = job(1);
    let load = job.running();
    job.topic.delete();
    load.finish().exits(3).logs("does not exist");
    job.assert_each_once(10);
}

#[test]
fn a_topic_of_the_same_name_in_another_cluster_stops_the_load() {
    let (_kafka, brokers) = Service::kafka();
    let mut job = job(1);
    job.topic.send(ids(0..10));
    job.load();
    let namesake = Topic::create(&brokers, &job.topic.name, 1, &[]);
    namesake.send(ids(10..40));
    job.set("kafka.input.brokers", brokers.address);
    job.try_load().exits(5).logs("another cluster").logs("offset 10").logs("load --skip-lost");
    job.assert_each_once(10);
    assert_eq!(job.skip_lost(), 30);
}
