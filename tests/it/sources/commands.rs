//! The commands besides `load`.

use std::fs::File;

use super::{TARGETS, job, job_of_ids, key};
use crate::harness::{Feed, Finished, Target, dgkafka, ids};

on_every_source!(
    what_produce_sends_is_loaded_by_the_config_that_init_writes,
    preview_shows_what_is_not_loaded_yet_and_moves_nothing,
    replay_fetches_again_what_a_reject_may_not_keep,
    errors_name_the_section_that_the_config_has,
);

fn what_produce_sends_is_loaded_by_the_config_that_init_writes<F: Feed>() {
    let job = job::<F>(Target::Postgres, 3);
    let lines = job.write("lines", ids(0..1200).map(|line| line + "\n").collect::<String>());
    Finished::run(job.command(&["produce"]).stdin(File::open(lines).unwrap()))
        .succeeds()
        .prints(&format!("Sent 1200 messages to {}", F::NOUN));
    let config = job.folder.path().join("written.toml");
    let flags = job.topic.settings().into_iter().map(|(key, value)| format!("--{}={value}", key.replace('_', "-")));
    Finished::run(dgkafka(&["init", "--table", "events", "--url", &job.db.url()]).args(flags).arg(&config))
        .succeeds()
        .prints("from 1200 messages");
    for arguments in [&["setup"][..], &["load", "--quit-at-eof"], &["check"]] {
        Finished::run(dgkafka(arguments).arg(&config)).succeeds();
    }
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "1200|1200");
    assert_eq!(job.db.count("kafka_offset_summary WHERE committed_offset > 0"), 3, "every partition got some");
}

fn preview_shows_what_is_not_loaded_yet_and_moves_nothing<F: Feed>() {
    let job = job_of_ids::<F>(Target::Postgres, 1);
    job.topic.feed(ids(0..2));
    job.load();
    job.run(&["preview"]).succeeds().prints("no messages");
    job.topic.feed(ids(2..7));
    let shown = job.run(&["preview", "--json", "-n", "3"]).succeeds().stdout.clone();
    let id = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["row"]["id"].clone();
    assert_eq!(shown.lines().map(id).collect::<Vec<_>>(), [2, 3, 4]);
    assert_eq!(job.load().read, 5);
}

fn replay_fetches_again_what_a_reject_may_not_keep<F: Feed>() {
    for target in TARGETS {
        let mut job = job::<F>(target, 2);
        job.set(&key::<F>("output.exclude"), vec!["secret"]).create_table("id smallint");
        job.topic.feed([1, 70_000, 2, 80_000, 3, 90_000].map(|id| format!(r#"{{"id":{id},"secret":"x"}}"#)));
        assert_eq!(job.load().loaded_and_rejected(), (3, 3));
        assert_eq!(job.db.count("events_rejects WHERE payload IS NULL"), 3);
        job.db.execute("ALTER TABLE events ALTER COLUMN id TYPE int");
        job.run(&["replay"]).succeeds().prints("Replayed 3 rejects: 3 loaded");
        assert_eq!(job.events("id"), ["1", "2", "3", "70000", "80000", "90000"]);
    }
}

fn errors_name_the_section_that_the_config_has<F: Feed>() {
    let mut job = job::<F>(Target::Postgres, 1);
    job.run(&["setup"]).exits(2).logs(&key::<F>("output.mappings"));
    let keys = ["input.start_from", "output.error_limit", "commit.max_row"].map(key::<F>);
    let refusal = keys.iter().fold(&mut job, |job, key| job.set(key, "nonsense")).run(&["check"]);
    for key in keys {
        refusal.exits(2).logs(&key);
    }
}
