//! `dgkafka check`.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{Database, Job, Topic, ids, unique_name};

/// The detail of the check `name`, which must be the only one that fails.
#[track_caller]
fn failure(job: &Job, name: &str, code: i32) -> String {
    let report = job.run(&["check", "--json"]).exits(code).json();
    let failed: Vec<&Value> = report["checks"].as_array().unwrap().iter().filter(|it| it["ok"] == false).collect();
    assert_eq!(failed.iter().map(|it| &it["name"]).collect::<Vec<_>>(), [name], "{report:#}");
    assert_eq!(report["ok"], false);
    failed[0]["detail"].as_str().unwrap().to_owned()
}

#[test]
fn text_and_json_give_offsets_lag_and_rejects() {
    let mut job = Job::of(Database::new(), Topic::new(2));
    let (group, topic) = (unique_name(), job.topic.name.clone());
    job.set("kafka.input.consumer_group", &*group).create_table("id int");
    job.topic.send(ids(0..4).chain(["bad".into()]));
    job.load();
    job.topic.send(ids(4..7));

    let run = job.run(&["check"]);
    let squeezed = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = run.succeeds().stdout.lines().map(squeezed).collect::<Vec<_>>().join("\n");
    for part in [
        format!("Database = {}, Topic = {topic}, Group = {group}\n", job.db.name),
        format!("[Last recorded offset]\nGroup Topic Partition Committed Latest Start End\n{group} {topic} 0 3 3 2"),
        format!("[Offset from Kafka]\nGroup Topic Partition Committed Latest Timestamp Lag\n{group} {topic} 0 3 5 2"),
        "\nLag = 3, Rejects = 1\n".into(),
    ] {
        assert!(text.contains(&part), "{part:?} is not in:\n{text}");
    }
    for name in ["brokers", "topic", "database", "rights", "mappings"] {
        assert!(text.contains(&format!("\n{name} ok ")), "{text}");
    }

    let report = job.check();
    assert_eq!(json!([report["ok"], report["lag"], report["rejects"]]), json!([true, 3, 1]));
    let (recorded, kafka) = (&report["recorded"][1], &report["kafka"][1]);
    assert_eq!(json!([recorded["committed"], kafka["committed"], kafka["latest"], kafka["lag"]]), json!([2, 2, 3, 1]));
}

#[test]
fn it_changes_nothing() {
    let mut job = Job::new();
    job.db.execute("CREATE TABLE events (id int, n bigint); CREATE SEQUENCE tickets");
    job.map("id", "(jdata->>'id')::int").map("n", "nextval('tickets')").topic.send(ids(0..3));
    job.run(&["check"]).exits(2).prints("FAILED").prints("dgkafka setup");
    assert_eq!(job.db.count("pg_tables WHERE schemaname = 'public'"), 1);

    job.setup();
    for _ in 0..2 {
        let report = job.check();
        assert_eq!(json!([report["lag"], report["recorded"], report["kafka"][0]["committed"]]), json!([3, [], null]));
    }
    assert_eq!(job.db.count("events") + job.db.count("tickets WHERE is_called"), 0);

    job.load();
    let stored = || job.db.rows("SELECT xmin, * FROM kafka_offset_summary");
    let before = stored();
    job.check();
    assert_eq!(stored(), before);
}

#[test]
fn it_says_where_each_mapping_runs() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int + 1").map("name", "initcap(jdata->>'name')").setup();
    let columns = &job.check()["columns"];
    assert_eq!([&columns[0]["runs_in"], &columns[1]["runs_in"]], ["loader", "database"]);
}

#[test]
fn brokers_that_do_not_answer_fail_their_line() {
    let mut job = Job::with_table("id int");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    job.set("kafka.input.brokers", &*address);
    assert!(failure(&job, "brokers", 3).contains(&address));
}

#[test]
fn a_missing_topic_fails_its_line() {
    let mut job = Job::with_table("id int");
    let absent = unique_name();
    job.set("kafka.input.topic", &*absent);
    assert!(failure(&job, "topic", 3).contains(&absent));
}

#[test]
fn a_missing_database_fails_its_line() {
    let mut job = Job::new();
    let absent = unique_name();
    let url = job.db.server.url(&job.db.server.user, &absent);
    job.set("dgkafka.url", url);
    assert!(failure(&job, "database", 4).contains(&absent));
}

#[test]
fn a_mapping_that_no_longer_fits_fails_its_line() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int").setup();
    job.db.execute("ALTER TABLE events RENAME id TO other");
    assert!(failure(&job, "mappings", 2).contains("no column id"));
}

#[test]
fn missing_rights_fail_their_line_with_the_grants_that_are_enough() {
    let mut job = Job::with_table("id int");
    let url = job.db.server.url(&job.db.create_role(), &job.db.name);
    job.set("dgkafka.url", url).topic.send([r#"{"id":1}"#, "bad"]);
    let report = job.run(&["check", "--json"]).exits(4).json();
    let rights = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "rights").unwrap();
    assert_eq!(rights["ok"], false);
    for line in rights["detail"].as_str().unwrap().lines() {
        line.find("GRANT").inspect(|start| job.db.execute(&line[*start..]));
    }
    job.check();
    assert_eq!(job.load().loaded_and_rejected(), (1, 1));
}
