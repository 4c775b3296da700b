//! Filters and expectations.

use nix::sys::signal::Signal;

use crate::harness::{Database, Job, Topic};

#[test]
fn only_messages_for_which_the_filter_is_true_are_loaded_wherever_it_runs() {
    for filter in ["(jdata->>'day')::date < '2020-01-01'", "extract(year FROM (jdata->>'day')::date) < 2020"] {
        let mut job = Job::new();
        job.set("kafka.output.filter", filter).create_table("id int");
        let days =
            [r#""2019-05-06""#, r#""2021-05-06""#, "null", r#""Jan 8 1999""#, r#""Jan 8 2029""#, r#""31 Feb 2000""#];
        job.topic.send(days.iter().zip(1..).map(|(day, id)| format!(r#"{{"id":{id},"day":{day}}}"#)));
        job.topic.send([r#"{"id":"bad, but filtered","day":"2022-01-01"}"#]);
        let summary = job.load();
        assert_eq!((summary.loaded, summary.filtered, summary.rejected), (2, 4, 1), "{filter}");
        assert_eq!(job.events("id"), ["1", "4"]);
        assert!(job.rejects("reason")[0].starts_with("filter: "));
    }
}

#[test]
fn conditions_that_cannot_work_are_named_at_setup() {
    let mut job = Job::new();
    job.map("id", "_offset").set("kafka.output.filter", "jdata->>'a'").expect_that(&[["odd", "nothing > 1", "warn"]]);
    job.run(&["setup"]).exits(2).logs("filter: the condition must be type boolean").logs("expectation odd: column");
    job.expect_that(&[["odd", "true", "ignore"]]).run(&["setup"]).exits(2).logs("on_violation");
}

#[test]
fn violations_are_counted_once_each_through_kills_and_handled_as_the_action_says() {
    let mut job = Job::of(Database::new(), Topic::new(3));
    let [warn, drop, reject] = [2, 3, 5].map(|divisor| format!("(jdata->>'id')::int % {divisor} <> 0"));
    job.expect_that(&[["odd", &warn, "warn"], ["no third", &drop, "drop"], ["no fifth", &reject, "reject"]]);
    job.set("kafka.commit.max_row", 50).create_table("id int");
    job.topic.send(crate::harness::ids(0..9000));
    for _ in 0..3 {
        let (before, mut load) = (job.db.count("events"), job.start(&["load"]));
        load.wait_until("more is loaded", || job.db.count("events") > before.min(4799));
        assert_eq!(load.stop(Signal::SIGKILL).code, None);
    }
    job.load();
    assert_eq!(
        job.db.row("SELECT count(*), count(DISTINCT id), count(*) FILTER (WHERE id % 3 = 0 OR id % 5 = 0) FROM events"),
        "4800|4800|0"
    );
    assert_eq!(job.db.count("events_rejects WHERE reason LIKE 'expectation no fifth%'"), 1800);
    let report = job.check();
    let totals: Vec<_> = report["expectations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["action"].clone(), it["violations"].clone()))
        .collect();
    assert_eq!(totals, [("warn".into(), 4500.into()), ("drop".into(), 3000.into()), ("reject".into(), 1800.into())]);
    assert_eq!(report["totals"]["dropped"], 2400);
    job.run(&["check"]).succeeds().prints("[Expectations]").prints("no third");
}

#[test]
fn todays_count_starts_anew_each_day_in_the_same_row() {
    let mut job = Job::new();
    job.expect_that(&[["never", "false", "warn"]]).create_table("id int");
    job.topic.send(crate::harness::ids(0..3));
    job.load();
    job.db.execute(
        "UPDATE kafka_offset_summary_counters SET name = '2001-01-01' || substr(name, 11) WHERE name ~ '^[0-9]'",
    );
    let counts = |job: &Job| ["violations_today", "violations"].map(|key| job.check()["expectations"][0][key].clone());
    assert_eq!(counts(&job), [0, 3]);
    job.topic.send(crate::harness::ids(3..5));
    job.load();
    assert_eq!(counts(&job), [2, 5]);
    assert_eq!(job.db.count("kafka_offset_summary_counters WHERE name ~ '^[0-9].* violations'"), 1);
}
