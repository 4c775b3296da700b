//! Where a job begins, and how it is moved.

use chrono::{SecondsFormat, Utc};

use super::{TARGETS, job_of_ids, key};
use crate::harness::{Feed, Target, ids, wait_until};

on_every_source!(
    start_from_latest_skips_what_is_there_and_nothing_that_comes_between_runs,
    start_from_a_time_begins_with_the_first_message_of_that_time,
    forced_resets_repeat_and_skip_messages,
    a_reset_judges_the_rejects_that_it_goes_back_over_anew,
);

/// A millisecond after every message so far.
fn moment() -> String {
    let since = Utc::now();
    wait_until("the clock has moved", || (Utc::now() - since).num_milliseconds() > 1);
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

fn start_from_latest_skips_what_is_there_and_nothing_that_comes_between_runs<F: Feed>() {
    for target in TARGETS {
        let mut job = job_of_ids::<F>(target, 2);
        job.topic.feed(ids(0..6));
        job.set(&key::<F>("input.start_from"), "latest");
        assert_eq!([job.load().read, job.load().read], [0, 0]);
        job.topic.feed(ids(6..9));
        job.load();
        assert_eq!(job.events("id"), ["6", "7", "8"]);
    }
}

fn start_from_a_time_begins_with_the_first_message_of_that_time<F: Feed>() {
    let mut job = job_of_ids::<F>(Target::Postgres, 2);
    job.topic.feed(ids(0..6));
    job.set(&key::<F>("input.start_from"), moment());
    job.topic.feed(ids(6..9));
    job.load();
    assert_eq!(job.events("id"), ["6", "7", "8"]);
}

fn forced_resets_repeat_and_skip_messages<F: Feed>() {
    for target in TARGETS {
        let job = job_of_ids::<F>(target, 2);
        let reset = |flags: &[&str]| job.run(&[&["load", "--quit-at-eof"], flags].concat()).succeeds().summary().read;
        job.topic.feed(ids(0..6));
        let middle = moment();
        job.topic.feed(ids(6..10));
        assert_eq!(job.load().read, 10);
        assert_eq!(reset(&["--force-reset-timestamp", &middle]), 4);
        assert_eq!(reset(&["--force-reset-earliest"]), 10);
        assert_eq!(reset(&["--force-reset-timestamp", "1990-01-01"]), 10);
        job.topic.feed(ids(10..15));
        assert_eq!(reset(&["--force-reset-latest"]), 0);
        assert_eq!(reset(&["--force-reset-timestamp", "2999-01-01"]), 0);
        job.topic.feed(ids(15..16));
        assert_eq!(job.load().read, 1);
        assert_eq!(job.db.count("events"), 35);
    }
}

fn a_reset_judges_the_rejects_that_it_goes_back_over_anew<F: Feed>() {
    for target in TARGETS {
        let job = job_of_ids::<F>(target, 1);
        job.topic.feed(["early"]);
        let middle = moment();
        job.topic.feed(["late"]);
        job.load();
        job.run(&["load", "--quit-at-eof", "--force-reset-timestamp", &middle]).succeeds().prints("1 rejected");
        assert_eq!(job.db.count("events_rejects"), 2);
        job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds().prints("2 rejected");
        assert_eq!(job.db.count("events_rejects"), 2);
    }
}
