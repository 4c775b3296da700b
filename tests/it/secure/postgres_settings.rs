//! Passwords, sockets, lists of hosts and the `PG*` variables.

use super::servers::{
    PASSWORD, PASSWORD_IN_URL, assert_refused, load_one, postgres_file, postgres_job, role_in, run, silent_server,
    write_with_mode,
};
use crate::harness::{Job, Server, service_variable};

/// With a role that needs TLS and `PASSWORD`, which the config lacks.
fn password_job() -> (Job, String) {
    let mut job = postgres_job();
    let role = role_in(&job, "tls_only");
    job.set("dgkafka.url", job.db.server.url(&role, &job.db.name));
    (job, role)
}

fn password_file(job: &Job, name: &str, host: &str, role: &str, mode: u32) -> String {
    let (port, escaped) = (job.db.server.port, PASSWORD.replace('\\', r"\\").replace(':', r"\:"));
    let lines =
        format!("#*:*:*:*:wrong\n*:1:*:*:wrong\n*:*:*:other:wrong\n{host}:{port}:*:{role}:{escaped}\n*:*:*:*:wrong");
    write_with_mode(job, name, lines, mode)
}

#[test]
fn a_password_in_the_config_wins_over_the_variable() {
    let (mut job, role) = password_job();
    job.set("dgkafka.password", "${SECRET}");
    assert_eq!(load_one(&job, &[("SECRET", PASSWORD), ("PGPASSWORD", "wrong")]), format!("tls|{role}"));
    let url = job.db.server.url(&format!("{role}:{PASSWORD_IN_URL}"), &job.db.name);
    job.unset("dgkafka.password").set("dgkafka.url", url);
    assert_eq!(load_one(&job, &[("PGPASSWORD", "wrong")]), format!("tls|{role}"));
}

#[test]
fn a_wrong_or_missing_password_ends_the_run_with_that_cause() {
    let (mut job, _) = password_job();
    assert_refused(&job, 4, "wants a password");
    for mode in ["allow", "prefer", "require"] {
        job.set("dgkafka.password", "wrong").set("dgkafka.sslmode", mode);
        assert_refused(&job, 4, "password authentication failed");
    }
}

#[test]
fn the_variables_alone_say_where_and_how_to_connect() {
    let mut job = postgres_job();
    job.unset("dgkafka.url");
    job.db.execute(
        "CREATE FUNCTION note() RETURNS text LANGUAGE sql AS $$
            SELECT reset_val || current_setting('my.tag', true) FROM pg_settings WHERE name = 'application_name' $$;
        ALTER TABLE events ADD note text DEFAULT note()",
    );
    let variables = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &job.db.server.port.to_string()),
        ("PGDATABASE", &job.db.name),
        ("PGUSER", "certified"),
        ("PGSSLMODE", "verify-full"),
        ("PGSSLROOTCERT", &postgres_file("authority.crt")),
        ("PGSSLCERT", &postgres_file("client.crt")),
        ("PGSSLKEY", &postgres_file("client.key")),
        ("PGAPPNAME", "it's "),
        ("PGOPTIONS", "-c my.tag=ours"),
    ];
    assert_eq!(load_one(&job, &variables), "tls|certified");
    assert_eq!(job.events("note"), ["it's ours"]);
    run(&job, &["load"], &[&variables[..], &[("PGSERVICE", "shop")]].concat()).exits(2).logs("PGSERVICE");
}

#[test]
fn the_first_matching_line_of_the_password_file_is_used() {
    let (job, role) = password_job();
    let named = password_file(&job, "passwords", "*", &role, 0o600);
    assert_eq!(load_one(&job, &[("PGPASSFILE", &named)]), format!("tls|{role}"));
    password_file(&job, ".pgpass", "127.0.0.1", &role, 0o600);
    assert_eq!(load_one(&job, &[]), format!("tls|{role}"));
}

#[test]
fn a_password_file_that_others_can_read_is_ignored() {
    let (job, role) = password_job();
    password_file(&job, ".pgpass", "*", &role, 0o644);
    run(&job, &["load"], &[]).exits(4).logs("chmod 600").logs("wants a password");
}

#[test]
fn a_socket_needs_no_tls_and_has_two_names_in_the_password_file() {
    let (mut job, role) = password_job();
    let (folder, port, database) = (service_variable("PG_SECURE_SOCKET"), job.db.server.port, job.db.name.clone());
    let urls = [
        (format!("postgres:///{database}?host={folder}&port={port}&user={role}"), "localhost"),
        (format!("postgres://{role}@{}:{port}/{database}", folder.replace('/', "%2F")), &folder),
    ];
    for (url, name) in urls {
        password_file(&job, ".pgpass", name, &role, 0o600);
        job.set("dgkafka.url", url).set("dgkafka.sslmode", "verify-full");
        assert_eq!(load_one(&job, &[]), format!("socket|{role}"));
    }
}

#[test]
fn hosts_that_are_down_or_silent_are_passed_over() {
    let mut job = postgres_job();
    let ((_listener, silent), live) = (silent_server(), job.db.server.port);
    // No server has its socket in the job's folder.
    let hosts = format!("{},127.0.0.1,127.0.0.1", job.folder.path().display());
    let url = format!("postgres:///{}?user=postgres&host={hosts}&port={live},{silent},{live}", job.db.name);
    job.set("dgkafka.url", url).set("dgkafka.connect_timeout", 3);
    assert_eq!(load_one(&job, &[]), "tls|postgres");
}

#[test]
fn a_host_that_is_read_only_is_passed_over_when_a_writable_one_is_asked_for() {
    let mut job = postgres_job();
    let (other, name) = (Server::shared(), job.db.name.clone());
    let mut admin = other.connect("postgres").unwrap();
    admin.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    admin.batch_execute(&format!("ALTER DATABASE {name} SET default_transaction_read_only = on")).unwrap();
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", other.port, job.db.server.port);
    job.set("dgkafka.url", format!("postgres://postgres@{hosts}/{name}"));
    let found = ["read-write", "primary"].map(|wanted| load_one(&job, &[("PGTARGETSESSIONATTRS", wanted)]));
    admin.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).unwrap();
    assert_eq!(found, ["tls|postgres"; 2]);
}

#[test]
fn a_refusal_is_not_hidden_by_a_later_host_that_is_down() {
    let (mut job, role) = password_job();
    let (_listener, silent) = silent_server();
    let hosts = format!("127.0.0.1:{},127.0.0.1:{silent}", job.db.server.port);
    job.set("dgkafka.url", format!("postgres://{role}:wrong@{hosts}/{}", job.db.name));
    assert_refused(&job, 4, "password authentication failed");
}

#[test]
fn each_host_can_have_an_address() {
    let mut job = postgres_job();
    let ((_listener, silent), live) = (silent_server(), job.db.server.port);
    let query = "hostaddr=127.0.0.1,127.0.0.1&connect_timeout=3";
    job.set("dgkafka.url", format!("postgres://postgres@a.invalid:{silent},b.invalid:{live}/{}?{query}", job.db.name));
    assert_eq!(load_one(&job, &[]), "tls|postgres");
}
