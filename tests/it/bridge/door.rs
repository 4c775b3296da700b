//! Who gets in, what they reach, and what a bad client costs the others.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use postgres::error::SqlState;

use super::rig::{Bridged, Xdrive};
use crate::harness::{DEADLINE, Finished, Job, ids, wait_until};

/// The user and password that `setup` left in the database.
fn stored_login(job: &Job) -> (String, String) {
    let option = |name| {
        job.db.row(&format!(
            "SELECT option_value FROM pg_user_mappings, pg_options_to_table(umoptions) WHERE option_name = '{name}'"
        ))
    };
    (option("user"), option("password"))
}

fn remote_table(job: &Job) -> String {
    job.db.row("SELECT DISTINCT option_value FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE option_value LIKE 'sql%'")
}

fn code<T>(outcome: Result<T, postgres::Error>) -> SqlState {
    outcome.err().expect("it is refused").code().expect("the server says why").clone()
}

#[test]
fn only_the_right_password_gets_in_with_or_without_tls() {
    let xdrive = Xdrive::started("", "");
    for (user, password) in [("admin", "wrong"), ("admin", ""), ("stranger", &xdrive.secret())] {
        assert_eq!(code(xdrive.connect(user, password)), SqlState::INVALID_PASSWORD);
    }
    xdrive.connect("admin", &xdrive.secret()).expect("the secret gets in");
    let psql = |password: &str| {
        let server = format!("host=127.0.0.1 port={} user=admin sslmode=require channel_binding=require", xdrive.port);
        Finished::run(Command::new("psql").args(["-X", "-w", "-c", "SET a = 1", &server]).env("PGPASSWORD", password))
    };
    psql(&xdrive.secret()).succeeds();
    psql("wrong").exits(2).logs("password authentication failed");
}

#[test]
fn the_stored_login_reaches_only_its_own_topics_and_no_mount() {
    let ours = Bridged::on(Xdrive::started("", "'-X', 'sasl.password=mount-secret',"), 1);
    let mut theirs = Job::new();
    ours.xdrive.attach(&mut theirs);
    ours.create_table("id int");
    theirs.create_table("id int");
    let (user, password) = stored_login(&ours);
    assert_ne!(password, ours.xdrive.secret());
    let attempt = |sql: String| ours.xdrive.connect(&user, &password).unwrap().batch_execute(&sql);
    let scan =
        |table: &str| attempt(format!("BEGIN; DECLARE c CURSOR FOR SELECT c0 FROM rows.{table}; FETCH 1 FROM c"));
    scan(&remote_table(&ours)).expect("its own table can be read");
    for refused in
        [scan(&remote_table(&theirs)), scan(&theirs.topic.name), attempt(r#"XDRIVE '{"mount": "kafka"}'"#.into())]
    {
        assert_eq!(code(refused), SqlState::INSUFFICIENT_PRIVILEGE);
    }
    assert_eq!(ours.db.row("SELECT DISTINCT topic FROM offsets"), ours.topic.name);
    ours.run(&["check", "-v"]).succeeds().never_shows("mount-secret").never_shows(&ours.xdrive.secret());
}

#[test]
fn garbage_gets_an_error_and_harms_nobody() {
    let bridged = Bridged::new(1);
    bridged.topic.send(ids(0..5));
    bridged.db.execute("BEGIN; DECLARE open CURSOR FOR TABLE incoming; FETCH 2 FROM open");
    let startup = b"\0\0\0\x14\0\x03\0\0user\0admin\0\0";
    let cases: [(&[u8], &str); 5] = [
        (b"GET / HTTP/1.1\r\n\r\n", "past the limit"),
        (b"\x7f\xff\xff\xff\0\x03\0\0", "past the limit"),
        (b"\0\0\0\x08\0\x09\0\0", "protocol"),
        (&[startup, &b"Q\0\0\0\x0dSET a=1;\0"[..]].concat(), "password must come first"),
        (&[startup, &b"p\x10\0\0\0"[..]].concat(), "past the limit"),
    ];
    for (bytes, words) in cases {
        let mut socket = TcpStream::connect(("127.0.0.1", bridged.xdrive.port)).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.write_all(bytes).unwrap();
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer).unwrap();
        assert!(String::from_utf8_lossy(&answer).contains(words), "{bytes:?} got {}", answer.escape_ascii());
    }
    assert_eq!(bridged.db.rows("FETCH ALL FROM open").len(), 3);
}

#[test]
fn an_unsupported_statement_fails_and_the_connection_goes_on() {
    let bridged = Bridged::new(1);
    for sql in ["DELETE FROM outgoing", "UPDATE outgoing SET jdata = '1'", "TRUNCATE outgoing"] {
        assert!(bridged.error_of(sql).contains("cannot run"), "{sql}");
    }
    assert!(bridged.error_of("TABLE outgoing").contains("only takes rows"));
    assert_eq!(bridged.db.count("incoming"), 0);
    let mut client = bridged.xdrive.connect("admin", &bridged.xdrive.secret()).unwrap();
    let deep = format!("BEGIN; DECLARE c CURSOR FOR SELECT c0 FROM rows.x WHERE {}1", "(".repeat(3000));
    let long = format!("BEGIN; DECLARE c CURSOR FOR SELECT c0 FROM rows.x WHERE 1{}", "+1".repeat(49_000));
    for sql in ["'", "FETCH -1 FROM c", "INSERT INTO write.x(c0) VALUES ($2)", &deep, &long] {
        assert_eq!(code(client.batch_execute(sql)), SqlState::FEATURE_NOT_SUPPORTED, "{sql}");
        client.batch_execute("ROLLBACK").unwrap();
    }
}

#[test]
fn connections_are_limited_and_idle_or_vanished_ones_make_room() {
    let xdrive = Xdrive::started("max_connections = 1\nidle_timeout = 5", "");
    let connect = || xdrive.connect("admin", &xdrive.secret());
    let mut silent = TcpStream::connect(("127.0.0.1", xdrive.port)).unwrap();
    let mut idle = connect().expect("one that has not logged in takes no place");
    assert_eq!(code(connect()), SqlState::TOO_MANY_CONNECTIONS);
    wait_until("the idle one is dropped", || connect().is_ok());
    assert!(idle.batch_execute("SET a = 1").is_err());
    wait_until("the one that left is forgotten", || connect().is_ok());
    let mut answer = Vec::new();
    silent.read_to_end(&mut answer).unwrap();
    assert!(String::from_utf8_lossy(&answer).contains("idle for too long"));
}
