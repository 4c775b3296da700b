//! The ClickHouse files in `configs/`, each on the table that its own comment creates.

use serde_json::json;

use crate::commands::examples::run_example;
use crate::harness::{Job, Target};

fn run(file: &str, partitions: i32, messages: &[String]) -> Job {
    let job = Target::ClickHouse.job(partitions);
    let text = std::fs::read_to_string(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let statement = &text[text.find("CREATE TABLE").unwrap()..];
    job.db.execute(&statement[..statement.find(';').unwrap()].replace('#', ""));
    run_example(&job, file, messages);
    job
}

#[test]
fn the_ticks_example_adds_kafkas_position_and_time_and_a_uuid() {
    let tick = |n: u32| {
        let time = format!("2025-03-03 14:30:{:02}.000125", n % 60);
        json!({"symbol": "ACME", "quoted_at": time, "bid": 10.25, "ask": 10.5, "volume": f64::from(n), "feed": 3})
    };
    let job = run("configs/clickhouse_ticks.toml", 3, &(0..90).map(|n| tick(n).to_string()).collect::<Vec<_>>());
    let places = "SELECT count(), uniqExact(tick_id), countIf(volume = kafka_offset * 3 + kafka_partition),
        countIf(kafka_time BETWEEN now() - 3600 AND now() + 1) FROM ticks";
    assert_eq!(job.db.row(places), "90|90|90|90");
    let values = "SELECT symbol, quoted_at, bid, ask FROM ticks WHERE volume = 7";
    assert_eq!(job.db.row(values), "ACME|2025-03-03 14:30:07.000125|10.25|10.5");
}

#[test]
fn the_github_example_loads_200_000_events_with_enums_arrays_and_unknown_keys() {
    let event = |n: usize| {
        let kind = ["PushEvent", "IssuesEvent", "WatchEvent", "PullRequestEvent"][n % 4];
        let more = if n % 2 == 1 { r#","action":"opened","labels":["bug","help wanted"]"# } else { "" };
        format!(
            r#"{{"event_type":"{kind}","actor_login":"user{}","repo_name":"org/repo{}","created_at":"2025-03-01 09:30:00","number":{n},"unknown":{{"a":[1]}}{more}}}"#,
            n % 1000,
            n % 7
        )
    };
    let job = run("configs/clickhouse_github.toml", 4, &(0..200_000).map(event).collect::<Vec<_>>());
    assert_eq!(
        job.db.row("SELECT count(), uniqExact(number), uniqExact(actor_login) FROM github"),
        "200000|200000|1000"
    );
    assert_eq!(
        job.db
            .rows("SELECT event_type, action, labels, count() FROM github GROUP BY ALL ORDER BY toString(event_type)"),
        [
            "IssuesEvent|opened|['bug','help wanted']|50000",
            "PullRequestEvent|opened|['bug','help wanted']|50000",
            "PushEvent|none|[]|50000",
            "WatchEvent|none|[]|50000"
        ]
    );
}

#[test]
fn the_metrics_example_reads_epoch_seconds_and_filters() {
    let metric = |name: &str| json!({"name": name, "date": 1_740_821_400, "message": "fine"}).to_string();
    let job = run("configs/clickhouse_metrics.toml", 1, &["login", "heartbeat"].map(metric));
    assert_eq!(job.db.rows("SELECT * FROM metrics"), ["login|2025-03-01 09:30:00|fine"]);
}
