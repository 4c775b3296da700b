//! Aggregated and gzipped records.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use md5::{Digest, Md5};
use nix::sys::signal::Signal;

use super::{assert_loaded_once, job, job_of_ids};
use crate::harness::{Mishap, Target, ids};

/// A protobuf field that has a length.
fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let (mut bytes, mut length) = (vec![number << 3 | 2], content.len());
    while length > 127 {
        bytes.push(length as u8 | 128);
        length >>= 7;
    }
    [&bytes, &[length as u8][..], content].concat()
}

fn sealed(body: &[u8]) -> Vec<u8> {
    [&[0xf3, 0x89, 0x9a, 0xc2], body, &Md5::digest(body)].concat()
}

/// As the Kinesis Producer Library makes it. The messages have the keys `even` and `odd` in turn.
fn aggregate(messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut body = [field(1, b"even"), field(1, b"odd")].concat();
    for (message, key) in messages.into_iter().zip([0, 1].into_iter().cycle()) {
        body.extend(field(3, &[vec![1 << 3, key], field(3, message.as_ref())].concat()));
    }
    sealed(&body)
}

fn gzip(plain: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn each_message_of_a_record_has_its_own_key_and_index() {
    for target in [Target::Postgres, Target::ClickHouse] {
        let job = job(target);
        job.create_table("id bigint, _key text, _subsequence int, _sequence text, _stream text");
        let mixed = aggregate([gzip(r#"{"id":1}"#), br#"{"id":2}"#.to_vec(), b"{".to_vec()]);
        let numbers = job.topic.put([("a", gzip(r#"{"id":0}"#)), ("b", mixed), ("c", sealed(&[]))]);
        let summary = job.load();
        assert_eq!((summary.loaded, summary.rejected, summary.tombstones), (3, 1, 1));
        assert_eq!(job.events("id, _key, _subsequence"), ["0|a|0", "1|even|0", "2|odd|1"]);
        assert_eq!(job.events("_sequence"), [&numbers[0], &numbers[1], &numbers[1]].map(String::as_str));
        assert_eq!(job.db.row("SELECT DISTINCT _stream FROM events"), job.topic.name);
        assert_eq!(job.rejects("message_offset"), [format!("{}.000002", numbers[1])]);
    }
}

#[test]
fn a_kill_between_two_batches_of_one_record_repeats_and_skips_nothing() {
    let mut job = job_of_ids();
    job.set("kinesis.commit.max_row", 2).db.execute(
        "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
        CREATE TRIGGER wait BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.id = 2) EXECUTE PROCEDURE wait();
        SELECT pg_advisory_lock(1)",
    );
    let number = job.topic.send([aggregate(ids(0..3))]).remove(0);
    let mut load = job.start(&["load"]);
    load.wait_until("the first batch is stored", || job.db.count("events") == 2);
    assert_eq!(load.stop(Signal::SIGKILL).code, None);
    job.db.execute("SELECT pg_advisory_unlock(1)");
    assert_eq!(job.db.row("SELECT committed_offset FROM kafka_offset_summary"), format!("{number}.000002"));
    assert_ne!(job.check()["shards"][0]["seconds_behind"], 0.0);
    assert_eq!(job.load().read, 1);
    assert_loaded_once(&job, 3);
}

#[test]
fn an_unsettled_batch_that_ends_within_a_record_is_read_again_exactly() {
    for mishap in [Mishap::Hold, Mishap::SwallowReply] {
        let mut job = job(Target::ClickHouse);
        job.set("kinesis.commit.max_row", 4).create_table("id bigint");
        job.topic.send([aggregate(ids(0..6)), aggregate(ids(6..13))]);
        job.topic.split(0);
        job.topic.send(ids(13..20));
        job.leave_unsettled(mishap);
        job.set("kinesis.commit.max_row", 100).try_load().succeeds().logs("settling a batch of 4 messages");
        assert_loaded_once(&job, 20);
    }
}

#[test]
fn clickhouse_gets_each_message_once_though_kills_cut_batches_within_records() {
    let mut job = job(Target::ClickHouse);
    job.set("kinesis.commit.max_row", 7).create_table("id bigint");
    job.topic.send((0..30).map(|record| aggregate(ids(record * 100..(record + 1) * 100))));
    for _ in 0..6 {
        let before = job.db.count("events");
        let mut load = job.start(&["load"]);
        load.wait_until("it is in mid-load", || job.db.count("events") > before + 7);
        assert_eq!(load.stop(Signal::SIGKILL).code, None);
    }
    assert!(job.db.count("events") < 3000, "no kill came in mid-load");
    job.unset("kinesis.commit.max_row").load();
    assert_loaded_once(&job, 3000);
}

#[test]
fn a_record_that_cannot_be_unpacked_is_rejected_alone_and_kept_as_it_came() {
    let job = job_of_ids();
    let bomb = gzip(vec![b' '; 1 << 20]).repeat(65);
    let (mut cut, mut false_digest) = (gzip(r#"{"id":8}"#), aggregate(ids(9..10)));
    cut.truncate(cut.len() - 6);
    *false_digest.last_mut().unwrap() ^= 1;
    let bad = [bomb, cut, sealed(&[0x1a, 0x7f]), false_digest];
    job.topic.send(bad.iter().cloned().chain([gzip(r#"{"id":0}"#)]));
    assert_eq!(job.load().loaded_and_rejected(), (1, 4));
    let reasons = ["more than 64 MiB", "gzipped record is damaged", "aggregated record is damaged", "UTF-8"];
    for (found, wanted) in job.rejects("reason").iter().zip(reasons) {
        assert!(found.contains(wanted), "{found}");
    }
    assert_eq!(job.rejects("length(payload)"), bad.map(|record| record.len().to_string()));
}

#[test]
fn replay_finds_one_message_of_a_record_again() {
    let mut job = job(Target::Postgres);
    job.set("kinesis.output.exclude", vec!["secret"]).create_table("id smallint");
    job.topic.send([aggregate([r#"{"id":1}"#, r#"{"id":70000}"#, r#"{"id":2}"#])]);
    job.load();
    job.db.execute("ALTER TABLE events ALTER id TYPE int");
    job.run(&["replay"]).succeeds().prints("Replayed 1 rejects: 1 loaded");
    assert_eq!(job.events("id"), ["1", "2", "70000"]);
}

#[test]
fn replay_does_not_take_packed_bytes_for_a_message() {
    for target in [Target::Postgres, Target::ClickHouse] {
        let mut job = job(target);
        job.set("kinesis.input.format", "binary").map("data", "data").setup();
        job.topic.send([sealed(&[0x1a, 0x7f])]);
        assert_eq!(job.load().loaded_and_rejected(), (0, 1));
        job.run(&["replay"]).succeeds();
        assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (0, 1));
    }
}
