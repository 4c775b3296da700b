//! How a load ends while its services are down or silent.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::numbered::{job, job_on};
use crate::harness::{Job, Network, Proxy, Running, Service, ids};

/// Signals all at once, since each may take its whole time.
#[track_caller]
fn assert_signals_end(loads: Vec<Running>) {
    let signalled = Instant::now();
    loads.iter().zip([Signal::SIGTERM, Signal::SIGINT].iter().cycle()).for_each(|(load, it)| load.signal(*it));
    for load in loads {
        let finished = load.finish();
        assert!(signalled.elapsed() < Duration::from_secs(10), "it took {:?}; {finished}", signalled.elapsed());
        finished.succeeds();
    }
}

#[test]
fn a_signal_ends_a_load_within_ten_seconds_when_every_service_is_silent_or_down() {
    let (kafka, brokers) = Service::kafka();
    for network in [Network::Silent, Network::Down] {
        let (mut jobs, mut proxies, mut loads) = (Vec::new(), Vec::new(), Vec::new());
        for (assignment, is_database_hit) in [("all", true), ("group", true), ("all", false), ("group", false)] {
            let mut job = job_on(&brokers, 2);
            job.set("kafka.input.assignment", assignment);
            proxies.extend(is_database_hit.then(|| Proxy::before_database(&mut job)));
            loads.push(job.running());
            jobs.push(job);
        }
        proxies.iter().for_each(|proxy| proxy.set(network));
        if network == Network::Silent {
            kafka.signal(Signal::SIGSTOP)
        } else {
            kafka.crash()
        }
        loads.iter_mut().for_each(|load| load.wait_for_log(if network == Network::Silent { "answer" } else { "WARN" }));
        assert_signals_end(loads);
        jobs.iter().for_each(|job| job.assert_each_once(10));
        if network == Network::Silent {
            kafka.signal(Signal::SIGCONT);
        }
    }
}

/// A `--quit-at-eof` run that has begun, and cannot finish before the returned session ends.
fn held_run(job: &Job) -> (Running, postgres::Client) {
    job.db.execute(
        "CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
        CREATE TRIGGER pass_gate BEFORE INSERT ON events FOR EACH ROW EXECUTE PROCEDURE pass_gate()",
    );
    let mut gate = job.db.connect();
    gate.batch_execute("SELECT pg_advisory_lock(1)").unwrap();
    let mut load = job.start(&["load", "--quit-at-eof"]);
    load.wait_until("it writes", || job.sessions("wait_event = 'advisory'") > 0);
    (load, gate)
}

#[test]
fn quit_at_eof_gives_up_on_a_database_that_is_down_or_silent() {
    let runs = [Network::Down, Network::Silent].map(|network| {
        let mut job = job(1);
        let proxy = Proxy::before_database(&mut job);
        job.topic.send(ids(0..10));
        let (load, _gate) = held_run(&job);
        proxy.set(network);
        (load, proxy, job)
    });
    for (load, proxy, job) in runs {
        load.finish().exits(4).logs("gave up after 30 seconds");
        // Closing the connections frees what the abandoned transaction holds.
        proxy.set(Network::Down);
        proxy.set(Network::Up);
        assert_eq!(job.load().loaded, 10);
    }
}

#[test]
fn quit_at_eof_gives_up_on_a_broker_that_dies_in_mid_load() {
    const MESSAGES: u64 = 100;
    let (kafka, brokers) = Service::kafka();
    let mut job = job_on(&brokers, 1);
    job.set("kafka.commit.max_row", 1);
    // Far more than the loader reads ahead.
    let padded = (0..MESSAGES).map(|id| format!(r#"{{"id":{id},"padding":"{}"}}"#, "x".repeat(500_000)));
    job.topic.send(padded);
    let (load, gate) = held_run(&job);
    kafka.crash();
    drop(gate);
    let loaded = load.finish().exits(3).logs("gave up after 30 seconds").summary().loaded;
    job.assert_each_once(loaded);
}
