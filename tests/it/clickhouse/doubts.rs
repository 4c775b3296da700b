//! A batch that may or may not be in the table is settled once, or the load stops and says why.

use nix::sys::signal::Signal;

use super::{ROWS_INSERT, job_after, job_with};
use crate::harness::{Database, Job, Mishap, Proxy, Service, Topic, ids};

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
