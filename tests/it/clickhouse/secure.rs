//! Passwords, HTTPS and compression.

use super::job_with;
use crate::harness::{Job, Service, Target, ids};

const PASSWORD: &str = "clickhouse-secret";

/// The tests' own client has no TLS, so the job makes its tables, and `check` reads them.
struct Secured {
    job: Job,
    server: Service,
    port: i32,
}

impl Secured {
    fn new() -> Self {
        let ((server, port), mut job) = (Service::clickhouse_secure(), Target::ClickHouse.job(1));
        job.map("id", "(jdata->>'id')::int");
        let mut secured = Self { job, server, port };
        secured.trust("authority");
        secured.connect(&format!("loader:{PASSWORD}@127.0.0.1"), "");
        secured
    }

    fn trust(&mut self, name: &str) -> &mut Job {
        let path = self.server.path(&format!("certificates/{name}.crt"));
        self.job.set("dgkafka.sslrootcert", path.to_str().unwrap())
    }

    fn connect(&mut self, login_and_host: &str, query: &str) -> &mut Job {
        self.job.set("dgkafka.url", format!("https://{login_and_host}:{}/default{query}", self.port))
    }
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
    let mut it = Secured::new();
    it.job.topic.send(ids(0..5));
    assert_ends(&it.job, 0, "committed 5 messages");
    it.job.topic.send(ids(5..8));
    assert_ends(it.connect("loader@127.0.0.1", "").set("dgkafka.password", PASSWORD), 0, "committed 3 messages");
    assert_eq!(it.job.totals(["loaded"]), [8]);
}

#[test]
fn a_wrong_password_or_a_mistake_in_the_url_is_named_without_the_password() {
    let mut it = Secured::new();
    assert_ends(it.connect(&format!("loader:{PASSWORD}2@127.0.0.1"), ""), 4, "password");
    assert_ends(it.connect(&format!("loader:a/{PASSWORD}@127.0.0.1"), ""), 2, "dgkafka.url");
    assert_ends(it.connect("loader@127.0.0.1", &format!("?pasword={PASSWORD}")), 2, "dgkafka.url");
}

#[test]
fn a_certificate_for_another_name_or_of_another_authority_is_refused() {
    let mut it = Secured::new();
    assert_ends(it.connect(&format!("loader:{PASSWORD}@localhost"), ""), 4, "certificate");
    it.connect(&format!("loader:{PASSWORD}@127.0.0.1"), "");
    assert_ends(it.trust("foreign"), 4, "certificate");
    assert_ends(it.job.unset("dgkafka.sslrootcert"), 4, "certificate");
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
