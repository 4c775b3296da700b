//! `dgkafka stats` on tables too large to read.

use serde_json::{Value, json};

use super::listener::Listener;
use super::pick;
use crate::harness::{Job, Target, ids};

#[track_caller]
fn assert_near(found: &Value, expected: f64, within: f64) {
    assert!(found.as_f64().is_some_and(|found| (found - expected).abs() < within), "{found} is not near {expected}");
}

#[test]
fn a_large_table_is_sampled_from_end_to_end_and_says_so() {
    for target in super::TARGETS {
        let job = target.job(1);
        job.create_table("id int, era text, filler text");
        let (numbers, method) = match target {
            Target::Postgres => ("generate_series(1, 100000) number", "random"),
            Target::ClickHouse => ("numbers(1, 100000)", "spread"),
        };
        job.db.execute(&format!(
            "INSERT INTO events SELECT number, CASE WHEN number <= 75000 THEN 'old' ELSE 'new' END, repeat('x', 400) FROM {numbers}"
        ));
        let table = &job.stats()["table"];
        assert_eq!(table["method"], method);
        assert_near(&table["estimated_total"], 100_000.0, 15_000.0);
        assert_near(&table["sampled_rows"], 10_000.0, 1000.0);
        assert_eq!(pick(&table["columns"][1]["frequent"], &["value"]), json!([["old"], ["new"]]));
        assert_near(&table["columns"][1]["frequent"][0]["share"], 0.75, 0.07);
        job.run(&["stats"]).succeeds().prints(&format!("{method} sample of"));
    }
}

#[test]
fn clickhouse_computes_a_column_for_few_rows_of_a_large_table() {
    let job = Target::ClickHouse.job(1);
    // Halfway between two of the stretches.
    job.create_table("id bigint, trap UInt8 ALIAS throwIf(id BETWEEN 20000 AND 30000)");
    job.db.execute("INSERT INTO events SELECT number FROM numbers(2500000)");
    let stats = job.stats();
    assert_eq!(pick(&stats["table"]["columns"], &["min", "max"]), json!([["0", "2499999"], ["0", "0"]]), "{stats}");
}

#[test]
fn a_view_gives_its_first_rows_and_says_so() {
    let job = Job::new();
    job.db.execute("CREATE TABLE base AS SELECT generate_series(1, 10001) id; CREATE VIEW events AS TABLE base");
    job.setup();
    job.run(&["stats"]).succeeds().prints("a sample: the first 10,000 rows");
}

#[test]
fn the_newest_of_very_many_rejects_are_found() {
    let job = Job::with_table("id int");
    job.topic.send(["old"]);
    job.load();
    job.db.execute(
        "INSERT INTO events_rejects SELECT consumer_group, topic, partition_id, output_table, 0, 0, 'old ' || repeat('x', 1500), NULL, NULL, NULL, NULL, rejected_at, 1
        FROM events_rejects, generate_series(1, 25000)",
    );
    job.topic.send([format!(r#"{{"id":"{}"}}"#, "new".repeat(500))]);
    job.load();
    let rejects = &job.stats()["rejects"];
    assert_eq!(rejects["latest"][0]["offset"], "1");
    assert_near(&rejects["estimated_total"], 25_000.0, 4000.0);
    assert_near(&rejects["reasons"][0]["share"], 1.0, 0.01);
}

#[test]
fn many_open_pages_share_one_look_at_the_database() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..3));
    let listener = Listener::start(&job);
    let look = || super::listener::get(&listener.address, "/api/stats").body;
    let mut answers: Vec<String> =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(look)).map(|it| it.join().unwrap()).into());
    answers.dedup();
    assert!(answers.len() == 1 && answers[0].contains("taken_at"), "{answers:?}");
}
