//! The orders job of `configs/`, changed only to use the test's own database and stream.

use serde_json::json;

use super::job;
use crate::harness::{Finished, Target, dgkafka};

fn order(id: &str, customer_id: Option<u32>, tax: f64) -> String {
    let customer = json!({"customer_id": customer_id, "email": "hush@example.com", "password": "hush"});
    json!({"orderid": id, "orderdate": "2025-03-01T09:30:00Z", "nettotal": 41.5, "taxrate": tax, "customer": customer})
        .to_string()
}

#[test]
fn the_orders_example_cleans_a_stream_on_its_way_into_clickhouse() {
    let job = job(Target::ClickHouse);
    let mut config: toml::Table = include_str!("../../../configs/kinesis_orders.toml").parse().unwrap();
    config["dgkafka"]["url"] = config["dgkafka"]["url"].as_str().unwrap().replace("default", &job.db.name).into();
    config["kinesis"]["input"]["stream"] = job.topic.name.clone().into();
    let path = job.write("example.toml", config.to_string());
    let run = |arguments: &[&str]| {
        let finished = Finished::run(dgkafka(arguments).arg(&path));
        finished.succeeds().never_shows("hush");
        finished
    };
    let (usual, broken) = (order("a1", Some(7), 0.12), order("a4", Some(9), 0.12).replace("41.5", "\"much\""));
    job.topic.send([&usual, &usual, &order("a2", None, 0.12), &order("a3", Some(8), 0.2), &broken]);
    run(&["setup"]).prints("Created table");
    run(&["preview"]).prints("a3");
    let first = run(&["load", "--quit-at-eof", "--verbose"]).summary();
    assert_eq!((first.loaded, first.duplicates, first.dropped, first.rejected), (2, 1, 1, 1));
    job.topic.split(0);
    job.topic.send([&usual]);
    assert_eq!(run(&["load", "--quit-at-eof"]).summary().duplicates, 1);
    let columns = "orderid, toUnixTimestamp(orderdate), nettotal, taxrate, customer";
    assert_eq!(
        job.db.rows(&format!("SELECT {columns} FROM orders ORDER BY 1")),
        [r#"a1|1740821400|41.5|0.12|{"customer_id":7}"#, r#"a3|1740821400|41.5|0.2|{"customer_id":8}"#]
    );
    assert_eq!(job.db.count("orders WHERE hashed_email = lower(hex(MD5('hush@example.com')))"), 2);
    assert!(!job.db.row("SELECT * FROM orders_rejects").contains("hush"));
    let expectations = &run(&["check", "--json"]).json()["expectations"];
    assert_eq!([&expectations[0]["violations"], &expectations[1]["violations"]], [1, 1]);
}
