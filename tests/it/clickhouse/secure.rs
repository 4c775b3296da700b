//! Passwords, HTTPS and compression.

use super::job_with;
use crate::harness::{Job, Target, ids, service_variable, unique_name};

const PASSWORD: &str = "clickhouse-secret";

fn url(login: &str, host: &str) -> String {
    format!("https://{login}@{host}:{}/default", service_variable("CLICKHOUSE_SECURE_PORT"))
}

fn certificate(name: &str) -> String {
    format!("{}/{name}.crt", service_variable("CLICKHOUSE_CERTIFICATES"))
}

/// The tests' own client has no TLS, so the job makes its tables and `check` reads them.
fn secure_job() -> Job {
    let (mut job, table) = (Target::ClickHouse.job(1), unique_name());
    job.set("dgkafka.url", url(&format!("loader:{PASSWORD}"), "127.0.0.1"));
    job.set("dgkafka.sslrootcert", certificate("authority")).set("kafka.output.output_table", table);
    job.map("id", "(jdata->>'id')::int");
    job
}

/// Runs each command with all logging on. Each must end with `code`, and `load` must log `words`.
#[track_caller]
fn assert_ends(job: &Job, code: i32, words: &str) {
    for command in [&["setup"][..], &["check"], &["check", "--json"], &["preview"], &["replay"]] {
        job.run(&[command, &["-v"]].concat()).exits(code).never_shows(PASSWORD);
    }
    job.run(&["load", "--quit-at-eof", "-v"]).exits(code).logs(words).never_shows(PASSWORD);
}

#[test]
fn a_load_goes_over_https_with_a_password_in_the_url_or_beside_it() {
    let mut job = secure_job();
    job.topic.send(ids(0..5));
    assert_ends(&job, 0, "committed 5 messages");
    job.set("dgkafka.url", url("loader", "127.0.0.1")).set("dgkafka.password", PASSWORD);
    job.topic.send(ids(5..8));
    assert_ends(&job, 0, "committed 3 messages");
    assert_eq!(job.totals(["loaded"]), [8]);
}

#[test]
fn a_wrong_password_is_refused_and_not_shown() {
    let mut job = secure_job();
    assert_ends(job.set("dgkafka.url", url(&format!("loader:{PASSWORD}2"), "127.0.0.1")), 4, "password");
}

#[test]
fn a_certificate_of_another_authority_or_for_another_name_is_refused() {
    assert_ends(secure_job().set("dgkafka.sslrootcert", certificate("foreign")), 4, "certificate");
    assert_ends(secure_job().unset("dgkafka.sslrootcert"), 4, "certificate");
    assert_ends(secure_job().set("dgkafka.url", url(&format!("loader:{PASSWORD}"), "localhost")), 4, "certificate");
}

#[test]
fn a_mistake_in_the_url_does_not_show_the_password() {
    for mistake in
        [url(&format!("loader:a/{PASSWORD}"), "127.0.0.1"), url("loader", "127.0.0.1") + "?pasword=" + PASSWORD]
    {
        assert_ends(secure_job().set("dgkafka.url", mistake), 2, "dgkafka.url");
    }
}

#[test]
fn compressed_requests_and_replies_carry_the_same_rows() {
    let mut job = job_with("id Int32");
    let url = job.db.url();
    job.set("dgkafka.url", url + "?compress=1").topic.send(ids(0..5000).chain(["bad".into()]));
    assert_eq!(job.load().loaded_and_rejected(), (5000, 1));
    job.assert_ids_in("events", 5000);
}

#[test]
fn a_missing_database_is_named() {
    let mut job = Target::ClickHouse.job(1);
    let url = job.db.url() + "_absent";
    job.set("dgkafka.url", url).run(&["setup"]).exits(4).logs("_absent does not exist");
}
