//! One SQL transaction is one Kafka transaction.

use std::io::Write;
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::rig::{Bridged, Xdrive};
use crate::harness::{Job, wait_until};

fn insert(ids: &str) -> String {
    format!(
        "INSERT INTO outgoing SELECT json_build_object('id', id, 'pad', repeat('x', 50)) FROM generate_series({ids}) id;"
    )
}

/// Once `expected` ids are loaded, their count, how many differ and their sum.
fn loaded(job: &Job, expected: u64) -> String {
    // A commit's markers reach the partitions just after it is confirmed.
    wait_until("the messages are loaded", || job.load().rejected == 0 && job.db.count("events") >= expected);
    job.db.row("SELECT count(*), count(DISTINCT id), sum(id) FROM events")
}

#[test]
fn insert_insert_select_and_copy_give_one_message_a_row() {
    let bridged = Bridged::new(3);
    assert_eq!(bridged.db.row(r#"INSERT INTO outgoing VALUES ('{"id": 1}') RETURNING jdata"#), r#"{"id": 1}"#);
    bridged.db.execute(r#"INSERT INTO outgoing VALUES ('{"id": 2}'), (NULL) ON CONFLICT DO NOTHING"#);
    bridged.db.execute(&insert("3, 998"));
    let mut client = bridged.db.connect();
    let mut copy = client.copy_in("COPY outgoing FROM STDIN").unwrap();
    copy.write_all(b"{\"id\": 999}\n{\"id\": 1000}\n").unwrap();
    assert_eq!(copy.finish().unwrap(), 2);
    assert_eq!(loaded(&bridged, 1000), "1000|1000|500500");
    assert_eq!(bridged.db.count("incoming_messages WHERE jdata IS NULL AND _error IS NULL"), 1);
}

#[test]
fn what_is_rolled_back_never_reaches_the_topic_even_from_the_spool_on_disk() {
    let bridged = Bridged::new(2);
    let (kept, undone) = ([insert("1, 20000"), insert("20001, 20002"), insert("20003, 20004")], insert("-30000, -1"));
    bridged.db.execute(&format!("BEGIN; {undone} ROLLBACK"));
    bridged.db.execute(&format!(
        "BEGIN; SAVEPOINT z; {undone} ROLLBACK TO z; {} SAVEPOINT a; {undone} SAVEPOINT b; {undone} RELEASE b; ROLLBACK TO a;
        {} DO $$ BEGIN {undone} PERFORM 1 / 0; EXCEPTION WHEN OTHERS THEN {} END $$; COMMIT",
        kept[0], kept[1], kept[2]
    ));
    bridged.error_of(&format!("{undone} SELECT 1 / 0"));
    let mut vanishing = bridged.db.connect();
    vanishing.batch_execute(&format!("BEGIN; {undone}")).unwrap();
    drop(vanishing);
    assert_eq!(loaded(&bridged, 20_004), format!("20004|20004|{}", 20_004 * 20_005 / 2));
}

#[test]
fn commit_fails_and_kafka_has_nothing_if_one_row_is_refused() {
    let bridged = Bridged::new(2);
    let oversized = "INSERT INTO outgoing VALUES (to_json(repeat('x', 3000000)));";
    let error = bridged.error_of(&format!("BEGIN; {} {oversized} COMMIT", insert("-5000, -1")));
    assert!(error.contains("Kafka did not take row 5001"), "{error}");
    bridged.db.execute(&insert("1, 2"));
    assert_eq!(loaded(&bridged, 2), "2|2|3");
}

#[test]
fn commit_fails_if_xdrive_died_in_the_transaction() {
    let bridged = Bridged::new(1);
    bridged.db.execute(&format!("BEGIN; {}", insert("-9, -1")));
    let pid = std::fs::read_to_string(bridged.xdrive.file("xdrive.pid")).unwrap();
    kill(Pid::from_raw(pid.trim().parse().unwrap()), Signal::SIGKILL).unwrap();
    wait_until("it is gone", || bridged.xdrive.control("status").code == Some(3));
    bridged.xdrive.control("start").succeeds();
    bridged.error_of("COMMIT");
    bridged.db.execute(&insert("1, 2"));
    assert_eq!(loaded(&bridged, 2), "2|2|3");
}

#[test]
fn more_sessions_than_producers_all_commit() {
    let mut bridged = Bridged::on(Xdrive::started("", ""), 3);
    bridged.set("kafka.input.nwriter", 2).create_table("id bigint");
    thread::scope(|scope| {
        for session in 0..6 {
            let mut client = bridged.db.connect();
            scope.spawn(move || {
                for first in (0..5).map(|turn| session * 50 + turn * 10 + 1) {
                    client.batch_execute(&insert(&format!("{first}, {}", first + 9))).unwrap();
                }
            });
        }
    });
    assert_eq!(loaded(&bridged, 300), "300|300|45150");
}

#[test]
fn a_mounts_settings_reach_the_producers_and_the_loader() {
    let bridged = Bridged::on(Xdrive::started("", "'-X', 'message.max.bytes=1000', '-X', 'group.id=left-out',"), 1);
    bridged.create_table("id bigint");
    assert!(bridged.error_of("INSERT INTO outgoing VALUES (to_json(repeat('x', 2000)))").contains("too large"));
    let mut job = Job::new();
    let misconfigured = Xdrive::started("", "'-X', 'no.such.setting=1',");
    misconfigured.attach(&mut job);
    job.create_table("id bigint");
    job.try_load().exits(2).logs("no.such.setting");
}

#[test]
fn a_function_can_catch_many_errors_around_its_inserts() {
    let bridged = Bridged::new(1);
    let failing = "INSERT INTO outgoing SELECT json_build_object('id', 1 / (150 - n)) FROM generate_series(1, 200) n";
    bridged.db.execute(&format!("DO $$ BEGIN FOR turn IN 1..300 LOOP BEGIN {failing}; EXCEPTION WHEN division_by_zero THEN NULL; END; END LOOP; {} END $$", insert("1, 2")));
    assert_eq!(loaded(&bridged, 2), "2|2|3");
}
