//! `/healthz`, `/readyz`, and who is answered.

use std::fs;
use std::net::TcpListener;

use nix::sys::signal::Signal;

use super::listener::{Listener, request, value_of};
use crate::harness::{Job, Network, Proxy, Running, ids};

#[test]
fn a_load_stays_alive_but_is_not_ready_while_its_database_is_down() {
    let mut job = Job::with_table("id int");
    let proxy = Proxy::before_database(&mut job);
    proxy.set(Network::Down);
    let mut listener = Listener::start(&job);
    for _ in ["from the start", "later"] {
        proxy.set(Network::Down);
        assert_eq!(listener.wait_for("/readyz", |state| state == "retrying\n").code, 503);
        assert_eq!(listener.get("/healthz").code, 200);
        assert!(value_of(&listener.get("/metrics").body, r#"retries_total{cause="target"}"#).unwrap() > 0.0);
        proxy.set(Network::Up);
        assert_eq!(listener.wait_for("/readyz", |state| state == "loading\n").code, 200);
    }
    listener.load.stop(Signal::SIGTERM).succeeds();
}

#[test]
fn a_load_that_cannot_write_is_not_ready_until_it_commits() {
    let job = Job::with_table("id int");
    job.db.execute(
        "CREATE FUNCTION busy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE lock_not_available; END';
        CREATE TRIGGER busy BEFORE INSERT ON events FOR EACH ROW EXECUTE PROCEDURE busy()",
    );
    job.topic.send(ids(0..3));
    let mut listener = Listener::start(&job);
    listener.wait_for_metric(r#"retries_total{cause="other"}"#, |count| count >= 2.0);
    listener.wait_for("/metrics", |metrics| {
        assert_eq!(value_of(metrics, r#"state{state="retrying"}"#), Some(1.0));
        value_of(metrics, r#"retries_total{cause="other"}"#) >= Some(4.0)
    });
    job.db.execute("DROP TRIGGER busy ON events");
    listener.wait_for("/readyz", |state| state == "loading\n");
    assert_eq!(job.db.count("events"), 3);
}

#[test]
fn data_is_shown_only_under_a_loopback_host_name_and_nothing_can_be_changed() {
    let job = Job::with_table("id int");
    let listener = Listener::start(&job);
    let code = |line: &str, host: &str| request(&listener.address, line, host).code;
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:9464", "[::1]"] {
        assert_eq!(
            [code("GET /", host), code("GET /api/status", host), code("GET /api/stats", host)],
            [200; 3],
            "{host}"
        );
    }
    for host in
        ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:80", "localhost:80@example.com", "0.0.0.0"]
    {
        assert_eq!(
            [code("GET /", host), code("GET /api/status", host), code("GET /api/stats", host)],
            [403; 3],
            "{host}"
        );
        assert_eq!([code("GET /metrics", host), code("GET /healthz", host)], [200; 2], "{host}");
    }
    assert_eq!([code("POST /api/stats", "localhost"), code("GET /../Cargo.toml", "localhost")], [405, 404]);
    assert!(listener.get("/").head.contains("content-security-policy: default-src 'none'"));
}

/// As the kernel spells them.
fn listening_addresses(program: &Running) -> Vec<String> {
    let files = fs::read_dir(format!("/proc/{}/fd", program.pid())).unwrap();
    let open: Vec<_> = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok()).collect();
    let sockets = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| fs::read_to_string(path).unwrap_or_default()).concat();
    let sockets = sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let ours = sockets.filter(|it| it[3] == "0A" && open.contains(&format!("socket:[{}]", it[9]).into()));
    let mut addresses: Vec<String> = ours.map(|it| it[1][..8].to_owned()).collect();
    addresses.dedup();
    addresses
}

#[test]
fn nothing_listens_without_the_flag_and_a_bare_port_means_loopback() {
    let job = Job::with_table("id int");
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    assert_eq!(listening_addresses(&load), [""; 0]);
    drop(load);
    assert_eq!(listening_addresses(&Listener::start(&job).load), ["0100007F"]);
}

#[test]
fn an_address_that_cannot_be_had_stops_the_load_before_it_claims_anything() {
    let (job, taken) = (Job::with_table("id int"), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    job.run(&["load", "--listen", &address]).exits(2).logs(&format!("cannot listen on {address}"));
    job.run(&["load", "--listen", "70000"]).exits(2).logs("give a port");
    assert_eq!(job.db.count("kafka_offset_summary"), 0);
}
