//! The files in `configs/`, changed only to use the test's own database and topic.

use std::fs;
use std::path::Path;

use crate::harness::{Finished, Job, dgkafka};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub(crate) fn run_example(job: &Job, file: &str, messages: &[impl AsRef<[u8]>]) {
    let mut config: toml::Table = fs::read_to_string(Path::new(ROOT).join(file)).unwrap().parse().unwrap();
    let server = config["dgkafka"]["url"].as_str().unwrap().rsplit_once('/').unwrap().0;
    config["dgkafka"]["url"] = format!("{server}/{}", job.db.name).into();
    config["kafka"]["input"]["topic"] = job.topic.name.clone().into();
    let path = job.write("example.toml", config.to_string());
    job.topic.send(messages);
    for arguments in [&["setup"][..], &["load", "--quit-at-eof"], &["check"]] {
        Finished::run(dgkafka(arguments).arg(&path)).succeeds();
    }
}

#[test]
fn the_by_name_example_loads_its_message() {
    let job = Job::new();
    job.db.execute("CREATE TABLE events (id bigint, kind text, happened_at timestamptz)");
    run_example(
        &job,
        "configs/by_name.toml",
        &[r#"{"id": 1, "kind": "login", "happened_at": "2025-03-01T09:30:00Z"}"#],
    );
    assert_eq!(job.events("id, kind, happened_at AT TIME ZONE 'UTC'"), ["1|login|2025-03-01 09:30:00"]);
}

#[test]
fn the_customer_example_loads_its_message() {
    let job = Job::new();
    let message = r#"{"custkey": 1, "name": "Ada", "address": "7 Harbour Road", "nationkey": 2,
        "phone": "11-555-0001", "acctbal": 613.37, "mktsegment": "BUILDING", "comment": "regular"}"#;
    run_example(&job, "configs/customer.toml", &[message]);
    assert_eq!(job.db.rows("TABLE customer"), ["1|Ada|7 Harbour Road|2|11-555-0001|613.37|BUILDING|regular"]);
}

#[test]
fn the_csv_example_loads_its_message() {
    let job = Job::new();
    run_example(&job, "configs/csv.toml", &[r#"7|"Smith | Sons"|2025-03-01|internal"#]);
    assert_eq!(job.db.rows("TABLE suppliers"), ["7|Smith | Sons|2025-03-01"]);
}

#[test]
fn the_debezium_example_follows_creates_updates_and_deletes() {
    let job = Job::new();
    let events = [
        r#"{"before":null,"after":{"id":1,"name":"anvil","description":null,"weight":12.5},"op":"c"}"#,
        r#"{"before":null,"after":{"id":2,"name":"rope","description":"long","weight":1},"op":"c"}"#,
        r#"{"before":{"id":1},"after":{"id":1,"name":"anvil","description":"heavy","weight":13},"op":"u"}"#,
        r#"{"before":{"id":2,"name":"rope"},"after":null,"op":"d"}"#,
    ];
    run_example(&job, "configs/debezium.toml", &events);
    assert_eq!(job.db.rows("TABLE products"), ["1|anvil|heavy|13"]);
}

#[test]
fn the_orders_example_filters_hashes_and_drops() {
    let job = Job::new();
    let order = r#"{"orderid":"a1","taxrate":0.2,"customer":{"customer_id":7,"email":"","password":"x"}}"#;
    let others = [r#"{"orderid":"a2","test":true}"#, r#"{"orderid":"a3","customer":{}}"#];
    run_example(&job, "configs/orders.toml", &[order, order, others[0], others[1]]);
    assert_eq!(job.db.rows("TABLE orders"), [r#"a1|d41d8cd98f00b204e9800998ecf8427e|{"customer_id": 7}"#]);
}

fn sources_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources_under(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

#[test]
fn every_example_is_named_by_a_test() {
    let tests = sources_under(&Path::new(ROOT).join("tests"));
    for entry in fs::read_dir(Path::new(ROOT).join("configs")).unwrap() {
        let name = format!("configs/{}", entry.unwrap().file_name().display());
        assert!(tests.contains(&name), "no test runs {name}");
    }
}
