//! `/metrics`.

use std::fs::File;
use std::process::Command;

use chrono::{TimeDelta, Utc};

use super::listener::{Listener, value_of};
use crate::harness::{Feed, Finished, Job, Message, Mishap, Network, Proxy, ids};

#[track_caller]
pub(super) fn assert_promtool_accepts(job: &Job<impl Feed>, metrics: &str) {
    let file = File::open(job.write("metrics.txt", metrics)).unwrap();
    Finished::run(Command::new("promtool").args(["check", "metrics"]).stdin(file)).succeeds();
}

fn of_partition(job: &Job, metric: &str) -> String {
    format!(r#"{metric}{{topic="{}",partition="0"}}"#, job.topic.name)
}

#[test]
fn metrics_account_for_every_message_hold_no_data_and_pass_promtool() {
    for target in super::TARGETS {
        let mut job = target.job(2);
        job.map("id", "(jdata->>'id')::bigint").map("code", "(jdata->>'code')::varchar(3)");
        job.set("kafka.output.filter", "(jdata->>'id')::int <> 0");
        job.expect_that(&[
            ["a \"small\\\" id", "(jdata->>'id')::int < 5", "warn"],
            ["not 2", "jdata->>'id' <> '2'", "drop"],
        ]);
        job.setup();
        let texts = ids(0..8).chain([r#"{"id":1,"code":"private"}"#.into(), "private".into(), String::new()]);
        let texts: Vec<String> = texts.collect();
        job.topic.send(&texts);
        let mut listener = Listener::start(&job);
        listener.wait_for_metric("read_messages_total", |count| count == 11.0);
        let metrics = listener.wait_for_metric("message_to_commit_seconds_count", |count| count >= 2.0);
        for (series, expected) in [
            (r#"messages_total{outcome="loaded"}"#, 7),
            (r#"messages_total{outcome="rejected"}"#, 1),
            (r#"messages_total{outcome="filtered"}"#, 1),
            (r#"messages_total{outcome="dropped"}"#, 1),
            (r#"messages_total{outcome="tombstone"}"#, 1),
            (r#"messages_total{outcome="duplicate"}"#, 0),
            (r#"violations_total{expectation="a \"small\\\" id"}"#, 3),
            (r#"violations_total{expectation="not 2"}"#, 1),
            (r#"retries_total{cause="target"}"#, 0),
            (r#"state{state="loading"}"#, 1),
            ("cut_values_total", 1),
            ("read_bytes_total", texts.concat().len()),
            (&of_partition(&job, "lag_messages"), 0),
            (&of_partition(&job, "lag_seconds"), 0),
        ] {
            assert_eq!(value_of(&metrics, series), Some(expected as f64), "{series} on {target:?} in\n{metrics}");
        }
        assert!(value_of(&metrics, "commit_duration_seconds_sum").unwrap() > 0.0);
        assert!(!metrics.contains("private"));
        assert_promtool_accepts(&job, &metrics);
    }
}

fn sent_hours_ago(hours: i64, text: String) -> Message {
    Message { epoch_millis: Some((Utc::now() - TimeDelta::hours(hours)).timestamp_millis()), ..text.into() }
}

#[test]
fn time_behind_is_the_age_of_a_backlog_but_never_that_of_an_idle_spell() {
    let mut job = Job::with_table("id int");
    job.set("kafka.commit.max_row", 1);
    let proxy = Proxy::before_database(&mut job);
    job.topic.send(["{\"id\":1}".to_owned(), "{\"id\":1633837924}".into()].map(|text| sent_hours_ago(3, text)));
    // The second id is these letters in binary.
    proxy.lay_trap("abcd", Mishap::Hold);
    let (mut listener, [lag, behind]) =
        (Listener::start(&job), ["lag_messages", "lag_seconds"].map(|it| of_partition(&job, it)));
    let metrics = listener.wait_for_metric(&behind, |seconds| (10_800.0..14_400.0).contains(&seconds));
    assert_eq!(value_of(&metrics, &lag), Some(1.0));
    assert!(value_of(&metrics, "message_to_commit_seconds_sum").unwrap() >= 10_800.0);
    proxy.release();
    listener.wait_for_metric(&behind, |seconds| seconds == 0.0);

    proxy.set(Network::Down);
    job.topic.send(ids(0..5));
    let metrics = listener.wait_for_metric(&lag, |lag| lag == 5.0);
    assert!(value_of(&metrics, &behind).unwrap() < 3600.0, "{metrics}");
    listener.wait_for_metric(&behind, |seconds| seconds > 0.0);
}
