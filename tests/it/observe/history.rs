//! The per-minute history.

use chrono::{TimeDelta, Utc};
use nix::sys::signal::Signal;
use serde_json::Value;

use crate::harness::{Job, Target, ids};

const MINUTES: &str = "kafka_offset_summary_counters WHERE name ~ '^[0-9]'";

fn sum(stats: &Value, outcome: &str) -> i64 {
    stats["history"]["minutes"].as_array().unwrap().iter().map(|it| it[outcome].as_i64().unwrap()).sum()
}

#[test]
fn the_history_counts_each_row_once_through_kills() {
    for target in super::TARGETS {
        let mut job = target.job(3);
        job.set("kafka.commit.max_row", 100).create_table("id int");
        job.topic.send(ids(0..3000).chain(["bad".into()]));
        for _ in 0..2 {
            let (before, mut load) = (job.db.count("events"), job.start(&["load"]));
            load.wait_until("more is loaded", || job.db.count("events") > before.min(2999));
            drop(load.stop(Signal::SIGKILL));
        }
        job.load();
        job.run(&["replay"]).succeeds().prints("1 rejected");
        let stats = job.stats();
        assert_eq!((sum(&stats, "loaded"), sum(&stats, "rejected")), (3000, 1));
        assert_eq!(job.check()["totals"], stats["totals"]);
    }
}

#[test]
fn a_minute_takes_over_the_row_of_the_day_before_and_older_ones_are_not_shown() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..1));
    job.load();
    let start = (Utc::now() - TimeDelta::days(2)).format("%F %R");
    job.db.execute(&format!(
        "DELETE FROM {MINUTES};
        INSERT INTO kafka_offset_summary_counters
        SELECT consumer_group, topic, partition_id, output_table, to_char(timestamp '{start}' + n * interval '1 min', 'YYYY-MM-DD HH24:MI') || ' loaded', 1000, 1
        FROM kafka_offset_summary, generate_series(0, 1439) n"
    ));
    job.topic.send(ids(1..8));
    job.load();
    assert_eq!((job.db.count(MINUTES), sum(&job.stats(), "loaded")), (1440, 7));
}

#[test]
fn the_charts_place_each_minute() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..1));
    job.load();
    let minute = (Utc::now() - TimeDelta::minutes(24 * 10 + 5)).format("%F %R");
    job.db.execute(&format!(
        "UPDATE kafka_offset_summary_counters SET name = '{minute} loaded', value = 800 WHERE name ~ '^[0-9]'"
    ));
    job.topic.send(ids(0..100));
    job.load();
    let day = format!(
        "Last 24 hours: 900 loaded, 0 rejected; at most 800 in 24 min\n{}█{}▁\n",
        "·".repeat(49),
        "·".repeat(9)
    );
    job.run(&["stats"]).succeeds().prints("Last hour: 100 loaded").prints(&day);
}

#[test]
fn the_history_does_not_grow_with_the_count_of_partitions() {
    let mut job = Target::Postgres.job(12);
    job.set("kafka.commit.max_row", 1).set("kafka.commit.writers", 1).create_table("id int");
    job.topic.send(ids(0..24));
    job.load();
    assert_eq!(job.db.row(&format!("SELECT count(DISTINCT partition_id) FROM {MINUTES}")), "1");
}
