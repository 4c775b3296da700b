//! Each message once, whatever happens to the loader or the source.

use nix::sys::signal::Signal;

use super::{TARGETS, job, job_of_ids, key};
use crate::harness::{Feed, Target, ids};

on_every_source!(
    a_run_reads_only_what_the_last_one_left,
    a_partition_keeps_its_order,
    every_message_is_stored_once_however_often_the_loader_is_killed,
    a_second_copy_fences_the_first,
    a_source_that_was_made_anew_stops_the_load_until_that_is_accepted,
    a_source_that_does_not_exist_is_named,
);

fn a_run_reads_only_what_the_last_one_left<F: Feed>() {
    for target in TARGETS {
        let job = job_of_ids::<F>(target, 3);
        assert_eq!(job.load().read, 0);
        job.topic.feed(ids(0..20).chain(["{".into(), String::new()]));
        let first = job.load();
        assert_eq!((first.loaded, first.rejected, first.tombstones), (20, 1, 1));
        assert_eq!(job.load().read, 0);
        job.topic.feed(ids(20..30));
        assert_eq!(job.load().read, 10);
        assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "30|30");
    }
}

fn a_partition_keeps_its_order<F: Feed>() {
    let mut job = job::<F>(Target::Postgres, 1);
    job.set(&key::<F>("commit.max_row"), 70).create_table("id bigint, place bigserial");
    job.topic.feed(ids(1..1501));
    job.load();
    assert_eq!(job.db.count("events WHERE id = place"), 1500);
}

fn every_message_is_stored_once_however_often_the_loader_is_killed<F: Feed>() {
    const ROUND: u64 = 600;
    for target in TARGETS {
        let mut job = job::<F>(target, 3);
        job.set(&key::<F>("commit.max_row"), 10).create_table("id bigint");
        let mut kills_with_a_backlog = 0;
        for round in 0..5 {
            job.topic.feed(ids(round * ROUND..(round + 1) * ROUND).chain(["{".into()]));
            let before = job.db.count("events");
            let mut load = job.start(&["load"]);
            load.wait_until("it is in mid-load", || job.db.count("events") > before + round * 10);
            assert_eq!(load.stop(Signal::SIGKILL).code, None);
            kills_with_a_backlog += u64::from(job.db.count("events") < (round + 1) * ROUND);
        }
        assert!(kills_with_a_backlog > 0, "no kill came in mid-load");
        job.unset(&key::<F>("commit.max_row")).load();
        assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "3000|3000");
        let report = job.check();
        assert_eq!([&report["totals"]["read"], &report["rejects"]], [3005, 5]);
    }
}

fn a_second_copy_fences_the_first<F: Feed>() {
    for target in TARGETS {
        let job = job_of_ids::<F>(target, 2);
        job.topic.feed(ids(0..10));
        let mut first = job.start(&["load"]);
        first.wait_until("it has loaded", || job.db.count("events") == 10);
        let mut second = job.start(&["load"]);
        second.wait_for_log("loading");
        job.topic.feed(ids(10..20));
        first.finish().exits(6).logs("fenced");
        second.wait_until("it has loaded", || job.db.count("events") >= 20);
        second.stop(Signal::SIGTERM).succeeds();
        assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "20|20");
    }
}

fn a_source_that_was_made_anew_stops_the_load_until_that_is_accepted<F: Feed>() {
    for target in TARGETS {
        let mut job = job_of_ids::<F>(target, 1);
        job.topic.feed(ids(0..2));
        job.load();
        job.topic.make_anew();
        job.topic.feed(ids(2..5));
        let recreated = format!("the {} was recreated", F::NOUN);
        job.try_load().exits(5).logs(&recreated).logs("--skip-lost");
        job.run(&["check"]).exits(5).prints(&recreated);
        assert_eq!(job.db.count("events"), 2);
        job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
        assert_eq!(job.load().read, 0);
        assert_eq!(job.events("id"), ["0", "1", "2", "3", "4"]);
        assert_eq!(job.db.count("events_rejects WHERE reason LIKE 'lost: %'"), 1);
    }
}

fn a_source_that_does_not_exist_is_named<F: Feed>() {
    let (mut job, key) = (job_of_ids::<F>(Target::Postgres, 1), key::<F>(&format!("input.{}", F::NOUN)));
    let missing = format!("{} no_such_thing does not exist", F::NOUN);
    job.set(&key, "no_such_thing").try_load().exits(3).logs(&missing).logs(&key);
    job.run(&["check"]).exits(3).prints(&missing);
    job.run(&["produce"]).exits(3).logs(&missing);
}
