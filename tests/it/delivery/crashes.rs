//! kill -9 in mid-load.

use nix::sys::signal::Signal;

use crate::harness::{Database, Job, Route, Topic, ids};

const MESSAGES: u64 = 30_000;

#[test]
fn every_offset_is_stored_once_however_often_the_loader_is_killed() {
    for route in Route::BOTH {
        let mut job = Job::of(Database::new(), Topic::new(4));
        job.set("kafka.commit.max_row", 100);
        route.create_table(&mut job, "id int CHECK (id % 500 <> 0), _partition int, _offset bigint");
        let stored = "(SELECT _partition, _offset FROM events
            UNION ALL SELECT partition_id::int, message_offset FROM events_rejects) stored";
        let mut kills_with_a_backlog = 0;
        for round in 0..6 {
            job.topic.send(ids(round * MESSAGES / 6..(round + 1) * MESSAGES / 6));
            let before = job.db.count(stored);
            let mut load = job.start(&["load"]);
            load.wait_until("it is in mid-load", || job.db.count(stored) > before + round * 200);
            assert_eq!(load.stop(Signal::SIGKILL).code, None);
            kills_with_a_backlog += u64::from(job.db.count(stored) < (round + 1) * MESSAGES / 6);
            let agree =
                format!("SELECT count(*) = (SELECT sum(committed_offset) FROM kafka_offset_summary) FROM {stored}");
            assert_eq!(job.db.row(&agree), "t", "rows and offsets commit together");
        }
        assert!(kills_with_a_backlog > 0, "no kill came in mid-load");
        job.load();
        let counts = format!("SELECT count(*), count(DISTINCT stored), max(_offset) + 1 FROM {stored}");
        assert_eq!(job.db.row(&counts), format!("{MESSAGES}|{MESSAGES}|{}", MESSAGES / 4));
        let totals = &job.check()["totals"];
        assert_eq!([&totals["read"], &totals["rejected"]], [MESSAGES, MESSAGES / 500]);
    }
}
