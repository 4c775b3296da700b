//! Stored tables outlive releases.

use crate::harness::Job;

/// Three messages are stored already, and two are new.
fn job_in_format_1() -> Job {
    let job = Job::new();
    job.db
        .execute(&include_str!("format_1.sql").replace("{database}", &job.db.name).replace("{topic}", &job.topic.name));
    job.topic.send([r#"{"id":0}"#, r#"{"id":1}"#, "bad", r#"{"id":3}"#, "bad"]);
    job
}

#[test]
fn a_job_stored_in_format_1_is_resumed() {
    let job = job_in_format_1();
    assert_eq!(job.load().read, 2);
    assert_eq!(job.events("id"), ["0", "1", "3"]);
    let report = job.check();
    assert_eq!([&report["totals"]["read"], &report["totals"]["loaded"], &report["rejects"]], [5, 3, 2]);
}

#[test]
fn a_job_stored_by_a_later_release_is_left_alone() {
    let job = job_in_format_1();
    job.db.execute("UPDATE kafka_offset_summary SET format_version = 1000");
    let before = job.db.rows("TABLE kafka_offset_summary");
    job.try_load().exits(2).logs("later release");
    job.run(&["load", "--force-reset-earliest"]).exits(2).logs("later release");
    job.run(&["check"]).exits(2).prints("later release");
    assert_eq!(job.db.rows("TABLE kafka_offset_summary"), before);
    assert_eq!(job.db.count("events"), 2);
}
