//! Splits and merges: nothing is lost, and each key keeps its order.

use std::ops::Range;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{assert_loaded_once, job, job_of_ids};
use crate::harness::{Job, Stream, Target, ids, shard_id};

const KEYS: u64 = 10;

/// In PostgreSQL, `place` tells in which order the rows came.
fn ordered_job(target: Target) -> Job<Stream> {
    let mut job = job(target);
    let place = if target == Target::Postgres { ", place bigserial" } else { "" };
    job.set("kinesis.commit.max_row", 7).set("kinesis.commit.writers", 2);
    job.create_table(&format!("id bigint, _key text, _shard text{place}"));
    job
}

fn put(job: &Job<Stream>, range: Range<u64>) {
    job.topic.put(range.clone().map(|id| id % KEYS).zip(ids(range)));
}

#[track_caller]
fn assert_in_order(job: &Job<Stream>, count: u64) {
    assert_loaded_once(job, count);
    if job.db.target() == Target::Postgres {
        let steps = "(SELECT id - lag(id) OVER (PARTITION BY _key ORDER BY place) AS step FROM events) steps";
        assert_eq!(job.db.count(&format!("{steps} WHERE step <> {KEYS}")), 0, "a key is out of order");
    }
}

fn states(job: &Job<Stream>) -> Vec<String> {
    job.check()["shards"].as_array().unwrap().iter().map(|it| it["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_split_and_a_merge_between_runs_are_loaded_parents_first() {
    for target in [Target::Postgres, Target::ClickHouse] {
        let job = ordered_job(target);
        job.load();
        put(&job, 0..50);
        job.topic.split(0);
        put(&job, 50..100);
        job.topic.merge(1, 2);
        put(&job, 100..150);
        assert_eq!(states(&job), ["closed", "closed", "closed", "open"]);
        assert_eq!(job.load().loaded, 150);
        assert_in_order(&job, 150);
        assert_eq!(job.db.row("SELECT count(DISTINCT _shard) FROM events"), "4");
        assert_eq!(states(&job), ["finished", "finished", "finished", "open"]);
        assert_eq!(job.load().read, 0);
        job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds().prints("150 loaded");
    }
}

#[test]
fn a_running_load_follows_a_split_and_a_merge() {
    let job = ordered_job(Target::Postgres);
    let mut load = job.start(&["load"]);
    put(&job, 0..100);
    load.wait_until("it has begun", || job.db.count("events") > 0);
    job.topic.split(0);
    put(&job, 100..200);
    load.wait_until("it is in the children", || job.db.count("events") > 100);
    job.topic.merge(1, 2);
    put(&job, 200..300);
    load.wait_until("it is in the grandchild", || job.db.count("events") >= 300);
    load.stop(Signal::SIGTERM).succeeds();
    assert_in_order(&job, 300);
}

#[test]
fn kills_during_splits_and_merges_lose_repeat_and_reorder_nothing() {
    const STEP: u64 = 100;
    for target in [Target::Postgres, Target::ClickHouse] {
        let job = ordered_job(target);
        let (mut sent, mut kills_with_a_backlog) = (0, 0);
        for round in 0..4 {
            let mut load = job.start(&["load"]);
            load.wait_for_log("loading");
            put(&job, sent..sent + STEP);
            let first = round / 2 * 3;
            if round % 2 == 0 {
                job.topic.split(first)
            } else {
                job.topic.merge(first + 1, first + 2)
            }
            put(&job, sent + STEP..sent + 2 * STEP);
            // In the parents, at their very end, and in the children.
            for loaded in [sent + 1, sent + STEP, sent + STEP + 1] {
                load.wait_until("it is that far", || job.db.count("events") >= loaded);
                assert_eq!(load.stop(Signal::SIGKILL).code, None);
                kills_with_a_backlog += u64::from(job.db.count("events") < sent + 2 * STEP);
                load = job.start(&["load"]);
            }
            sent += 2 * STEP;
        }
        assert!(kills_with_a_backlog > 3, "hardly a kill came in mid-load");
        job.load();
        assert_in_order(&job, sent);
        assert_eq!(job.check()["totals"]["read"], sent);
    }
}

#[test]
fn a_parent_that_has_expired_does_not_hold_up_its_children() {
    for was_loaded in [false, true] {
        let mut job = job_of_ids();
        put(&job, 0..10);
        job.topic.split(0);
        if was_loaded {
            job.load();
        }
        put(&job, 10..30);
        let _proxy = job.intercept(|call| {
            let mut reply = call.forward();
            if call.action == "ListShards" {
                reply.body["Shards"].as_array_mut().unwrap().remove(0);
            }
            reply
        });
        assert_eq!(job.load().loaded, 20);
    }
}

#[test]
fn every_page_of_the_shard_list_is_read() {
    let mut job = Job::of(Target::Postgres.database(), Stream::new(5));
    job.create_table("id bigint, _shard text");
    job.topic.send(ids(0..100));
    let name = job.topic.name.clone();
    let _proxy = job.intercept(move |mut call| {
        let token = call.request["NextToken"].as_str().map(str::to_owned);
        // With both a token and a name, the emulator refuses as AWS does.
        if token.is_some() && call.request["StreamName"].is_null() {
            call.request = json!({"StreamName": name, "ExclusiveStartShardId": token});
        }
        let mut reply = call.forward();
        if let Some(shards) = reply.body.get_mut("Shards").and_then(|it| it.as_array_mut()).filter(|it| it.len() > 2) {
            shards.truncate(2);
            reply.body["NextToken"] = shards[1]["ShardId"].clone();
        }
        reply
    });
    job.load();
    assert_loaded_once(&job, 100);
    assert_eq!(job.db.row("SELECT max(_shard) FROM events"), shard_id(4));
}

#[test]
fn preview_shows_a_parent_before_its_children() {
    let job = job_of_ids();
    put(&job, 0..3);
    job.topic.split(0);
    put(&job, 3..6);
    let shown = job.run(&["preview", "--json"]).succeeds().stdout.clone();
    let is_of_parent: Vec<bool> = shown.lines().map(|line| line.contains(&shard_id(0))).collect();
    assert_eq!(is_of_parent, [true, true, true, false, false, false]);
}

#[test]
fn a_shard_of_a_deleted_stream_does_not_stand_for_its_namesake_in_the_next() {
    let mut job = job_of_ids();
    job.topic.split(0);
    job.topic.merge(1, 2);
    job.load();
    crate::harness::Feed::make_anew(&mut job.topic);
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    job.topic.split(0);
    put(&job, 0..20);
    assert_eq!(job.load().loaded, 20);
}
