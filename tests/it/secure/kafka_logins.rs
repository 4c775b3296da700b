//! TLS, client certificates and passwords, on a real broker.

use super::servers::{
    KAFKA_PASSWORD, KEY_PASSWORD, assert_kafka_refuses, assert_round_trip, kafka_file, kafka_job, set_options,
};
use crate::harness::{Database, Job, service_variable};

const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];

fn password_job(mechanism: &str, password: &str) -> Job {
    let options = [("sasl.mechanism", mechanism), ("sasl.username", "loader"), ("sasl.password", password)];
    kafka_job(Database::new(), "SASL", &options)
}

fn certificate_job(certificate: &str, key: &str) -> Job {
    let (certificate, key) = (kafka_file(certificate), kafka_file(key));
    kafka_job(Database::new(), "MUTUAL", &[("ssl.certificate.location", &certificate), ("ssl.key.location", &key)])
}

#[test]
fn messages_go_both_ways_over_tls() {
    assert_round_trip(&kafka_job(Database::new(), "TLS", &[]));
}

#[test]
fn a_broker_of_another_authority_is_refused() {
    let job = kafka_job(Database::new(), "TLS", &[("ssl.ca.location", &kafka_file("foreign.crt"))]);
    assert_kafka_refuses(&job, "certificate verify failed");
}

#[test]
fn a_broker_with_another_name_is_refused() {
    let mut job = kafka_job(Database::new(), "TLS", &[("broker.address.family", "v4")]);
    job.set("kafka.input.brokers", service_variable("KAFKA_TLS_BROKERS").replace("127.0.0.1", "localhost"));
    assert_kafka_refuses(&job, "certificate verify failed");
}

#[test]
fn a_client_certificate_logs_in() {
    assert_round_trip(&certificate_job("client.crt", "client.key"));
}

#[test]
fn a_locked_key_needs_its_password() {
    let mut job = certificate_job("client.crt", "locked.key");
    set_options(&mut job, &[("ssl.key.password", "wrong")]);
    job.try_load().exits(2).logs("ssl.key.location");
    set_options(&mut job, &[("ssl.key.password", KEY_PASSWORD)]);
    assert_round_trip(&job);
}

#[test]
fn a_missing_or_foreign_client_certificate_ends_the_run() {
    assert_kafka_refuses(&kafka_job(Database::new(), "MUTUAL", &[]), "certificate");
    assert_kafka_refuses(&certificate_job("stranger.crt", "stranger.key"), "certificate");
}

#[test]
fn each_password_mechanism_logs_in() {
    for mechanism in MECHANISMS {
        assert_round_trip(&password_job(mechanism, KAFKA_PASSWORD));
    }
}

#[test]
fn a_wrong_password_ends_the_run() {
    for mechanism in MECHANISMS {
        assert_kafka_refuses(&password_job(mechanism, "wrong"), "Authentication failed");
    }
}
