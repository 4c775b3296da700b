//! However messages are batched, the outcome is that of inserting their rows one by one.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::harness::Route;

/// Rows fail on their own, or because of an earlier row, and at each stage of a statement.
const COLUMNS: &str = "n int, id int UNIQUE, qty smallint CHECK (qty <> 0), host text CHECK (host::inet IS NOT NULL),
    slot int UNIQUE DEFERRABLE INITIALLY DEFERRED, day date";

/// The members of a JSON object.
fn row() -> impl Strategy<Value = String> {
    let qty = prop_oneof![20 => Just("1"), 1 => Just("0"), 1 => Just("70000")];
    let host = prop_oneof![30 => Just("192.0.2.1"), 1 => Just("nowhere")];
    let day = prop_oneof![20 => Just("2024-03-01"), 3 => Just("March 2 2024"), 1 => Just("Smarch 2")];
    (0..500, qty, host, 0..900, day).prop_map(|(id, qty, host, slot, day)| {
        format!(r#""id":{id},"qty":{qty},"host":"{host}","slot":{slot},"day":"{day}""#)
    })
}

fn assert_as_one_by_one(route: Route, most_parts: usize) {
    let mut job = route.job(COLUMNS);
    job.set("kafka.input.split", most_parts > 1).db.execute(&format!("CREATE TABLE expected ({COLUMNS})"));
    let mut runner = TestRunner::deterministic();
    let mut offset = 0;
    for max_row in [1, 2, 7, 64, 10_000] {
        job.db.execute("TRUNCATE events, events_rejects, expected");
        let (mut messages, mut refused) = (Vec::new(), Vec::new());
        for rows in vec(vec(row(), 1..=most_parts), 240 / (most_parts + 1)).new_tree(&mut runner).unwrap().current() {
            let mut documents = Vec::new();
            for (part, members) in rows.iter().enumerate() {
                let document = format!(r#"{{"n":{},{members}}}"#, offset * 10 + part);
                let insert =
                    format!("INSERT INTO expected SELECT * FROM json_populate_record(NULL::expected, '{document}')");
                refused.extend(job.db.try_rows(&insert).err().map(|_| format!("{offset}|{part}")));
                documents.push(document);
            }
            messages.push(documents.join("\n"));
            offset += 1;
        }
        job.topic.send(messages);
        let summary = job.set("kafka.commit.max_row", max_row).load();
        let expected = job.db.rows("TABLE expected ORDER BY n");
        assert!(refused.len() > 5 && expected.len() > 50, "the sample should have both outcomes");
        assert_eq!(job.events("n, id, qty, host, slot, day"), expected, "max_row {max_row}");
        assert_eq!(job.rejects("message_offset, part"), refused, "max_row {max_row}");
        assert_eq!(summary.loaded_and_rejected(), (expected.len() as u64, refused.len() as u64));
    }
}

#[test]
fn each_batch_size_refuses_the_same_rows() {
    Route::BOTH.into_iter().for_each(|route| assert_as_one_by_one(route, 1));
}

#[test]
fn a_refused_row_of_a_split_message_costs_only_itself() {
    Route::BOTH.into_iter().for_each(|route| assert_as_one_by_one(route, 6));
}

#[test]
fn a_row_that_refers_to_a_refused_row_is_refused_too() {
    for max_row in [1, 100] {
        let mut job = Route::Copy.job("id int PRIMARY KEY, parent int REFERENCES events");
        job.topic.send([r#"{"id":1}"#, r#"{"id":2,"parent":9}"#, r#"{"id":3,"parent":2}"#, r#"{"id":4,"parent":1}"#]);
        job.set("kafka.commit.max_row", max_row).load();
        assert_eq!(job.events("id"), ["1", "4"]);
    }
}
