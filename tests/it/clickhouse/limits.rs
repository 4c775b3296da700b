//! The server's limits on parts and partitions, and the tables that spread rows further.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::{job_after, job_with};
use crate::harness::{Database, Job, Mishap, Sender, Service, Target, Topic, ids};

#[test]
fn each_of_the_two_writers_covers_all_its_partitions_with_one_insert() {
    let job = Target::ClickHouse.job(8);
    job.create_table("id Int32");
    job.db.execute("SYSTEM STOP MERGES events");
    job.topic.send(ids(0..4000));
    job.load();
    assert_eq!(job.db.row("SELECT count(), uniqExact(_part) FROM events"), "4000|2");
}

#[test]
fn too_many_parts_hold_the_load_up_and_lose_nothing() {
    let mut job = job_with("id Int32");
    job.db.execute("ALTER TABLE events MODIFY SETTING parts_to_throw_insert = 3");
    job.db.execute("SYSTEM STOP MERGES events");
    job.topic.send(ids(0..50));
    let mut load = job.set("kafka.commit.max_row", 10).start(&["load"]);
    load.wait_for_log("Too many parts");
    assert_eq!(job.db.count("events"), 30);
    job.db.execute("SYSTEM START MERGES events");
    job.db.execute("OPTIMIZE TABLE events FINAL");
    load.wait_until("the rest is in", || job.db.count("events") >= 50);
    assert_eq!(load.stop(Signal::SIGTERM).succeeds().summary().loaded_and_rejected(), (50, 0));
    job.assert_ids_in("events", 50);
}

#[test]
fn a_profile_that_cuts_answers_short_does_not_make_the_load_forget_its_offsets() {
    let (service, server) = Service::clickhouse();
    let job = Job::of(Database::in_clickhouse(server), Topic::new(8));
    job.create_table("id Int32");
    job.topic.send(ids(0..800));
    job.load();
    std::fs::write(service.path("profile.json"), r#"{"limit": "5"}"#).unwrap();
    job.topic.send(ids(800..810));
    job.load();
    job.assert_ids_in("events", 810);
}

fn a_year_of_days() -> impl Iterator<Item = String> {
    let first = chrono::NaiveDate::from_ymd_opt(2023, 1, 1).unwrap();
    first.iter_days().zip(0..365).map(|(day, id)| format!(r#"{{"id":{id},"day":"{day}"}}"#))
}

fn by_day(window: u32) -> String {
    format!(
        "CREATE TABLE events (id Int32, day Date) PARTITION BY day ORDER BY id SETTINGS non_replicated_deduplication_window = {window}"
    )
}

#[test]
fn a_batch_over_365_partitions_loads_once_if_the_window_holds_it() {
    let mut job = job_after(&[&by_day(10_000)]);
    job.setup();
    job.topic.send(a_year_of_days());
    job.leave_unsettled(Mishap::SwallowReply);
    job.load();
    job.assert_ids_in("events", 365);
}

#[test]
fn a_batch_over_more_partitions_than_the_window_holds_stops_the_load_and_names_the_setting() {
    let mut job = job_after(&[&by_day(200)]);
    job.setup();
    job.topic.send(a_year_of_days());
    job.try_load().exits(4).logs("max_partitions_per_insert_block").logs("max_row");
    assert_eq!(job.set("kafka.commit.max_row", 10).load().loaded_and_rejected(), (365, 0));
    job.assert_ids_in("events", 365);
}

#[test]
fn a_batch_that_reached_only_some_partitions_is_completed() {
    let mut job = job_after(&["CREATE TABLE events (id Int32) PARTITION BY id % 4 ORDER BY id WINDOW"]);
    job.setup();
    job.topic.send(ids(0..20));
    job.leave_unsettled(Mishap::SwallowReply);
    // A dropped part takes its token along, as if it had never been written.
    job.db.execute("ALTER TABLE events DROP PARTITION 2");
    assert_eq!(job.db.count("events"), 15);
    job.load();
    job.assert_ids_in("events", 20);
}

#[test]
fn views_that_aggregate_or_follow_a_null_table_count_a_repeated_batch_once() {
    let mut job = job_after(&[
        "CREATE TABLE events (id Int32) ENGINE Null",
        "CREATE TABLE kept (id Int32) ORDER BY id WINDOW",
        "CREATE MATERIALIZED VIEW keeping TO kept AS SELECT id FROM events",
        "CREATE MATERIALIZED VIEW counts ENGINE SummingMergeTree ORDER BY kind WINDOW
            AS SELECT id % 2 AS kind, count() AS n FROM kept GROUP BY kind",
    ]);
    job.setup();
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::SwallowReply);
    // Its sums are those of the first batch.
    job.topic.send(ids(10..20));
    job.load();
    job.assert_ids_in("kept", 20);
    assert_eq!(job.db.row("SELECT sum(n) FROM counts"), "20");
}

/// The cluster is in scripts/service/clickhouse.xml.
#[test]
fn a_distributed_table_takes_a_repeated_batch_once_and_rejects_what_its_shard_refuses() {
    let mut job = job_after(&[
        "CREATE TABLE shard (id Int32, CONSTRAINT whole CHECK id >= 0) ORDER BY id WINDOW",
        "CREATE TABLE events (id Int32) ENGINE Distributed(one_shard, currentDatabase(), shard, id)",
    ]);
    job.setup();
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::SwallowReply);
    job.topic.send(ids(10..20).chain([r#"{"id":-1}"#.into()]));
    job.load();
    job.assert_ids_in("shard", 20);
    assert_eq!(job.totals(["loaded", "rejected"]), [20, 1]);
}

#[test]
fn a_trickle_makes_about_one_insert_a_second() {
    let job = Target::ClickHouse.job(4);
    job.create_table("id Int32");
    job.db.execute("SYSTEM STOP MERGES events");
    let (mut load, sender) = (job.start(&["load"]), Sender::new(&job.topic, &[]));
    let (started, mut sent) = (Instant::now(), 0);
    load.wait_until("there are six parts", || {
        sender.send(ids(sent..sent + 4));
        sent += 4;
        job.db.row("SELECT uniqExact(_part) >= 6 FROM events") == "1"
    });
    // A slow machine only makes it later.
    assert!(started.elapsed() > Duration::from_secs(5));
}
