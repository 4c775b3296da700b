//! A network that loses what goes to the database, or what comes back.

use super::numbered::{Stream, job};
use crate::harness::{Mishap, Network, Proxy, ids};

/// After the first mishap, the next COMMIT is that of the loader's new claim.
fn lose_commits(mishaps: &[Mishap]) {
    let mut job = job(1);
    let proxy = Proxy::before_database(&mut job);
    let mut load = job.running();
    mishaps.iter().for_each(|mishap| proxy.lay_trap("COMMIT\0", *mishap));
    job.topic.send(ids(10..20));
    load.wait_until("the commits are hit", || proxy.is_sprung());
    job.topic.send(ids(20..30));
    assert_eq!(job.end_with(load, 30).summary().loaded, 30);
}

#[test]
fn a_commit_that_never_arrived_is_made_again_and_counted_once() {
    lose_commits(&[Mishap::CutRequest]);
}

#[test]
fn a_commit_whose_connection_broke_before_the_reply_is_stored_and_counted_once() {
    lose_commits(&[Mishap::CutReply]);
}

#[test]
fn a_commit_whose_reply_never_comes_is_stored_and_counted_once() {
    lose_commits(&[Mishap::SwallowReply]);
}

#[test]
fn a_commit_is_counted_also_when_the_reply_to_the_next_claim_is_lost_too() {
    lose_commits(&[Mishap::CutReply, Mishap::CutReply]);
}

#[test]
fn a_load_resumes_after_the_network_was_silent() {
    let mut job = job(3);
    let proxy = Proxy::before_database(&mut job);
    let (stream, mut load) = (Stream::start(&job.topic), job.start(&["load"]));
    stream.wait_for_progress(&job, &mut load);
    proxy.set(Network::Silent);
    load.wait_for_log("has not answered");
    proxy.set(Network::Up);
    stream.wait_for_progress(&job, &mut load);
    let count = stream.finish();
    assert_eq!(job.end_with(load, count).summary().loaded, count);
}
