//! Each `sslmode`, and client certificates, on a real server.

use std::env;
use std::fs;
use std::process::Command;

use super::servers::{
    KEY_PASSWORD, PASSWORD, assert_refused, isolate, load_one, postgres_file, postgres_job, role_in, run,
    write_with_mode,
};
use crate::harness::{Finished, Job, ids};

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

fn url(job: &Job, user: &str, host: &str, query: &str) -> String {
    format!("postgres://{user}@{host}:{}/{}?{query}", job.db.server.port, job.db.name)
}

/// For each mode, how psql and the loader both get in: `plain`, `tls` or `refused`.
#[track_caller]
fn outcomes(group: &str, host: &str, roots: Option<&str>) -> [String; 6] {
    let mut job = postgres_job();
    let (role, path) = (role_in(&job, group), env::var("PATH").unwrap());
    let roots = roots.map(postgres_file).unwrap_or_default();
    let variables = [("PGPASSWORD", PASSWORD), ("PGSSLROOTCERT", &roots), ("PATH", &path)];
    MODES.map(|mode| {
        let url = url(&job, &role, host, &format!("sslmode={mode}"));
        let mut psql = Command::new("psql");
        let psql = Finished::run(isolate(psql.args(["-XwAtc", "SELECT transport()", &url]), &job, &variables));
        job.set("dgkafka.url", url);
        if psql.code == Some(0) {
            assert_eq!(load_one(&job, &variables), format!("{}|{role}", psql.stdout.trim()), "sslmode={mode}");
            return psql.stdout.trim().to_owned();
        }
        run(&job, &["load"], &variables).exits(4).never_shows("trying again");
        "refused".to_owned()
    })
}

#[test]
fn each_mode_matches_psql_on_a_trusted_server() {
    assert_eq!(outcomes("either", "127.0.0.1", Some("authority.crt")), ["plain", "plain", "tls", "tls", "tls", "tls"]);
}

#[test]
fn each_mode_matches_psql_where_the_server_demands_tls() {
    let found = outcomes("tls_only", "127.0.0.1", Some("authority.crt"));
    assert_eq!(found, ["refused", "tls", "tls", "tls", "tls", "tls"]);
}

#[test]
fn each_mode_matches_psql_where_the_server_forbids_tls() {
    let found = outcomes("plain_only", "127.0.0.1", Some("authority.crt"));
    assert_eq!(found, ["plain", "plain", "plain", "refused", "refused", "refused"]);
}

#[test]
fn each_mode_matches_psql_with_no_root_certificate() {
    assert_eq!(outcomes("either", "127.0.0.1", None), ["plain", "plain", "tls", "tls", "refused", "refused"]);
}

#[test]
fn each_mode_matches_psql_on_a_server_of_another_authority() {
    let found = outcomes("either", "127.0.0.1", Some("foreign.crt"));
    assert_eq!(found, ["plain", "plain", "plain", "refused", "refused", "refused"]);
}

#[test]
fn each_mode_matches_psql_on_a_server_with_another_name() {
    let found = outcomes("either", "localhost", Some("authority.crt"));
    assert_eq!(found, ["plain", "plain", "tls", "tls", "tls", "refused"]);
}

#[test]
fn a_server_certificate_that_is_refused_is_given_its_cause() {
    let mut job = postgres_job();
    let (trusted, revoked) = (postgres_file("authority.crt"), postgres_file("revoked.crl"));
    let cases = [
        ("localhost", format!("sslmode=verify-full&sslrootcert={trusted}"), "hostname mismatch"),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={trusted}&sslcrl={revoked}"), "certificate revoked"),
        ("127.0.0.1", "sslrootcert=system".to_owned(), "certificate verify failed"),
    ];
    for (host, query, cause) in cases {
        job.set("dgkafka.url", url(&job, "postgres", host, &query));
        assert_refused(&job, 4, cause);
    }
}

#[test]
fn the_systems_authorities_count_only_with_verify_full() {
    let mut job = postgres_job();
    job.set("dgkafka.url", url(&job, "postgres", "127.0.0.1", "sslrootcert=system"));
    assert_eq!(load_one(&job, &[("SSL_CERT_FILE", &postgres_file("authority.crt"))]), "tls|postgres");
    job.set("dgkafka.sslmode", "prefer");
    assert_refused(&job, 2, "verify-full");
}

#[test]
fn a_server_without_tls_is_refused_where_tls_is_required() {
    let mut job = Job::with_table("id int");
    job.topic.send(ids(0..1));
    job.set("dgkafka.sslmode", "require");
    assert_refused(&job, 4, "does not offer TLS");
}

#[test]
fn channel_binding_can_be_required() {
    let mut job = postgres_job();
    let role = role_in(&job, "either");
    job.set("dgkafka.url", url(&job, &role, "127.0.0.1", "channel_binding=require")).set("dgkafka.password", PASSWORD);
    assert_eq!(load_one(&job, &[]), format!("tls|{role}"));
    job.set("dgkafka.sslmode", "disable");
    assert_refused(&job, 4, "channel binding");
}

fn certificate_job(certificate: &str, key: &str) -> Job {
    let mut job = postgres_job();
    job.set("dgkafka.url", url(&job, "certified", "127.0.0.1", "sslmode=require"));
    job.set("dgkafka.sslcert", postgres_file(certificate)).set("dgkafka.sslkey", postgres_file(key));
    job
}

#[test]
fn a_client_certificate_logs_in() {
    assert_eq!(load_one(&certificate_job("client.crt", "client.key"), &[]), "tls|certified");
}

#[test]
fn certificates_are_found_in_the_home_folder() {
    let mut job = postgres_job();
    fs::create_dir(job.folder.path().join(".postgresql")).unwrap();
    for (from, to) in
        [("client.crt", "postgresql.crt"), ("client.key", "postgresql.key"), ("authority.crt", "root.crt")]
    {
        fs::copy(postgres_file(from), job.folder.path().join(".postgresql").join(to)).unwrap();
    }
    job.set("dgkafka.url", url(&job, "certified", "127.0.0.1", "sslmode=verify-full"));
    assert_eq!(load_one(&job, &[]), "tls|certified");
}

#[test]
fn a_locked_key_needs_its_password() {
    let mut job = certificate_job("client.crt", "locked.key");
    assert_refused(&job, 2, "sslpassword");
    job.set("dgkafka.url", url(&job, "certified", "127.0.0.1", &format!("sslpassword={KEY_PASSWORD}")));
    assert_eq!(load_one(&job, &[]), "tls|certified");
}

#[test]
fn a_missing_or_foreign_client_certificate_ends_the_run() {
    let mut job = certificate_job("stranger.crt", "stranger.key");
    assert_refused(&job, 4, "unknown ca");
    job.unset("dgkafka.sslcert").unset("dgkafka.sslkey");
    assert_refused(&job, 4, "requires a valid client certificate");
}

#[test]
fn a_key_file_that_cannot_be_used_is_named() {
    let mut job = certificate_job("client.crt", "client.key");
    let public = write_with_mode(&job, "public.key", fs::read(postgres_file("client.key")).unwrap(), 0o644);
    let cases = [
        (postgres_file("absent.key"), "No such file"),
        (postgres_file("stranger.key"), "it is not sslcert's key"),
        (public, "others can read it"),
    ];
    for (key, cause) in cases {
        job.set("dgkafka.sslkey", key.as_str());
        assert_refused(&job, 2, &format!("sslkey {key}: {cause}"));
    }
}
