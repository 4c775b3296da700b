//! `preview` shows what would happen, and makes none of it happen.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Job, Message, ids};

fn lines(job: &Job, more: &[&str]) -> Vec<Value> {
    let shown = job.run(&[&["preview", "--json"], more].concat());
    shown.succeeds().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn before_setup_it_shows_every_outcome_with_its_reason_and_creates_nothing() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int")
        .map("name", "initcap(jdata->>'name')")
        .map("share", "(10 / abs((jdata->>'id')::int))::numeric(3,1)");
    job.set("kafka.output.filter", "jdata->>'name' <> 'skip'")
        .set("kafka.output.add_columns", true)
        .dedup(&["id"], "1h");
    job.expect_that(&[["small", "(jdata->>'id')::int < 2", "warn"]]);
    let messages = [
        r#"{"id":2,"name":"ada \u001b[2J","new":[1]}"#,
        r#"{"id":2,"name":"b"}"#,
        r#"{"name":"skip"}"#,
        "{",
        r#"{"id":0,"name":"c"}"#,
    ];
    job.topic.send(messages.map(Message::from).into_iter().chain([Message::default()]));
    let shown = lines(&job, &[]);
    assert_eq!(
        shown.iter().map(|it| &it["outcome"]).collect::<Vec<_>>(),
        ["loaded", "duplicate", "filtered", "rejected", "rejected", "tombstone"]
    );
    assert_eq!(
        (&shown[0]["row"], &shown[0]["violations"]),
        (&json!({"id": 2, "name": "Ada \u{1b}[2j", "share": 5.0, "new": [1]}), &json!(["small"]))
    );
    assert_eq!(shown[4]["reason"], "division by zero");
    job.run(&["preview"]).succeeds().prints("Ada").prints("not JSON").prints("violates small").never_shows("\u{1b}");
    assert_eq!(job.db.count("pg_tables WHERE schemaname = 'public'"), 0);
}

#[test]
fn it_starts_where_the_job_stands_and_can_follow() {
    let job = Job::with_table("id int, drawn serial");
    job.topic.send(ids(0..3));
    job.load();
    job.topic.send(ids(3..30));
    assert_eq!(
        lines(&job, &["--limit", "2"]).iter().map(|it| it["row"].clone()).collect::<Vec<_>>(),
        [json!({"id": 3}), json!({"id": 4})]
    );
    let mut follow = job.start(&["preview", "--follow", "--json"]);
    job.topic.send(ids(30..31));
    let shown = follow.stdout_path();
    follow.wait_until("the new message shows", || std::fs::read_to_string(&shown).unwrap().contains(r#"{"id":30}"#));
    assert_eq!(follow.stop(Signal::SIGINT).stdout.lines().count(), 28);
    assert_eq!(job.load().loaded, 28);
    assert_eq!(job.db.row("SELECT max(drawn) FROM events"), "31");
}

#[test]
fn a_value_cannot_turn_the_direction_of_the_terminals_text() {
    let job = Job::with_table("name text");
    job.topic.send([r#"{"name":"a\u202eb"}"#]);
    job.run(&["preview"]).succeeds().prints("202e").never_shows("\u{202e}");
    assert_eq!(lines(&job, &[])[0]["row"]["name"], "a\u{202e}b");
}
