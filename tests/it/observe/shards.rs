//! A stream, whose lag is in time alone.

use serde_json::json;

use super::browser::Browser;
use super::listener::{Listener, value_of};
use super::metrics::assert_promtool_accepts;
use super::pick;
use crate::harness::{Database, Job, Network, Proxy, Stream, Target, ids, shard_id, wait_until};

#[test]
fn a_stream_is_followed_through_a_split_and_an_outage() {
    for target in super::TARGETS {
        let mut job = Job::of(target.database(), Stream::new(1));
        job.create_table("id int");
        let proxy = Proxy::before_database(&mut job);
        let behind = |shard| format!(r#"lag_seconds{{topic="{}",partition="{}"}}"#, job.topic.name, shard_id(shard));
        let sequences = job.topic.send(ids(0..3).chain(["bad".into()]));
        job.topic.split(0);
        job.topic.send(ids(3..9));
        let mut listener = Listener::start(&job);
        listener.wait_for_metric("read_messages_total", |count| count == 10.0);
        listener.wait_for_metric(&behind(1), |seconds| seconds == 0.0);
        let metrics = listener.wait_for_metric(&behind(2), |seconds| seconds == 0.0);
        assert!(value_of(&metrics, &behind(0)).is_none() && !metrics.contains("lag_messages{"), "{metrics}");
        assert!(value_of(&metrics, "message_to_commit_seconds_count") >= Some(2.0));
        assert_promtool_accepts(&job, &metrics);
        let status: serde_json::Value = serde_json::from_str(&listener.get("/api/status").body).unwrap();
        let is_young = |point: &serde_json::Value| point["lag_seconds"].as_f64() < Some(300.0);
        assert!(status["trend"].as_array().unwrap().iter().all(is_young), "{status}");
        assert_eq!(listener.get("/readyz").code, 200);

        let stats = job.stats();
        assert_eq!(pick(&stats["table"]["columns"], &["distinct", "max"]), json!([[9, "8"]]));
        assert_eq!(pick(&stats["rejects"]["latest"], &["partition", "offset"]), json!([[shard_id(0), sequences[3]]]));
        if job.db.target() == Target::ClickHouse {
            let browser = Browser::open(&format!("http://{}/", listener.address));
            browser.wait_for_text("partitions", "shard 2");
            browser.wait_for_text("latest", &sequences[3]);
            browser.imitate(360, "light");
            browser.save_screenshot("page-shards");
            assert!(browser.evaluate("document.documentElement.scrollWidth").as_u64().unwrap() <= 360);
            assert_eq!(browser.console(), json!([]));
        }

        proxy.set(Network::Down);
        job.topic.send(ids(9..20));
        listener.wait_for_metric(&behind(1), |seconds| seconds > 0.0);
    }
}

#[test]
fn a_streams_lag_is_limited_in_time_and_not_in_messages() {
    let job = Job::of(Database::new(), Stream::new(2));
    job.create_table("id int");
    job.topic.send(ids(0..4));
    job.run(&["check", "--max-lag", "100"]).exits(2).prints("give --max-lag a time");
    job.run(&["check", "--max-lag", "1h"]).succeeds();
    wait_until("the messages are a second old", || job.run(&["check", "--max-lag", "1s"]).code == Some(8));
    job.load();
    job.run(&["check", "--max-lag", "1s"]).succeeds();
}
