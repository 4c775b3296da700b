//! What GetRecords does on AWS and not in the emulator.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{assert_loaded_once, job, job_of_ids};
use crate::harness::{Call, Finished, Reply, Target, ids};

fn counter() -> [Arc<AtomicUsize>; 2] {
    let count = Arc::<AtomicUsize>::default();
    [count.clone(), count]
}

fn empty_page(call: &Call, millis_behind: u64) -> Reply {
    let iterator = &call.request["ShardIterator"];
    Reply::of(json!({"Records": [], "NextShardIterator": iterator, "MillisBehindLatest": millis_behind}))
}

fn at_most(records: usize, mut call: Call) -> Reply {
    if call.action == "GetRecords" {
        call.request["Limit"] = json!(records);
    }
    call.forward()
}

#[test]
fn empty_pages_expired_iterators_throttling_and_outages_lose_and_repeat_nothing() {
    let mut job = job_of_ids();
    job.topic.send(ids(0..12));
    let [calls, counted] = counter();
    let _proxy =
        job.intercept(move |call| match (call.action == "GetRecords").then(|| calls.fetch_add(1, Relaxed) % 8) {
            Some(0 | 1) => empty_page(&call, 60_000),
            Some(2) => Reply::error(400, "ExpiredIteratorException"),
            Some(4) => Reply::error(400, "ProvisionedThroughputExceededException"),
            Some(6) => Reply::error(503, "ServiceUnavailable"),
            _ => at_most(3, call),
        });
    job.try_load().succeeds().never_shows("trying again");
    assert_loaded_once(&job, 12);
    assert!(counted.load(Relaxed) > 10);
}

#[test]
fn an_iterator_that_expires_on_an_idle_shard_resumes_after_the_last_record() {
    for loaded_before in [0, 2] {
        let mut job = job_of_ids();
        job.set("kinesis.input.start_from", "latest");
        let [phase, set_phase] = counter();
        let _proxy = job.intercept(move |call| match (call.action == "GetRecords").then(|| phase.load(Relaxed)) {
            Some(1 | 2) => (phase.fetch_max(2, Relaxed), empty_page(&call, 0)).1,
            Some(3) => (phase.store(0, Relaxed), Reply::error(400, "ExpiredIteratorException")).1,
            _ => call.forward(),
        });
        let mut load = job.start(&["load"]);
        load.wait_for_log("loading");
        job.topic.send(ids(0..loaded_before));
        load.wait_until("it is idle", || job.db.count("events") == loaded_before);
        set_phase.store(1, Relaxed);
        load.wait_until("it gets empty pages", || set_phase.load(Relaxed) == 2);
        job.topic.send(ids(loaded_before..5));
        set_phase.store(3, Relaxed);
        load.wait_until("it has read on", || job.db.count("events") >= 5);
        load.stop(Signal::SIGTERM).succeeds();
        assert_loaded_once(&job, 5);
    }
}

#[test]
fn a_shard_is_read_at_most_five_times_and_two_mebibytes_a_second() {
    for (records, padding) in [(15, 0), (5, 900_000)] {
        let mut job = job_of_ids();
        job.topic.send(ids(0..records).map(|message| message + &" ".repeat(padding)));
        let _proxy = job.intercept(|call| at_most(1, call));
        let started = Instant::now();
        job.load();
        let least = (records as f64 / 5.0).max((records as usize * padding) as f64 / f64::from(2 << 20));
        assert!(started.elapsed().as_secs_f64() >= least, "it was faster than the limits allow");
        assert_loaded_once(&job, records);
    }
}

#[test]
fn the_last_page_of_a_closed_shard_may_hold_records() {
    let mut job = job_of_ids();
    job.topic.send(ids(0..5));
    job.topic.split(0);
    let _proxy = job.intercept(|call| {
        let mut reply = call.forward();
        if !reply.records().is_empty() {
            reply.body["NextShardIterator"].take();
        }
        reply
    });
    job.load();
    assert_loaded_once(&job, 5);
    assert_eq!(job.check()["shards"][0]["state"], "finished");
}

#[test]
fn quit_at_eof_ends_on_a_shard_that_is_never_idle() {
    let mut job = job_of_ids();
    let [calls, _] = counter();
    let _proxy = job.intercept(move |call| {
        if call.action != "GetRecords" {
            return call.forward();
        }
        let (mut reply, now) = (empty_page(&call, 0), chrono::Utc::now().timestamp());
        let number = (calls.fetch_add(1, Relaxed) + 1).to_string();
        reply.body["Records"] = json!([{"SequenceNumber": number, "ApproximateArrivalTimestamp": now, "Data": ""}]);
        reply
    });
    assert!(job.load().tombstones > 1);
}

#[test]
fn sequence_numbers_of_129_digits_are_stored_and_resumed_from() {
    for target in [Target::Postgres, Target::ClickHouse] {
        let mut job = job(target);
        job.create_table("id bigint");
        let number = job.topic.send(ids(0..2).chain(["{".into()])).remove(2);
        let prefix = "9".repeat(129 - number.len());
        let longest = format!("{prefix}{number}");
        let _proxy = job.intercept(move |mut call| {
            if let Some(number) = call.request.get_mut("StartingSequenceNumber") {
                *number = json!(number.as_str().unwrap().strip_prefix(&prefix).unwrap());
            }
            let mut reply = call.forward();
            for record in reply.body.get_mut("Records").into_iter().flat_map(|it| it.as_array_mut().unwrap()) {
                record["SequenceNumber"] = json!(prefix.clone() + record["SequenceNumber"].as_str().unwrap());
            }
            reply
        });
        job.load();
        assert_eq!(job.check()["shards"][0]["sequence_number"], longest);
        assert_eq!(job.rejects("message_offset"), [longest]);
        job.topic.send(ids(2..4));
        assert_eq!(job.load().read, 2);
        assert_loaded_once(&job, 4);
    }
}

#[test]
fn check_shows_where_each_shard_is_and_the_age_of_its_first_unread_record() {
    let mut job = job_of_ids();
    let number = job.topic.send(ids(0..2)).remove(1);
    job.load();
    job.run(&["check"]).succeeds().prints(&format!("shardId-000000000000  open   0s      {number}"));
    job.topic.send(ids(2..3));
    let _proxy = job.intercept(|call| Reply { skew: chrono::TimeDelta::minutes(61), ..call.forward() });
    let shard = &job.check()["shards"][0];
    assert_eq!(shard["sequence_number"], number);
    assert_eq!(shard["seconds_behind"].as_f64().unwrap() as u64 / 3600, 1);
    job.run(&["check"]).succeeds().prints("Behind = 1h");
}

#[test]
fn produce_sends_again_just_the_records_that_were_refused() {
    let mut job = job_of_ids();
    let _proxy = job.intercept(|mut call| {
        if call.action != "PutRecords" {
            return call.forward();
        }
        let records = call.request["Records"].as_array_mut().unwrap();
        let refused = records.drain(..records.len() / 2).map(|_| json!({"ErrorCode": "InternalFailure"}));
        let mut results: Vec<_> = refused.collect();
        results.extend_from_slice(call.forward().records());
        Reply::of(json!({"Records": results}))
    });
    let lines = job.write("lines", ids(0..20).map(|line| line + "\n").collect::<String>());
    Finished::run(job.command(&["produce"]).arg(lines)).succeeds().prints("Sent 20 messages");
    job.load();
    assert_loaded_once(&job, 20);
    let lines = job.write("lines", format!("{{}}\n{}\n", "1".repeat(2 << 20)));
    job.set("kinesis.input.endpoint_url", crate::harness::service_variable("KINESIS_ENDPOINT"));
    Finished::run(job.command(&["produce"]).arg(lines)).exits(3).logs("line 2 was not sent").logs("1 other messages");
}
