//! Stored tables outlive releases.

use crate::harness::{Job, Target};

/// Five messages were sent already. Of the three new ones, one repeats a stored key.
fn job_in_format_1() -> Job {
    let mut job = Target::ClickHouse.job(1);
    job.set("kafka.input.consumer_group", "stored").dedup(&["id"], "1h").map("id", "(jdata->>'id')::int");
    let sql = include_str!("format_1.sql").replace("{database}", &job.db.name).replace("{topic}", &job.topic.name);
    sql.split_terminator(";\n").for_each(|statement| job.db.execute(statement));
    job.topic.send([0, 1, 9, 2, 3, 1, 4].map(|id| format!(r#"{{"id":{id}}}"#)).into_iter().chain(["bad".into()]));
    job
}

#[test]
fn a_job_stored_in_format_1_is_settled_resumed_and_replayed() {
    let job = job_in_format_1();
    job.load();
    assert_eq!(job.events("id"), ["0", "1", "2", "3", "4"]);
    assert_eq!(job.totals(["read", "loaded", "rejected", "duplicates"]), [8, 5, 2, 1]);
    job.run(&["replay"]).succeeds().prints("1 loaded, 1 rejected");
    assert_eq!(job.db.count("events WHERE id = 9"), 1);
}

#[test]
fn a_job_stored_by_a_later_release_is_left_alone() {
    let job = job_in_format_1();
    job.db
        .execute("ALTER TABLE kafka_offset_summary UPDATE format_version = 200 WHERE true SETTINGS mutations_sync = 1");
    let before = job.db.rows("SELECT * FROM kafka_offset_summary");
    job.try_load().exits(2).logs("later release");
    job.run(&["load", "--force-reset-earliest"]).exits(2).logs("later release");
    assert_eq!((job.db.rows("SELECT * FROM kafka_offset_summary"), job.db.count("events")), (before, 4));
}
