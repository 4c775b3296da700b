//! Where a job stands: resuming, taking over, resets, and a source or a table that changes.

use nix::sys::signal::Signal;

use crate::harness::{Job, Mishap, Proxy, Target, ids, unique_name};

on_each_target!(
    a_load_goes_on_where_the_last_one_ended,
    a_second_loader_takes_over_and_the_first_exits_as_fenced,
    each_forced_reset_loads_the_very_same_messages_again,
    a_recreated_topic_stops_the_load_and_is_then_loaded_even_if_it_has_the_same_messages,
    retention_stops_the_load_until_the_gap_is_accepted,
    skipping_a_gap_does_not_go_back_over_what_another_loader_has_stored_meanwhile,
    two_jobs_load_equal_messages_into_one_table,
    a_missing_table_stops_the_load_and_rejects_nothing,
    a_table_may_gain_and_widen_columns_under_a_load_but_not_lose_a_mapped_one,
);

fn job_with_ids(target: Target, partitions: i32, count: u64) -> Job {
    let job = target.job(partitions);
    job.create_table("id int");
    job.topic.send(ids(0..count));
    assert_eq!(job.load().loaded, count);
    job
}

fn rows_and_ids(job: &Job) -> String {
    job.db.row("SELECT count(*), count(DISTINCT id) FROM events")
}

fn a_load_goes_on_where_the_last_one_ended(target: Target) {
    let mut job = job_with_ids(target, 3, 30);
    assert_eq!(job.load().read, 0);
    job.topic.grow_to(4);
    job.topic.send(ids(30..50));
    assert_eq!(job.check()["lag"], 20);
    assert_eq!(job.load().loaded, 20);
    assert_eq!((rows_and_ids(&job), job.totals(["read", "loaded"])), ("50|50".into(), [50, 50]));
    assert_eq!(job.check()["lag"], 0);
}

fn a_second_loader_takes_over_and_the_first_exits_as_fenced(target: Target) {
    let job = job_with_ids(target, 2, 2);
    let mut first = job.start(&["load"]);
    first.wait_for_log("loading");
    job.load();
    job.topic.send(ids(2..6));
    assert_eq!(first.finish().exits(6).logs("fenced").summary().loaded, 0);
    job.load();
    assert_eq!(rows_and_ids(&job), "6|6");
}

fn each_forced_reset_loads_the_very_same_messages_again(target: Target) {
    let job = job_with_ids(target, 1, 5);
    for rows in ["10|5", "15|5"] {
        job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds().logs("repeat 5 messages");
        assert_eq!(rows_and_ids(&job), rows);
    }
    job.topic.send(ids(5..8));
    job.run(&["load", "--quit-at-eof", "--force-reset-latest"]).succeeds().logs("skip 3");
    assert_eq!((job.load().read, job.totals(["loaded"])), (0, [15]));
}

fn a_recreated_topic_stops_the_load_and_is_then_loaded_even_if_it_has_the_same_messages(target: Target) {
    let mut job = job_with_ids(target, 1, 5);
    job.topic.recreate();
    job.topic.send(ids(0..5));
    job.try_load().exits(5).logs("recreated");
    assert_eq!(rows_and_ids(&job), "5|5");
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_eq!(rows_and_ids(&job), "10|5");
}

fn retention_stops_the_load_until_the_gap_is_accepted(target: Target) {
    let job = job_with_ids(target, 1, 2);
    job.topic.send(ids(2..7));
    job.topic.delete_before(0, 5);
    job.try_load().exits(5).logs("offsets 2 to 4");
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_eq!(job.events("id"), ["0", "1", "5", "6"]);
    assert_eq!(job.rejects("message_offset, payload"), ["2|NULL"]);
}

fn skipping_a_gap_does_not_go_back_over_what_another_loader_has_stored_meanwhile(target: Target) {
    let mut job = job_with_ids(target, 1, 10);
    job.topic.send(ids(10..30));
    let [rows, claim] = match target {
        Target::Postgres => ["FROM STDIN", "owner_epoch + 1"],
        Target::ClickHouse => ["query_id=", "message_key%2C"],
    };
    let held = |job: &mut Job, words, arguments: &[&str]| {
        let proxy = Proxy::before_database(job);
        proxy.lay_trap(words, Mishap::Hold);
        let mut load = job.start(arguments);
        load.wait_until("it is held", || proxy.is_sprung());
        (proxy, load)
    };
    let (before_first, mut first) = held(&mut job, rows, &["load"]);
    job.topic.delete_before(0, 20);
    let (before_second, second) = held(&mut job, claim, &["load", "--quit-at-eof", "--skip-lost"]);
    before_first.release();
    let stored = "SELECT max(committed_offset::int) FROM kafka_offset_summary";
    first.wait_until("it has stored its batch", || job.db.row(stored) == "30");
    before_second.release();
    second.finish().succeeds();
    assert_eq!(rows_and_ids(&job), "30|30");
}

fn two_jobs_load_equal_messages_into_one_table(target: Target) {
    let mut job = job_with_ids(target, 1, 5);
    job.set("kafka.input.consumer_group", unique_name()).try_load().exits(2).logs("start_from");
    job.set("kafka.input.start_from", "earliest").load();
    assert_eq!((rows_and_ids(&job), job.totals(["loaded"])), ("10|5".into(), [5]));
}

fn a_missing_table_stops_the_load_and_rejects_nothing(target: Target) {
    let job = job_with_ids(target, 1, 2);
    let rename = |from, to| match target {
        Target::Postgres => job.db.execute(&format!("ALTER TABLE {from} RENAME TO {to}")),
        Target::ClickHouse => job.db.execute(&format!("RENAME TABLE {from} TO {to}")),
    };
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    rename("events", "aside");
    job.topic.send(ids(2..5));
    load.finish().exits(2).logs("events");
    rename("aside", "events");
    assert_eq!(job.load().loaded_and_rejected(), (3, 0));
    assert_eq!(rows_and_ids(&job), "5|5");
}

fn a_table_may_gain_and_widen_columns_under_a_load_but_not_lose_a_mapped_one(target: Target) {
    let mut job = target.job(1);
    job.set("kafka.output.match_by_name", true).map("place", "_offset").create_table("id int, place int");
    let mut load = job.start(&["load"]);
    let steps = [
        ("SELECT 1", r#"{"id":1}"#),
        ("ALTER TABLE events ADD COLUMN added int DEFAULT 5", r#"{"id":2,"added":7}"#),
        ("ALTER TABLE events ALTER COLUMN id TYPE bigint", r#"{"id":3000000000}"#),
    ];
    for ((change, message), count) in steps.into_iter().zip(1..) {
        job.db.execute(change);
        job.topic.send([message]);
        load.wait_until("the row is in", || job.totals(["read"]) == [count]);
    }
    assert_eq!(job.events("id, place, added"), ["1|0|5", "2|1|7", "3000000000|2|5"]);
    job.db.execute("ALTER TABLE events DROP COLUMN place");
    job.topic.send(ids(4..5));
    load.finish().exits(2).logs("place");
    job.db.execute("ALTER TABLE events ADD COLUMN place int");
    let mut load = job.start(&["load"]);
    load.wait_until("the last row is in", || job.db.count("events") == 4);
    assert_eq!(load.stop(Signal::SIGTERM).succeeds().summary().loaded_and_rejected(), (1, 0));
}
