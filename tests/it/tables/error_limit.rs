//! When rejects stop a load.

use std::iter::repeat_n;

use crate::harness::{Job, ids};

/// The loader can tell that the first is bad; only the database can tell of the second.
const BAD: [&str; 2] = ["not JSON", r#"{"id":-1}"#];

fn new_job() -> Job {
    Job::with_table("id int CHECK (id >= 0)")
}

/// `count` messages, of which each `nth` is `bad`.
fn mixed(count: u64, nth: usize, bad: &str) -> impl Iterator<Item = String> {
    ids(0..count).enumerate().map(move |(index, good)| if index % nth == nth - 1 { bad.into() } else { good })
}

#[test]
fn a_count_stops_the_run_at_the_first_reject_past_it_and_loses_nothing() {
    for bad in BAD {
        let mut job = new_job();
        job.set("kafka.output.error_limit", 2).topic.send(mixed(50, 10, bad));
        let run = job.try_load();
        assert_eq!(run.exits(7).logs("error_limit").logs("offset 29").summary().loaded_and_rejected(), (27, 2));
        job.set("kafka.output.error_limit", 0).try_load().exits(7);
        assert_eq!(job.set("kafka.output.error_limit", 3).load().loaded_and_rejected(), (18, 3));
        assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (45, 5));
    }
}

#[test]
fn a_share_is_of_the_last_ten_thousand_messages() {
    let mut job = new_job();
    job.set("kafka.output.error_limit", "1%").topic.send(mixed(25_000, 100, BAD[0]));
    assert_eq!(job.load().rejected, 250);
    job.topic.send(mixed(10_000, 50, BAD[0]));
    assert_eq!(job.try_load().exits(7).logs("1%").summary().rejected, 100);
}

#[test]
fn a_thousand_rejects_in_a_row_stop_every_run_until_a_limit_allows_them() {
    for bad in BAD {
        let mut job = new_job();
        job.topic.send(repeat_n(bad.to_owned(), 999).chain(ids(0..1)));
        assert_eq!(job.load().loaded_and_rejected(), (1, 999));
        job.topic.send(repeat_n(bad.to_owned(), 1000).chain(ids(1..2)));
        for _ in 0..2 {
            job.try_load().exits(7).logs("in a row");
        }
        job.set("kafka.output.error_limit", "100%").load();
        assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (2, 1999));
    }
}
