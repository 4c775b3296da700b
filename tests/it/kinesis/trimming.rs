//! Retention, which Kinesis applies without a word. The proxy moves the service's clock on.

use std::sync::{Arc, Mutex};

use chrono::{DateTime, TimeDelta, Utc};
use nix::sys::signal::Signal;
use serde_json::json;

use super::{assert_loaded_once, job, job_of_ids};
use crate::harness::{AwsProxy, Feed, Job, Mishap, Reply, Stream, Target, ids, shard_id};

/// What time has done to the stream. Its retention is 24 hours.
#[derive(Clone, Default)]
struct Age {
    hours: i64,
    /// Sequence numbers and shard ids.
    gone: Vec<String>,
}

fn ageing(job: &mut Job<Stream>) -> (AwsProxy, impl Fn(i64, &[String]) + use<>) {
    let age = Arc::new(Mutex::new(Age::default()));
    let shared = age.clone();
    let proxy = job.intercept(move |call| {
        let mut reply = call.forward();
        let Age { hours, gone } = shared.lock().unwrap().clone();
        for (list, name) in [("Records", "SequenceNumber"), ("Shards", "ShardId")] {
            let Some(items) = reply.body.get_mut(list).and_then(|it| it.as_array_mut()) else { continue };
            let was_empty = items.is_empty();
            items.retain(|item| !gone.iter().any(|it| item[name] == *it));
            for time in items.iter_mut().filter_map(|item| item.get_mut("ApproximateArrivalTimestamp")) {
                *time = json!(time.as_f64().unwrap() + hours as f64 * 3600.0);
            }
            if items.is_empty() && !was_empty {
                reply.body["MillisBehindLatest"] = json!(86_400_000);
            }
        }
        Reply { skew: TimeDelta::hours(hours), ..reply }
    });
    (proxy, move |hours, gone| *age.lock().unwrap() = Age { hours, gone: gone.to_vec() })
}

#[test]
fn records_trimmed_before_they_were_loaded_stop_the_load_until_that_is_accepted() {
    for target in [Target::Postgres, Target::ClickHouse] {
        let mut job = job(target);
        job.create_table("id bigint");
        let (_proxy, pass) = ageing(&mut job);
        let mut numbers = job.topic.send(ids(0..2));
        job.load();
        numbers.extend(job.topic.send(ids(2..6)));
        pass(25, &numbers[..4]);
        job.try_load().exits(5).logs(&shard_id(0)).logs("trimmed").logs("24 hours").logs("--skip-lost");
        job.run(&["check"]).exits(5).prints("trimmed");
        assert_eq!(job.db.count("events"), 2);
        job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
        assert_eq!(job.load().read, 0);
        assert_eq!(job.events("id"), ["0", "1", "4", "5"]);
        assert_eq!(job.db.count("events_rejects WHERE reason LIKE 'lost: %'"), 1);
    }
}

#[test]
fn what_trimming_leaves_of_an_unsettled_batch_that_did_arrive_is_not_loaded_twice() {
    let mut job = job(Target::ClickHouse);
    job.create_table("id bigint");
    let (_proxy, pass) = ageing(&mut job);
    let mut numbers = job.topic.send(ids(0..2));
    job.load();
    numbers.extend(job.topic.send(ids(2..10)));
    job.leave_unsettled(Mishap::SwallowReply);
    job.topic.send(ids(10..12));
    pass(25, &numbers[..5]);
    job.try_load().exits(5).logs("trimmed");
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_loaded_once(&job, 12);
}

#[test]
fn raising_the_retention_afterwards_does_not_hide_the_loss() {
    let mut job = job_of_ids();
    let (_proxy, pass) = ageing(&mut job);
    let numbers = job.topic.send(ids(0..2));
    job.load();
    pass(30, &numbers);
    job.topic.change("IncreaseStreamRetentionPeriod", json!({"RetentionPeriodHours": 168}));
    job.try_load().exits(5).logs("trimmed");
}

#[test]
fn a_long_stop_is_no_loss_while_the_last_record_is_still_there() {
    let mut job = job_of_ids();
    let (_proxy, pass) = ageing(&mut job);
    let numbers = job.topic.send(ids(0..2));
    job.load();
    job.topic.send(ids(2..4));
    pass(25, &numbers[..1]);
    job.load();
    assert_loaded_once(&job, 4);
}

#[test]
fn a_shard_that_was_only_idle_is_no_loss_though_its_last_record_is_gone() {
    let mut job = job_of_ids();
    let (_proxy, pass) = ageing(&mut job);
    let numbers = job.topic.send(ids(0..2));
    let mut load = job.start(&["load"]);
    load.wait_until("it is idle", || job.db.count("events") == 2);
    pass(20, &[]);
    let read_to = "SELECT extract(epoch FROM read_to)::bigint FROM kafka_offset_summary";
    let later = || DateTime::from_timestamp(job.db.row(read_to).parse().unwrap(), 0).unwrap() - Utc::now();
    load.wait_until("it has noted the time", || later().num_hours() >= 19);
    assert_eq!(load.stop(Signal::SIGKILL).code, None);
    pass(40, &numbers);
    assert_eq!(job.load().read, 0);
    pass(60, &numbers);
    job.topic.send(ids(2..4));
    job.load();
    assert_loaded_once(&job, 4);
}

#[test]
fn trimming_that_overtakes_a_running_load_stops_it() {
    let mut job = job_of_ids();
    let (_proxy, pass) = ageing(&mut job);
    let mut numbers = job.topic.send(ids(0..2));
    let mut load = job.start(&["load"]);
    load.wait_until("it has loaded", || job.db.count("events") == 2);
    load.signal(Signal::SIGSTOP);
    pass(25, &numbers);
    numbers.extend(job.topic.send(ids(2..6)));
    pass(25, &numbers[..4]);
    load.signal(Signal::SIGCONT);
    load.finish().exits(5).logs("trimmed").logs("--skip-lost");
    assert_eq!(job.db.count("events"), 2);
}

#[test]
fn a_shard_that_expired_before_its_end_was_loaded_stops_the_load() {
    let mut job = job_of_ids();
    let (_proxy, pass) = ageing(&mut job);
    job.topic.send(ids(0..2));
    job.load();
    job.topic.send(ids(2..4));
    job.topic.split(0);
    job.topic.send(ids(4..6));
    pass(25, &[shard_id(0)]);
    job.try_load().exits(5).logs(&format!("{}: the shard expired", shard_id(0)));
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_eq!(job.load().read, 0);
    assert_eq!(job.events("id"), ["0", "1", "4", "5"]);
}

#[test]
fn start_from_latest_works_on_a_stream_that_has_long_existed() {
    let mut job = job_of_ids();
    job.topic.send(ids(5..7));
    let _proxy = job.intercept(|call| {
        let mut reply = call.forward();
        if let Some(summary) = reply.body.get_mut("StreamDescriptionSummary") {
            summary["StreamCreationTimestamp"] = json!(1_500_000_000);
        }
        reply
    });
    assert_eq!(job.set("kinesis.input.start_from", "latest").load().read, 0);
    job.topic.send(ids(0..2));
    job.load();
    assert_loaded_once(&job, 2);
}

#[test]
fn nothing_is_stored_of_a_stream_that_was_recreated_while_the_loader_was_frozen() {
    let mut job = job_of_ids();
    job.topic.send(ids(0..2));
    let mut load = job.start(&["load"]);
    load.wait_until("it has loaded", || job.db.count("events") == 2);
    load.signal(Signal::SIGSTOP);
    // The second takes a second, by which the loader's last look at the stream is out of date.
    job.topic.make_anew();
    job.topic.make_anew();
    job.topic.send(ids(2..6));
    load.signal(Signal::SIGCONT);
    load.finish().exits(5).logs("the stream was recreated");
    assert_eq!(job.db.count("events"), 2);
}
