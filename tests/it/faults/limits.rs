//! Messages and backlogs at the stated limits.

use super::numbered::job_of;
use crate::harness::{Brokers, Database, Job, Sender, Topic, ids, unique_name};

/// A message of exactly `bytes`.
fn sized(id: u64, bytes: usize) -> String {
    let start = format!(r#"{{"id":{id},"padding":""#);
    format!(r#"{start}{}"}}"#, "x".repeat(bytes - start.len() - 2))
}

#[test]
fn a_message_over_32_mib_is_rejected_and_the_load_goes_on() {
    const LIMIT: usize = 32 << 20;
    let topic = Topic::create(&Brokers::shared(), &unique_name(), 1, &[("max.message.bytes", "40000000")]);
    let job = job_of(Database::new(), topic);
    let sender = Sender::new(&job.topic, &[("message.max.bytes", "40000000")]);
    sender.send([sized(0, LIMIT), sized(1, LIMIT + 1), sized(2, 100)]);
    assert_eq!(job.load().loaded_and_rejected(), (2, 1));
    assert_eq!(job.events("id"), ["0", "2"]);
    assert_eq!(job.rejects("message_offset, reason"), ["1|the message is larger than 32 MiB"]);
}

#[test]
fn nesting_past_200_levels_is_rejected_and_the_load_goes_on() {
    let nested =
        |id, key, levels: usize| format!(r#"{{"id":{id},"{key}":{}0{}}}"#, "[".repeat(levels), "]".repeat(levels));
    for key in ["body", "unread"] {
        let job = Job::with_table("id int, body jsonb");
        job.topic.send([nested(0, key, 200), nested(1, key, 201), nested(2, key, 400_000)]);
        job.topic.send(ids(3..4));
        job.load();
        assert_eq!(job.events("id"), ["0", "3"], "{key}");
        assert_eq!(job.rejects("message_offset, reason ~ 'more than 200 levels'"), ["1|t", "2|t"], "{key}");
    }
}

#[test]
fn a_backlog_of_large_messages_behind_a_locked_table_loads_in_batches_of_bounded_size() {
    const BYTES: usize = 900_000;
    let mut job = Job::of(Database::new(), Topic::new(64));
    job.set("kafka.commit.max_row", 10_000).create_table("id int, padding text");
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    let mut rival = job.db.connect();
    rival.batch_execute("BEGIN; LOCK events").unwrap();
    job.topic.send((0..128).map(|id| sized(id, BYTES)));
    load.wait_until("it waits for the table", || job.sessions("wait_event = 'relation'") > 0);
    drop(rival);
    job.end_with(load, 128).never_shows("WARN");
    assert_eq!(job.db.count(&format!("events WHERE length(padding) < {BYTES} - 30")), 0);
    let largest = job.db.row("SELECT count(*) FROM events GROUP BY xmin::text ORDER BY 1 DESC LIMIT 1");
    assert!(largest.parse::<usize>().unwrap() * BYTES <= 16 << 20, "a batch had {largest} messages");
}
