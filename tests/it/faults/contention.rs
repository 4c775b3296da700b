//! Other sessions that hold what the load needs.

use std::thread;
use std::time::{Duration, Instant};

use super::numbered::job;
use crate::harness::{ids, wait_until};

#[test]
fn a_batch_that_loses_a_deadlock_is_written_again() {
    let job = job(1);
    job.db.execute(
        "CREATE FUNCTION take_locks() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock(n) FROM generate_series(1, 3) n; RETURN NEW; END';
        CREATE TRIGGER take_locks BEFORE INSERT ON events FOR EACH ROW EXECUTE PROCEDURE take_locks();
        SELECT pg_advisory_lock(2)",
    );
    let mut rival = job.db.connect();
    rival.batch_execute("SET deadlock_timeout = '1h'; BEGIN; SELECT pg_advisory_xact_lock(3)").unwrap();
    job.topic.send(ids(0..10));
    let mut load = job.start(&["load"]);
    // Lock 2 keeps the loader back until the rival waits, so that it is the loader who closes the circle.
    load.wait_until("it has lock 1", || job.sessions("wait_event = 'advisory'") == 1);
    let rival = thread::spawn(move || rival.batch_execute("SELECT pg_advisory_xact_lock(1); COMMIT"));
    wait_until("the rival waits for it", || job.sessions("wait_event = 'advisory'") == 2);
    job.db.execute("SELECT pg_advisory_unlock(2)");
    rival.join().unwrap().unwrap();
    job.end_with(load, 10).logs("deadlock detected");
}

#[test]
fn a_batch_that_waits_too_long_for_a_lock_is_written_again() {
    let job = job(1);
    let mut load = job.running();
    let mut rival = job.db.connect();
    rival.batch_execute("BEGIN; LOCK events").unwrap();
    job.topic.send(ids(10..20));
    load.wait_for_log("lock timeout");
    assert_eq!(job.offsets(), ["10"]);
    drop(rival);
    assert_eq!(job.end_with(load, 20).summary().loaded, 20);
}

#[test]
fn quit_at_eof_does_not_give_up_on_a_locked_table() {
    // The first wait, and then as long as a dead service gets.
    const PAST_PATIENCE: Duration = Duration::from_secs(10 + 30);
    let job = job(1);
    job.topic.send(ids(0..10));
    let mut rival = job.db.connect();
    rival.batch_execute("BEGIN; LOCK events").unwrap();
    let (mut load, started) = (job.start(&["load", "--quit-at-eof"]), Instant::now());
    while started.elapsed() < PAST_PATIENCE {
        load.wait_for_log_after(load.stderr().len(), "going on");
    }
    drop(rival);
    load.finish().succeeds();
    job.assert_each_once(10);
}
