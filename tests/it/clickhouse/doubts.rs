//! A batch that may or may not be in the table is settled once, or the load stops and says why.

use nix::sys::signal::Signal;

use super::{ROWS_INSERT, job_after, job_with};
use crate::harness::{Database, Job, Mishap, Proxy, Service, Target, Topic, ids};

/// Only the request that inserts rejects has these words.
const REJECTS_INSERT: &str = "message_key%2C";

#[test]
fn an_insert_that_arrives_nearly_a_window_late_is_dropped() {
    let mut job =
        job_after(&["CREATE TABLE events (id Int32) ORDER BY id SETTINGS non_replicated_deduplication_window = 100"]);
    job.setup();
    let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
    proxy.lay_trap(ROWS_INSERT, Mishap::Hold);
    job.topic.send(ids(0..10));
    let mut paused = job.start(&["load"]);
    paused.wait_until("its insert is held", || proxy.is_sprung());
    paused.signal(Signal::SIGSTOP);
    job.topic.send(ids(10..100));
    job.set("dgkafka.url", direct).set("kafka.commit.max_row", 1).load();
    proxy.release();
    paused.stop(Signal::SIGCONT).exits(6);
    job.assert_ids_in("events", 100);
    assert_eq!(job.totals(["loaded"]), [100]);
}

#[test]
fn a_reply_that_never_comes_is_given_up_on() {
    let mut job = job_with("id Int32");
    let proxy = Proxy::before_database(&mut job);
    proxy.lay_trap(ROWS_INSERT, Mishap::SwallowReply);
    job.topic.send(ids(0..10));
    assert_eq!(job.try_load().succeeds().logs("has not answered").summary().loaded, 10);
    job.assert_ids_in("events", 10);
}

#[test]
fn a_changed_mapping_stops_the_load_until_the_old_one_has_settled_the_batch() {
    let map = |job: &mut Job, note: &str| {
        job.unset("kafka.output.mappings").map("id", "jdata->>'id'").map("seen", "now()").map("note", note);
    };
    let mut job = job_after(&[
        "CREATE TABLE events (id Int32, seen DateTime64(6), note String) PARTITION BY toString(seen) ORDER BY id WINDOW",
    ]);
    map(&mut job, "'old'");
    job.setup();
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::SwallowReply);
    map(&mut job, "'new'");
    job.set("kafka.commit.max_row", 3).try_load().exits(2).logs("unsettled").logs("old config");
    map(&mut job, "'old'");
    job.load();
    map(&mut job, "'new'");
    job.topic.send(ids(10..15));
    job.load();
    job.assert_ids_in("events", 15);
    assert_eq!((job.db.count("events WHERE note = 'old'"), job.totals(["loaded"])), (10, [15]));
}

#[test]
fn a_view_that_fails_stops_the_load_by_name_and_has_each_row_once_when_it_is_mended() {
    let job = job_after(&[
        "CREATE TABLE events (id Int32, address String) ORDER BY id WINDOW",
        "CREATE TABLE visitors (id Int32, ip IPv4) ORDER BY id WINDOW",
        "CREATE TABLE copies (id Int32) ORDER BY id WINDOW",
        "CREATE MATERIALIZED VIEW copying TO copies AS SELECT id FROM events",
        "CREATE MATERIALIZED VIEW parsing TO visitors AS SELECT id, toIPv4(address) AS ip FROM events",
    ]);
    job.setup();
    job.topic.send(
        ["192.0.2.1", "n/a", "192.0.2.3"].iter().zip(0..).map(|(it, id)| format!(r#"{{"id":{id},"address":"{it}"}}"#)),
    );
    for _ in 0..2 {
        job.try_load().exits(4).logs("parsing");
        assert_eq!(job.db.row("SELECT count() - uniqExact(id) FROM events"), "0");
    }
    job.db.execute("ALTER TABLE parsing MODIFY QUERY SELECT id, toIPv4OrDefault(address) AS ip FROM events");
    job.topic.send(ids(3..5));
    job.load();
    ["events", "visitors", "copies"].into_iter().for_each(|table| job.assert_ids_in(table, 5));
    assert_eq!(job.totals(["loaded", "rejected"]), [5, 0]);
}

#[test]
fn an_unsettled_batch_whose_messages_are_gone_stops_the_load() {
    let mut job = job_with("id Int32");
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::Hold);
    job.topic.delete_before(0, 4);
    job.try_load().exits(5).logs("--skip-lost");
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_eq!(job.db.row("SELECT count(), min(id) FROM events"), "6|4");
}

#[test]
fn what_retention_leaves_of_an_unsettled_batch_that_did_arrive_is_not_loaded_twice() {
    let mut job = job_with("id Int32");
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::SwallowReply);
    job.topic.delete_before(0, 4);
    job.topic.send(ids(10..12));
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    job.assert_ids_in("events", 12);
}

#[test]
fn neither_a_reset_nor_a_new_topic_inherits_the_token_of_an_unsettled_batch() {
    for flag in ["--force-reset-earliest", "--skip-lost"] {
        let mut job = job_with("id Int32");
        job.topic.send(ids(0..5));
        job.leave_unsettled(Mishap::SwallowReply);
        if flag == "--skip-lost" {
            job.topic.recreate();
            job.topic.send(ids(0..5));
        } else {
            job.db.execute("DELETE FROM events WHERE true");
        }
        let before = job.db.count("events");
        job.run(&["load", "--quit-at-eof", flag]).succeeds();
        assert_eq!(job.db.count("events"), before + 5, "{flag}");
    }
}

#[test]
fn a_batch_is_settled_once_across_a_restart_of_the_server() {
    let (service, server) = Service::clickhouse();
    let mut job = Job::of(Database::in_clickhouse(server), Topic::new(2));
    job.create_table("id Int32");
    job.topic.send(ids(0..10));
    job.leave_unsettled(Mishap::SwallowReply);
    service.crash();
    service.start();
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    service.stop();
    job.topic.send(ids(10..20));
    load.wait_for_log("WARN");
    service.start();
    load.wait_until("the rows are in", || job.db.count("events") >= 20);
    load.stop(Signal::SIGTERM).succeeds();
    job.assert_ids_in("events", 20);
}

#[test]
fn a_reject_of_an_unsettled_batch_is_not_lost_to_a_table_that_now_takes_it() {
    let widen = ["MODIFY COLUMN id Int32", "MODIFY COLUMN id Int8"];
    let loosen = ["DROP CONSTRAINT small", "ADD CONSTRAINT small CHECK id < 100"];
    for (columns, [change, undo]) in [("id Int8", widen), ("id Int32, CONSTRAINT small CHECK id < 100", loosen)] {
        let mut job = job_with(columns);
        job.topic.send(ids(0..3).chain(ids(500..501)));
        job.leave_unsettled_at(REJECTS_INSERT, Mishap::Hold);
        job.db.execute(&format!("ALTER TABLE events {change}"));
        job.try_load().exits(4).logs("had 1 reject(s)").logs("Undo the change");
        job.db.execute(&format!("ALTER TABLE events {undo}"));
        job.load();
        job.db.execute(&format!("ALTER TABLE events {change}"));
        job.run(&["replay"]).succeeds();
        assert_eq!(job.events("id"), ["0", "1", "2", "500"]);
    }
}

#[test]
fn a_reject_of_an_unsettled_replay_is_not_lost_to_a_table_that_now_takes_it() {
    let mut job = job_with("id Int8");
    job.topic.send(ids(500..501).chain(ids(50_000..50_001)));
    job.load();
    let widen = |job: &Job, ty: &str| job.db.execute(&format!("ALTER TABLE events MODIFY COLUMN id {ty}"));
    widen(&job, "Int16");
    let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
    proxy.lay_trap(REJECTS_INSERT, Mishap::Hold);
    job.start(&["replay"]).wait_until("its rows are in", || proxy.is_sprung());
    widen(&job, "Int32");
    job.set("dgkafka.url", direct).run(&["replay"]).exits(4).logs("had 1 reject(s)");
    for ty in ["Int16", "Int32"] {
        widen(&job, ty);
        job.run(&["replay"]).succeeds();
    }
    assert_eq!(job.events("id"), ["500", "50000"]);
}

#[test]
fn a_reject_that_only_a_repeat_had_is_not_lost_to_a_table_that_now_takes_it() {
    let mut job = job_with("id Int32");
    job.topic.send(ids(0..3).chain(ids(500..501)));
    job.leave_unsettled(Mishap::Hold);
    job.db.execute("ALTER TABLE events MODIFY COLUMN id Int8");
    job.leave_unsettled_at(REJECTS_INSERT, Mishap::Hold);
    job.db.execute("ALTER TABLE events MODIFY COLUMN id Int32");
    job.try_load().exits(4).logs("had 1 reject(s)");
    assert_eq!(job.events("id"), ["0", "1", "2"]);
}

#[test]
fn two_writers_batches_that_are_unsettled_together_are_each_settled_once() {
    for mishap in [Mishap::Hold, Mishap::SwallowReply] {
        let mut job = Target::ClickHouse.job(2);
        job.create_table("id Int32");
        job.topic.send(ids(0..20));
        let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
        [mishap, Mishap::SwallowReply].into_iter().rev().for_each(|mishap| proxy.lay_trap(ROWS_INSERT, mishap));
        let arriving = if mishap == Mishap::Hold { 10 } else { 20 };
        job.start(&["load"]).wait_until("both are struck", || proxy.is_sprung() && job.db.count("events") == arriving);
        assert_eq!(job.set("dgkafka.url", direct).try_load().succeeds().stderr.matches("settling").count(), 2);
        job.assert_ids_in("events", 20);
    }
}

#[test]
fn one_writer_does_not_push_the_others_token_out_of_the_window() {
    let mut job = Target::ClickHouse.job(2);
    job.db.execute(
        "CREATE TABLE events (id Int32) PARTITION BY id % 40 ORDER BY id SETTINGS non_replicated_deduplication_window = 100",
    );
    job.set("kafka.commit.max_row", 20).setup();
    let proxy = Proxy::before_database(&mut job);
    proxy.lay_trap(ROWS_INSERT, Mishap::SwallowReply);
    job.topic.send(ids(0..800));
    job.try_load().succeeds().logs("has not answered");
    job.assert_ids_in("events", 800);
}

#[test]
fn a_reset_that_is_cut_short_leaves_no_reject_to_be_replayed_twice() {
    let mut job = job_with("id Int8");
    job.topic.send(ids(500..501));
    job.load();
    job.db.execute("ALTER TABLE events MODIFY COLUMN id Int32");
    let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
    proxy.lay_trap("last_gap", Mishap::Hold);
    job.start(&["load", "--force-reset-earliest"]).wait_until("it has moved the offsets", || proxy.is_sprung());
    assert_eq!(job.set("dgkafka.url", direct).load().loaded, 1);
    job.run(&["replay"]).succeeds();
    assert_eq!(job.events("id"), ["500"]);
}
