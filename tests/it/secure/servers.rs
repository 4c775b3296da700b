//! Jobs on the secured services. The passwords and certificates are those of `scripts/service/`.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::{Brokers, Database, Finished, Job, Server, Topic, ids, service_variable, unique_name};

pub(super) const KAFKA_PASSWORD: &str = "kafka-secret";
pub(super) const KEY_PASSWORD: &str = "key-secret";
/// Has each letter that a URL or a password file must escape.
pub(super) const PASSWORD: &str = r"pg-secret:@/?%\ é";
pub(super) const PASSWORD_IN_URL: &str = "pg-secret%3A%40%2F%3F%25%5C%20%C3%A9";

pub(super) type Pairs<'a> = &'a [(&'a str, &'a str)];

pub(super) fn kafka_file(name: &str) -> String {
    format!("{}/{name}", service_variable("KAFKA_CERTIFICATES"))
}

pub(super) fn postgres_file(name: &str) -> String {
    format!("{}/{name}", service_variable("PG_CERTIFICATES"))
}

/// Takes connections, and never answers.
pub(super) fn silent_server() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

pub(super) fn secured_database() -> Database {
    Database::create(&Server { port: service_variable("PG_SECURE_PORT").parse().unwrap(), ..Server::shared() }, "")
}

/// A job whose table is set up, and whose config points at a TLS listener and trusts its authority.
pub(super) fn kafka_job(db: Database, listener: &str, options: Pairs) -> Job {
    let open = Brokers { address: service_variable("KAFKA_OPEN_BROKERS"), ..Brokers::shared() };
    let mut job = Job::of(db, Topic::create(&open, &unique_name(), 2, &[]));
    job.create_table("id int");
    job.set("kafka.input.brokers", service_variable(&format!("KAFKA_{listener}_BROKERS")));
    let protocol = if listener == "SASL" { "SASL_SSL" } else { "SSL" };
    set_options(&mut job, &[("security.protocol", protocol), ("ssl.ca.location", &kafka_file("authority.crt"))]);
    set_options(&mut job, options);
    job
}

pub(super) fn set_options(job: &mut Job, options: Pairs) {
    for (key, value) in options {
        job.set(&format!("kafka.input.options.{key}"), *value);
    }
}

/// A job on the secured database whose table is set up, and notes how each row came in.
pub(super) fn postgres_job() -> Job {
    let job = Job::of(secured_database(), Topic::new(1));
    job.db.execute(
        "CREATE FUNCTION transport() RETURNS text LANGUAGE sql AS $$
            SELECT CASE WHEN inet_client_addr() IS NULL THEN 'socket' WHEN ssl THEN 'tls' ELSE 'plain' END
            FROM pg_stat_ssl WHERE pid = pg_backend_pid() $$",
    );
    job.create_table("id int, transport text DEFAULT transport(), login text DEFAULT session_user");
    job.db.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC");
    job
}

/// A role with `PASSWORD`. Its group is `either`, `tls_only` or `plain_only`.
pub(super) fn role_in(job: &Job, group: &str) -> String {
    let role = job.db.create_role();
    job.db.execute(&format!("ALTER ROLE {role} PASSWORD '{PASSWORD}'; GRANT {group} TO {role}"));
    role
}

/// Hides the caller's `PG*` variables and home folder. The job's folder is the home.
pub(super) fn isolate<'a>(command: &'a mut Command, job: &Job, variables: Pairs) -> &'a mut Command {
    command.env_clear().env("HOME", job.folder.path()).envs(variables.iter().copied())
}

pub(super) fn run(job: &Job, arguments: &[&str], variables: Pairs) -> Finished {
    Finished::run(isolate(&mut job.command(arguments), job, variables))
}

/// Writes a file into the job's folder, with the given permissions.
pub(super) fn write_with_mode(job: &Job, name: &str, content: impl AsRef<[u8]>, mode: u32) -> String {
    let path = job.write(name, content);
    fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Loads one more message into a `postgres_job`, and gives its row's `transport|login`.
#[track_caller]
pub(super) fn load_one(job: &Job, variables: Pairs) -> String {
    job.db.execute("DELETE FROM events");
    job.topic.send(ids(0..1));
    run(job, &["load", "--quit-at-eof"], variables).succeeds();
    job.db.row("SELECT transport, login FROM events")
}

/// Sends a hundred messages with `produce`.
pub(super) fn produce(job: &Job, flags: &[&str]) -> Finished {
    let lines = job.write("lines", ids(0..100).collect::<Vec<_>>().join("\n"));
    let mut command = job.command(&[&["produce"], flags].concat());
    Finished::run(isolate(&mut command, job, &[]).stdin(File::open(lines).unwrap()))
}

#[track_caller]
pub(super) fn assert_round_trip(job: &Job) {
    produce(job, &[]).succeeds();
    job.load();
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "100|100");
}

/// Without `--quit-at-eof`, a load that took the refusal for an outage would never end.
#[track_caller]
pub(super) fn assert_refused(job: &Job, code: i32, cause: &str) {
    run(job, &["load"], &[]).exits(code).logs(cause).never_shows("trying again");
}

#[track_caller]
pub(super) fn assert_kafka_refuses(job: &Job, cause: &str) {
    assert_refused(job, 3, cause);
    produce(job, &[]).exits(3).logs(cause);
}
