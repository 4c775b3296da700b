//! Where a load begins: `start_from`, forced resets, and what makes two runs the same job.

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use crate::harness::{Brokers, Database, Job, Message, Topic, ids, unique_name, wait_until};

/// Ids 0 to 3, a minute apart from 2024-03-01T00:00:00Z, which is 1709251200.
fn timed_job() -> Job {
    let topic = Topic::create(&Brokers::shared(), &unique_name(), 1, &[("retention.ms", "-1")]);
    let job = Job::of(Database::new(), topic);
    job.create_table("id int");
    let stamped = |(minute, text): (i64, String)| Message {
        epoch_millis: Some((1_709_251_200 + 60 * minute) * 1000),
        ..text.into()
    };
    job.topic.send((0..).zip(ids(0..4)).map(stamped));
    job
}

#[test]
fn forced_resets_move_the_job_and_say_by_how_much() {
    let job = timed_job();
    for dashes in ["--", "-"] {
        let reset = |flag: &str, expected: u64, words: &str| {
            let flag = format!("{dashes}force-reset-{flag}");
            let arguments: Vec<&str> = ["load", "-quit-at-eof"].into_iter().chain(flag.split(' ')).collect();
            assert_eq!(job.run(&arguments).succeeds().logs(words).summary().loaded, expected, "{flag}");
        };
        job.load();
        reset("earliest", 4, "repeat 4 messages and skip 0");
        reset("timestamp 2024-03-01T01:01:30+01:00", 2, "repeat 2 messages");
        reset("timestamp=1709251260", 3, "repeat 3 messages");
    }
    for flag in ["--force-reset-latest", "-force-reset-latest", "--force-reset-timestamp=2999-01-01"] {
        job.topic.send(ids(10..13));
        assert_eq!(job.run(&["load", "--quit-at-eof", flag]).succeeds().logs("skip 3").summary().read, 0);
    }
    job.topic.send(ids(20..21));
    assert_eq!(job.load().read, 1);
}

#[test]
fn start_from_counts_on_the_first_run_only() {
    for (start, expected) in [("earliest", "0 1 2 3 9"), ("latest", "9"), ("2024-03-01T00:02:00Z", "2 3 9")] {
        let mut job = timed_job();
        job.set("kafka.input.start_from", start).load();
        job.topic.send(ids(9..10));
        assert_eq!(job.load().read, 1);
        assert_eq!(job.events("id").join(" "), expected);
    }
}

#[test]
fn start_from_group_goes_on_from_another_consumers_offsets() {
    let (mut job, group) = (timed_job(), unique_name());
    let consumer: BaseConsumer = job.topic.brokers.client(&[("group.id", &group)]).create().unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset(&job.topic.name, 0, Offset::Offset(3)).unwrap();
    wait_until("the group takes the offset", || consumer.commit(&offsets, CommitMode::Sync).is_ok());
    job.set("kafka.input.consumer_group", group).set("kafka.input.start_from", "group").load();
    assert_eq!(job.events("id"), ["3"]);
}

#[test]
fn a_renamed_group_needs_start_from_to_load_into_a_table_with_rows() {
    let mut job = timed_job();
    job.load();
    job.set("kafka.input.consumer_group", unique_name());
    job.try_load().exits(2).logs("has rows already").logs("start_from");
    job.run(&["check"]).exits(2).prints("start_from");
    assert_eq!(job.db.count("events"), 4);
    assert_eq!(job.set("kafka.input.start_from", "earliest").load().loaded, 4);
}

#[test]
fn every_spelling_of_a_table_is_the_same_job_and_another_table_is_another() {
    let mut job = timed_job();
    job.set("kafka.input.consumer_group", unique_name()).set("kafka.input.start_from", "earliest").load();
    for spelling in ["public.events", "EVENTS", "\"public\".\"events\""] {
        assert_eq!(job.set("kafka.output.output_table", spelling).load().read, 0, "{spelling}");
    }
    job.db.execute("CREATE TABLE second (id int)");
    job.set("kafka.output.output_table", "second").setup();
    assert_eq!(job.load().loaded, 4);
    assert_eq!(job.db.count("kafka_offset_summary"), 2);
}
