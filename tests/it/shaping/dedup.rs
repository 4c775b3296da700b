//! The first message committed with a key wins.

use nix::sys::signal::Signal;

use crate::harness::{Database, Job, Message, Mishap, Proxy, Topic};

const HOUR: i64 = 3_600_000;

/// A message of so many hours after a day long past.
fn at(hours: i64, partition: i32, value: &str) -> Message {
    Message { epoch_millis: Some(1_600_000_000_000 + hours * HOUR), partition: Some(partition), ..value.into() }
}

fn job(partitions: i32, columns: &str) -> Job {
    let topic = Topic::create(
        &crate::harness::Brokers::shared(),
        &crate::harness::unique_name(),
        partitions,
        &[("retention.ms", "-1")],
    );
    let mut job = Job::of(Database::new(), topic);
    job.dedup(&["key"], "4h").create_table(columns);
    job
}

#[test]
fn repeats_within_the_window_of_message_time_are_dropped_at_any_batch_size() {
    for max_row in [1, 1000] {
        let mut job = job(1, "key numeric, n int CHECK (n > 0)");
        job.set("kafka.commit.max_row", max_row).set("kafka.output.filter", "(jdata->>'n')::int <> 99");
        let messages = [
            (0, "1", 1),
            (3, "1.00", 2),
            (5, "1", 3),
            (8, "1", 4),
            (1, "1", 5),
            (0, "null", 6),
            (0, "null", 7),
            (0, "2", -1),
            (0, "2", 99),
            (0, "2", 8),
            (0, "2", -2),
        ];
        job.topic.send(messages.map(|(hours, key, n)| at(hours, 0, &format!(r#"{{"key":{key},"n":{n}}}"#))));
        let summary = job.load();
        assert_eq!(job.events("n"), ["1", "3", "6", "7", "8"]);
        assert_eq!((summary.duplicates, summary.rejected, summary.filtered), (4, 1, 1));
    }
}

#[test]
fn each_key_is_loaded_once_across_partitions_copies_and_kills() {
    let mut job = job(4, "key text PRIMARY KEY");
    job.set("kafka.input.assignment", "group")
        .set("kafka.commit.max_row", 100)
        .set("kafka.input.options.session.timeout.ms", 6000);
    let key = |n: i64| format!(r#"{{"key":"{}{n}"}}"#, "long".repeat(n as usize % 2 * 20));
    job.topic.send((0..4).flat_map(|partition| (0..5000).map(move |n| at(0, partition, &key(n)))));
    let mut copies = [job.start(&["load"]), job.start(&["load"])];
    copies[0].wait_until("some keys are loaded", || job.db.count("events") > 500);
    copies.iter().for_each(|copy| copy.signal(Signal::SIGKILL));
    job.set("kafka.input.assignment", "all").load();
    assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (5000, 0));
    assert_eq!(job.check()["totals"]["duplicates"], 15_000);
}

#[test]
fn old_keys_go_by_the_slowest_partition_that_has_unread_messages_and_never_past_now() {
    let mut job = job(2, "key int");
    let keys = |job: &Job| job.db.count("events_dedup WHERE latest < 9e18");
    job.topic.send([at(0, 0, r#"{"key":1}"#), at(0, 1, r#"{"key":2}"#)]);
    job.load();
    // Partition 1 stays behind, held up by a lock that only its next row waits for.
    job.db.execute("CREATE UNIQUE INDEX ON events (key) WHERE key = 4");
    let mut blocker = job.db.connect();
    blocker.batch_execute("BEGIN; INSERT INTO events VALUES (4)").unwrap();
    job.topic.send([at(10, 0, r#"{"key":3}"#), at(1, 1, r#"{"key":4}"#), at(2, 1, r#"{"key":1}"#)]);
    let mut load = job.set("kafka.commit.max_row", 1).start(&["load"]);
    load.wait_for_log("lock timeout");
    blocker.batch_execute("ROLLBACK").unwrap();
    load.wait_until("the old keys are gone", || keys(&job) == 1 && job.db.count("events") == 4);
    assert_eq!(load.stop(Signal::SIGTERM).succeeds().summary().duplicates, 1);

    let now = chrono::Utc::now().timestamp_millis();
    let recent = |minutes: i64, value: &str| Message {
        epoch_millis: Some(now + minutes * 60_000),
        partition: Some(0),
        ..value.into()
    };
    job.topic.send([recent(-200, r#"{"key":5}"#), recent(55, r#"{"key":6}"#)]);
    job.load();
    assert_eq!(keys(&job), 2);
}

#[test]
fn a_reset_into_an_emptied_table_fills_it_again() {
    let job = job(1, "key int");
    job.topic.send([at(0, 0, r#"{"key":1}"#), at(1, 0, r#"{"key":1}"#)]);
    job.load();
    let reset = || job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds().summary().loaded;
    assert_eq!(reset(), 0);
    job.db.execute("TRUNCATE events");
    assert_eq!(reset(), 1);
}

#[test]
fn a_reset_into_an_emptied_table_that_is_killed_after_its_claim_still_fills_it() {
    let mut job = job(1, "key int");
    job.topic.send([at(0, 0, r#"{"key":1}"#)]);
    job.load();
    job.db.execute("TRUNCATE events");
    let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
    proxy.lay_trap("COMMIT\0", Mishap::SwallowReply);
    job.start(&["load", "--force-reset-earliest"]).wait_until("it has claimed", || proxy.has_swallowed_a_reply());
    assert_eq!(job.set("dgkafka.url", direct).load().loaded, 1);
}
