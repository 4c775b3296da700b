//! No command shows a secret, however much it logs and whether it works or fails.

use std::fs;

use super::servers::{
    KAFKA_PASSWORD, KEY_PASSWORD, PASSWORD, PASSWORD_IN_URL, kafka_file, kafka_job, postgres_file, produce, role_in,
    run, secured_database, set_options,
};
use super::token_endpoint::{CLIENT_SECRET, TokenEndpoint, basic_credentials};
use crate::harness::{Finished, Job};

/// Every spelling of the database's password starts with the first.
const SECRETS: [&str; 4] = ["pg-secret", KAFKA_PASSWORD, KEY_PASSWORD, CLIENT_SECRET];

/// Runs each command with all logging on. `load` must end with `code`, and log `words`.
#[track_caller]
fn assert_silent(job: &mut Job, code: i32, words: &str, more_secrets: impl Fn() -> Vec<String>) {
    set_options(job, &[("debug", "all")]);
    let commands: [&[&str]; 3] = [&["setup", "-v"], &["check", "-v"], &["check", "--json", "-v"]];
    let others = commands.map(|command| run(job, command, &[]));
    let (produced, load) = (produce(job, &["-v"]), run(job, &["load", "--quit-at-eof", "-v"], &[]));
    for secret in SECRETS.map(String::from).into_iter().chain(more_secrets()) {
        for output in others.iter().chain([&produced, &load]) {
            output.never_shows(&secret);
        }
    }
    load.exits(code).logs(words);
}

fn password_job(mechanism: &str) -> (Job, String) {
    let options = [("sasl.mechanism", mechanism), ("sasl.username", "loader"), ("sasl.password", KAFKA_PASSWORD)];
    let mut job = kafka_job(secured_database(), "SASL", &options);
    let role = role_in(&job, "tls_only");
    job.db.execute(&format!("ALTER ROLE {role} SUPERUSER"));
    job.set("dgkafka.url", job.db.server.url(&format!("{role}:{PASSWORD_IN_URL}"), &job.db.name));
    (job, role)
}

#[test]
fn passwords_that_work_are_never_shown() {
    for mechanism in ["PLAIN", "SCRAM-SHA-512"] {
        // The client's dump of its settings is in what was searched.
        assert_silent(&mut password_job(mechanism).0, 0, "sasl.password = [redacted]", Vec::new);
    }
}

#[test]
fn passwords_that_are_refused_are_never_shown() {
    let (mut job, _) = password_job("PLAIN");
    job.set("dgkafka.password", format!("{PASSWORD}2"));
    assert_silent(&mut job, 4, "password authentication failed", Vec::new);
    job.unset("dgkafka.password");
    set_options(&mut job, &[("sasl.password", &format!("{KAFKA_PASSWORD}2"))]);
    assert_silent(&mut job, 3, "Authentication failed", Vec::new);
}

#[test]
fn tokens_and_the_client_secret_are_never_shown() {
    let endpoint = TokenEndpoint::start(3600);
    let secrets = || {
        let signatures = endpoint.issued().into_iter().map(|token| token.rsplit('.').next().unwrap()[..20].to_owned());
        signatures.chain([basic_credentials()]).collect()
    };
    assert_silent(&mut endpoint.job(secured_database()), 0, "OAUTHBEARER authentication", secrets);
}

#[test]
fn keys_and_their_passwords_are_never_shown() {
    let key = fs::read_to_string(kafka_file("locked.key")).unwrap();
    let certificate = kafka_file("client.crt");
    let options =
        [("ssl.certificate.location", &*certificate), ("ssl.key.pem", &key), ("ssl.key.password", KEY_PASSWORD)];
    let mut job = kafka_job(secured_database(), "MUTUAL", &options);
    job.set("dgkafka.url", format!("{}?sslpassword={KEY_PASSWORD}", job.db.url()));
    job.set("dgkafka.sslcert", postgres_file("client.crt")).set("dgkafka.sslkey", postgres_file("locked.key"));
    assert_silent(&mut job, 0, "ssl.key.pem = [redacted]", || vec![key.lines().nth(2).unwrap().to_owned()]);
}

#[test]
fn a_mistake_in_the_config_does_not_show_the_secret_beside_it() {
    let (mut job, role) = password_job("PLAIN");
    let (server, database) = (job.db.server.clone(), job.db.name.clone());
    let urls = [
        server.url(&format!("{role}:a/pg-secret"), &database),
        server.url(&format!("{role}:a?pg-secret"), &database),
        format!("{}?pasword=pg-secret", server.url(&role, &database)),
        "host=127.0.0.1 password=pg-secret".to_owned(),
    ];
    for url in urls {
        job.set("dgkafka.url", url);
        assert_silent(&mut job, 2, "dgkafka.url", Vec::new);
    }
    job.set("dgkafka.url", job.db.url());
    set_options(&mut job, &[("sasl.pasword", KAFKA_PASSWORD)]);
    assert_silent(&mut job, 2, "sasl.pasword", Vec::new);
    for text in ["[dgkafka]\npassword = \"pg-secret", "[dgkafka]\npasword = 'pg-secret'"] {
        let mut command = crate::harness::dgkafka(&["check", "-v"]);
        Finished::run(command.arg(job.write("broken.toml", text))).exits(2).never_shows("pg-secret");
    }
}

#[test]
fn no_part_of_a_password_with_unescaped_marks_is_shown() {
    for password in ["p@ss/pg-secret", "p@ss?pg-secret", "p${pg-secret}"] {
        let mut job = Job::new();
        job.set("dgkafka.url", format!("postgres://app:{password}@127.0.0.1:1/shop?sslmode=require"));
        job.run(&["check"]).exits(2).never_shows("pg-secret");
    }
}
