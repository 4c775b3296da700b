//! `dgkafka load`: how it ends, and what it shows.

use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use crate::harness::{Database, Job, Message, Running, Summary, Topic, ids, unique_name, wait_until};

/// Starts a load and returns when its first batch waits for the connection that is given back.
fn held_in_its_first_batch(job: &Job, arguments: &[&str]) -> (Running, postgres::Client) {
    job.db.execute(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE TRIGGER hold BEFORE INSERT ON events EXECUTE PROCEDURE hold()",
    );
    let mut holder = job.db.connect();
    holder.batch_execute("SELECT pg_advisory_lock(1)").unwrap();
    let mut load = job.start(arguments);
    let waiting =
        "pg_locks l JOIN pg_database d ON d.oid = l.database WHERE datname = current_database() AND NOT granted";
    load.wait_until("a batch waits", || job.db.count(waiting) > 0);
    (load, holder)
}

#[test]
fn a_signal_lets_the_batch_in_hand_finish() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut job = Job::with_table("id int");
        job.set("kafka.commit.max_row", 10).topic.send(ids(0..500));
        let (load, holder) = held_in_its_first_batch(&job, &["load"]);
        load.signal(signal);
        drop(holder);
        let loaded = load.finish().succeeds().summary().loaded;
        assert!(loaded > 0);
        assert_eq!(job.db.count("events"), loaded);
        assert_eq!(job.db.row("SELECT committed_offset FROM kafka_offset_summary"), loaded.to_string());
    }
}

#[test]
fn quit_at_eof_stops_at_the_ends_seen_at_the_start() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..5));
    let (load, holder) = held_in_its_first_batch(&job, &["load", "-quit-at-eof"]);
    job.topic.send(ids(5..8));
    drop(holder);
    assert_eq!(load.finish().succeeds().summary().read, 5);
    assert_eq!(job.load().read, 3);
    assert_eq!(job.load(), Summary::default());
}

#[test]
fn the_summary_and_the_stored_totals_account_for_every_message() {
    let job = Job::of(Database::new(), Topic::new(3));
    job.create_table("id int CHECK (id <> 7)");
    for _ in 0..2 {
        job.topic.send(ids(0..10).map(Message::from).chain([Message::default(), "bad".into()]));
        assert_eq!(job.load(), Summary { read: 12, loaded: 9, rejected: 2, tombstones: 1, ..Summary::default() });
    }
    let totals = &job.check()["totals"];
    assert_eq!(["read", "loaded", "rejected", "tombstones"].map(|name| &totals[name]), [24, 18, 4, 2]);
}

#[test]
fn only_verbose_logs_each_commit_and_reject_and_the_log_is_plain() {
    let job = Job::with_table("id int");
    job.topic.send(["bad"]);
    job.try_load().succeeds().logs("loading").never_shows("committed").never_shows("\x1b");
    job.topic.send(["bad"]);
    let run = job.run(&["load", "-v", "--quit-at-eof"]);
    run.succeeds().logs("committed 1 messages").logs("offset 1: not JSON").never_shows("\x1b");
    assert_eq!(run.stdout.lines().count(), 1, "{run}");
}

#[test]
fn off_a_terminal_progress_comes_as_log_lines() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..3));
    let mut load = job.start(&["load"]);
    load.wait_for_log("3 loaded, 0 rejected");
    load.stop(Signal::SIGTERM).succeeds().logs("messages/s, lag 0").never_shows("\r");
}

#[test]
fn a_terminal_shows_progress_rate_and_lag_until_ctrl_c() {
    let job = Job::with_table("id int");
    job.topic.send(ids(0..1200));
    let (load, screen) = (job.command(&["load"]), job.write("screen", ""));
    let (keys, mut keyboard) = std::io::pipe().unwrap();
    let mut script = Command::new("script");
    script.args(["--quiet", "--flush", "--return", "--command", r#"stty cols 120; exec "$PROGRAM" load "$CONFIG""#]);
    script.arg(&screen).env("PROGRAM", load.get_program()).env("CONFIG", load.get_args().last().unwrap());
    let mut terminal = Running::start(script.env("TERM", "xterm").env("SHELL", "/bin/sh").stdin(Stdio::from(keys)));
    let shows = |words| String::from_utf8_lossy(&std::fs::read(&screen).unwrap()).contains(words);
    terminal.wait_until("the bar is full", || shows("] 1,200 loaded, 0 rejected") && shows("/s, lag 0"));
    std::io::Write::write_all(&mut keyboard, b"\x03").unwrap();
    terminal.finish().succeeds().prints("Read 1200 messages");
}

#[test]
fn a_second_loader_takes_over_and_the_first_exits_as_fenced() {
    let job = Job::with_table("id int");
    let mut first = job.start(&["load"]);
    job.topic.send(ids(0..2));
    first.wait_until("it has loaded", || job.db.count("events") == 2);
    job.load();
    job.topic.send(ids(2..4));
    assert_eq!(first.finish().exits(6).summary().loaded, 2);
    job.load();
    assert_eq!(job.events("id"), ["0", "1", "2", "3"]);
}

#[test]
fn a_running_load_copies_its_offsets_to_the_consumer_group() {
    let job = Job::with_table("id int");
    let _load = job.start(&["load"]);
    job.topic.send(ids(0..4));
    wait_until("the group has the offset", || job.check()["kafka"][0]["committed"] == 4);
}

#[test]
fn a_load_that_cannot_start_exits_with_the_code_of_the_cause() {
    let mut job = Job::new();
    job.db.execute("CREATE TABLE events (id int)");
    job.try_load().exits(2).logs("dgkafka setup");
    job.setup();
    job.run(&["load", "--force-reset-earliest", "--force-reset-latest"]).exits(2).logs("cannot be used with");
    job.run(&["load", "--force-reset-timestamp", "yesterday"]).exits(2).logs("yesterday");
    let absent = unique_name();
    job.set("kafka.input.topic", &*absent).try_load().exits(3).logs(&absent);
    let url = job.db.server.url(&job.db.server.user, &absent);
    job.set("dgkafka.url", url).try_load().exits(4).logs(&absent);
}

#[test]
fn a_list_of_topics_loads_into_one_table() {
    let (mut job, other) = (Job::new(), Topic::new(2));
    let names = vec![job.topic.name.clone(), other.name.clone()];
    job.set("kafka.input.topic", names.clone()).create_table("id int, _topic text");
    for round in [0, 4] {
        job.topic.send(ids(round..round + 1));
        other.send(ids(round + 1..round + 4));
        assert_eq!(job.load().loaded, 4);
    }
    let expected: Vec<String> = (0..8).map(|id| format!("{id}|{}", names[usize::from(id % 4 != 0)])).collect();
    assert_eq!(job.events("id, _topic"), expected);
}
