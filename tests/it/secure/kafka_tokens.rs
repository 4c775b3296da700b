//! OAUTHBEARER, on a real broker that checks each token's signature and expiry.

use nix::sys::signal::Signal;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;

use super::servers::{assert_kafka_refuses, assert_round_trip, kafka_file, set_options};
use super::token_endpoint::TokenEndpoint;
use crate::harness::{Database, ids};

const HOUR: i64 = 3600;

#[test]
fn a_token_from_the_endpoint_logs_in() {
    let endpoint = TokenEndpoint::start(HOUR);
    assert_round_trip(&endpoint.job(Database::new()));
    assert!(!endpoint.issued().is_empty());
}

#[test]
fn a_load_outlives_its_tokens() {
    const SECONDS: i64 = 6;
    let endpoint = TokenEndpoint::start(SECONDS);
    let job = endpoint.job(Database::new());
    job.topic.send(ids(0..10));
    let mut load = job.start(&["load"]);
    load.wait_until("the first rows are in", || job.db.count("events") == 10);
    let expiry = chrono::Utc::now().timestamp() + SECONDS;
    load.wait_until("the tokens so far have expired", || chrono::Utc::now().timestamp() > expiry);
    job.topic.send(ids(10..20));
    load.wait_until("the later rows are in", || job.db.count("events") == 20);
    load.stop(Signal::SIGTERM).succeeds();
}

#[test]
fn a_load_waits_for_an_endpoint_that_is_down() {
    let endpoint = TokenEndpoint::start(HOUR);
    let job = endpoint.job(Database::new());
    job.topic.send(ids(0..10));
    endpoint.set_down(true);
    let mut load = job.start(&["load"]);
    load.wait_for_log("trying again");
    endpoint.set_down(false);
    load.wait_until("the rows are in", || job.db.count("events") == 10);
    load.stop(Signal::SIGTERM).succeeds().logs("Failed to acquire SASL OAUTHBEARER token");
}

#[test]
fn a_wrong_client_secret_ends_the_run() {
    let endpoint = TokenEndpoint::start(HOUR);
    let mut job = endpoint.job(Database::new());
    set_options(&mut job, &[("sasl.oauthbearer.client.secret", "wrong")]);
    assert_kafka_refuses(&job, "invalid_client");
}

#[test]
fn an_endpoint_of_another_authority_is_refused() {
    let endpoint = TokenEndpoint::start(HOUR);
    let mut job = endpoint.job(Database::new());
    set_options(&mut job, &[("https.ca.location", &kafka_file("foreign.crt"))]);
    assert_kafka_refuses(&job, "certificate");
    assert!(endpoint.issued().is_empty());
}

#[test]
fn a_token_that_the_broker_does_not_trust_ends_the_run() {
    let endpoint = TokenEndpoint::signing_with(PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap(), HOUR);
    assert_kafka_refuses(&endpoint.job(Database::new()), "invalid_token");
}
