//! A message replaces or deletes the row of its key.

use std::collections::BTreeMap;

use nix::sys::signal::Signal;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::keyed;
use crate::harness::{Database, Job, Message, Topic};

fn upserting(mut job: Job, match_columns: &[&str]) -> Job {
    job.set("kafka.output.mode", "upsert").set("kafka.output.match_columns", match_columns.to_vec());
    job.set("kafka.output.delete_when", "jdata->>'gone' = 'yes'");
    job
}

#[test]
fn the_last_good_message_of_a_key_wins_at_any_batch_size_and_through_a_kill() {
    let events =
        prop::collection::vec((0..40, 0..10), 1500).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    for (key_type, max_row) in [("int", 1), ("int", 7), ("int", 5000), ("oid", 300)] {
        let mut job = upserting(Job::of(Database::new(), Topic::new(2)), &["id"]);
        job.set("kafka.commit.max_row", max_row)
            .create_table(&format!("id {key_type} PRIMARY KEY, n int NOT NULL CHECK (n >= 0)"));
        let mut expected = BTreeMap::new();
        let message = |(n, (id, kind)): (usize, &(i32, i32))| {
            let value = match kind {
                0 => expected.remove(id).and(None),
                1 => Some(format!(r#"{{"id":{id},"gone":"yes"}}"#)).inspect(|_| _ = expected.remove(id)),
                2 => Some(format!(r#"{{"id":{id},"n":-1}}"#)),
                _ => Some(format!(r#"{{"id":{id},"n":{n}}}"#)).inspect(|_| _ = expected.insert(*id, n)),
            };
            Message { partition: Some(id % 2), ..keyed(&id.to_string(), value.as_deref()) }
        };
        job.topic.send(events.iter().enumerate().map(message).collect::<Vec<_>>());
        let mut load = job.start(&["load"]);
        load.wait_until("it has begun", || job.db.count("events") > 0);
        assert_eq!(load.stop(Signal::SIGKILL).code, None);
        job.load();
        assert_eq!(
            job.events("id, n"),
            expected.iter().map(|(id, n)| format!("{id}|{n}")).collect::<Vec<_>>(),
            "{key_type} {max_row}"
        );
        assert_eq!(job.check()["totals"]["read"], 1500);
    }
}

#[test]
fn a_tombstones_key_names_the_match_columns() {
    let job = upserting(Job::new(), &["shop", "day"]);
    job.create_table("shop text, day date, PRIMARY KEY (shop, day)");
    job.topic.send(["a", "b", "c"].map(|shop| format!(r#"{{"shop":"{shop}","day":"1999-01-08"}}"#)));
    job.topic.send(
        [r#"{"Shop":"a","day":"1999-01-08"}"#, r#"{"shop":"b","day":"Jan 8 1999"}"#, r#"{"shop":"c"}"#, "c"]
            .map(|key| keyed(key, None)),
    );
    job.topic.send([Message::default(), r#"{"shop":"no day"}"#.into()]);
    let summary = job.load();
    assert_eq!((summary.tombstones, summary.rejected), (3, 3));
    assert_eq!(job.events("shop"), ["c"]);
}

#[test]
fn a_message_replaces_the_whole_row_but_for_a_number_that_it_drew() {
    let job = upserting(Job::new(), &["name"]);
    job.create_table("name text UNIQUE, id serial, colour text DEFAULT 'grey', size int");
    for message in [r#"{"name":"a","colour":"red","size":1}"#, r#"{"name":"a"}"#] {
        job.topic.send([message]);
        job.load();
    }
    assert_eq!(job.events("*"), ["a|1|grey|NULL"]);
}

#[test]
fn a_table_with_no_unique_index_on_the_match_columns_is_refused() {
    let job = upserting(Job::new(), &["id"]);
    job.db.execute("CREATE TABLE events (id int)");
    job.run(&["setup"]).exits(2).logs("CREATE UNIQUE INDEX ON public.events (\"id\")");
    job.run(&["replay"]).exits(2).logs("--force-reset-timestamp");
}

#[test]
fn the_last_document_of_a_split_message_wins_where_only_the_database_can_compare_keys() {
    let mut job = upserting(Job::new(), &["id"]);
    job.set("kafka.input.split", true).create_table("id oid PRIMARY KEY, n int");
    let documents: Vec<String> = (0..12).map(|n| format!(r#"{{"id":{},"n":{n}}}"#, n % 2)).collect();
    job.topic.send([documents[..5].join("\n"), documents[5..].join("\n")]);
    assert_eq!(job.load().rejected, 0);
    assert_eq!(job.events("id, n"), ["0|10", "1|11"]);
}
