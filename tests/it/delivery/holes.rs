//! Offsets that hold no message to load: transaction markers, aborted and compacted messages.

use rdkafka::admin::AdminOptions;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message as _, Offset, TopicPartitionList};

use crate::harness::{Brokers, DEADLINE, Database, Job, Message, Sender, Topic, ids, unique_name, wait_until};

fn offset_in(topic: &Topic, offset: i64) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    list.add_partition_offset(&topic.name, 0, Offset::Offset(offset)).unwrap();
    list
}

#[test]
fn a_log_that_ends_on_transaction_markers_is_loaded_to_its_end() {
    let job = Job::with_table("id int");
    for (end, expected, log_end) in [(Sender::commit as fn(Sender), 3, 4), (Sender::abort, 0, 8)] {
        let sender = Sender::begin(&job.topic);
        sender.send(ids(0..3));
        end(sender);
        wait_until("the marker is written", || job.topic.bounds(0) == Some((0, log_end)));
        assert_eq!(job.try_load().succeeds().never_shows("WARN").summary().read, expected);
        assert_eq!(job.check()["lag"], 0);
    }
    assert_eq!(job.events("id"), ["0", "1", "2"]);
}

#[test]
fn only_committed_transactions_are_loaded() {
    let job = Job::with_table("id int");
    let [committed, aborted, open] = [1, 2, 3].map(|id| {
        let sender = Sender::begin(&job.topic);
        sender.send(ids(id..id + 1));
        sender
    });
    committed.commit();
    aborted.abort();
    let mut load = job.start(&["load"]);
    load.wait_until("the committed row is in", || job.db.count("events") > 0);
    drop(load);
    job.load();
    assert_eq!(job.events("id"), ["1"]);
    let mut load = job.start(&["load"]);
    open.commit();
    load.wait_until("the last row is in", || job.db.count("events") > 1);
    assert_eq!(job.events("id"), ["1", "3"]);
}

#[test]
fn holes_from_compaction_are_not_loss() {
    let eager = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    let job = Job::of(Database::new(), Topic::create(&Brokers::shared(), &unique_name(), 1, &eager));
    job.create_table("id int");
    let keyed = |id: i64, key: &str| Message {
        key: Some(key.into()),
        // Times that are apart put each message in a segment of its own.
        epoch_millis: Some(1_709_251_200_000 + id * 1000),
        ..format!(r#"{{"id":{id}}}"#).into()
    };
    job.topic.send([keyed(0, "a")]);
    job.load();
    for (id, key) in [(1, "b"), (2, "b"), (3, "b"), (4, "c")] {
        job.topic.send([keyed(id, key)]);
    }
    wait_until("the log is compacted", || {
        let reader: BaseConsumer = job.topic.brokers.client(&[("group.id", &unique_name())]).create().unwrap();
        reader.assign(&offset_in(&job.topic, 1)).unwrap();
        reader.poll(DEADLINE).unwrap().unwrap().offset() == 3
    });
    job.try_load().succeeds().never_shows("WARN");
    assert_eq!(job.events("id"), ["0", "3", "4"]);
    assert_eq!(job.check()["lag"], 0);
}

#[test]
fn deleted_messages_are_loss_and_stop_the_load_until_it_is_accepted() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..2));
    job.load();
    job.topic.send(ids(2..7));
    Topic::block_on(job.topic.admin.delete_records(&offset_in(&job.topic, 5), &AdminOptions::new())).unwrap();
    job.try_load().exits(5).logs("offsets 2 to 4").logs("--skip-lost");
    job.run(&["check"]).exits(5).prints("offsets 2 to 4");
    job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
    assert_eq!(job.events("id"), ["0", "1", "5", "6"]);
    assert_eq!(job.rejects("message_offset, payload, reason ~ 'offsets 2 to 4'"), ["2|NULL|t"]);
}
