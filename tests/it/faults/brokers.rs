//! A broker that restarts or falls silent.

use nix::sys::signal::Signal;

use super::numbered::{Stream, job, job_on};
use crate::harness::{Service, ids};

#[test]
fn a_load_resumes_after_each_restart_of_its_broker_and_after_its_silence() {
    let (kafka, brokers) = Service::kafka();
    let jobs = ["all", "group"].map(|assignment| {
        let mut job = job_on(&brokers, 3);
        job.set("kafka.input.assignment", assignment);
        job
    });
    let mut runs = jobs.each_ref().map(|job| (job, Stream::start(&job.topic), job.start(&["load"])));
    for _ in 0..5 {
        runs.iter_mut().for_each(|(job, stream, load)| stream.wait_for_progress(job, load));
        kafka.stop();
        kafka.start();
    }
    runs.iter_mut().for_each(|(job, stream, load)| stream.wait_for_progress(job, load));
    let logged = runs[0].2.stderr().len();
    kafka.signal(Signal::SIGSTOP);
    runs[0].2.wait_for_log_after(logged, "cannot");
    kafka.signal(Signal::SIGCONT);
    for (job, stream, mut load) in runs {
        stream.wait_for_progress(job, &mut load);
        let count = stream.finish();
        assert_eq!(job.end_with(load, count).summary().loaded, count);
    }
}

#[test]
fn a_consumer_that_stops_fetching_with_no_error_is_replaced() {
    let mut job = job(1);
    // With these, the client takes a rest of five minutes once its queue is full.
    let options = [("queued.min.messages", 100), ("fetch.queue.backoff.ms", 300_000)];
    job.set("kafka.input.options", toml::Table::from_iter(options.map(|(key, value)| (key.into(), value.into()))));
    let (mut load, mut count) = (job.start(&["load"]), 0);
    while !load.stderr().contains("has stalled") {
        assert!(count < 100_000, "the client never took its rest");
        job.topic.send(ids(count..count + 5000));
        count += 5000;
        job.wait_for_rows(&mut load, count);
    }
    assert_eq!(job.end_with(load, count).summary().loaded, count);
}
