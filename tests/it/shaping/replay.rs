//! `replay` loads the rejects that now pass, once each.

use crate::harness::{Job, Message, ids};

#[test]
fn rejects_that_now_pass_move_to_the_table_and_the_others_stay() {
    for excludes in [false, true] {
        let mut job = Job::new();
        job.set("kafka.input.split", true)
            .set("kafka.output.match_by_name", true)
            .map("origin", "_offset || coalesce(_key, '')");
        if excludes {
            job.set("kafka.output.exclude", vec!["secret"]);
        }
        job.create_table("id smallint CHECK (id <> 7), origin text");
        let large = Message { key: Some("k".into()), ..r#"{"id":70000,"secret":1}"#.into() };
        job.topic.send([r#"{"id":1}"#.into(), large, r#"[{"id":2},{"id":80000},{"id":7}]"#.into(), Message::from("{")]);
        assert_eq!(job.load().loaded_and_rejected(), (2, 4));
        job.db.execute("ALTER TABLE events ALTER id TYPE int");
        job.run(&["replay"]).succeeds().prints("Replayed 4 rejects: 2 loaded, 2 rejected");
        job.run(&["replay"]).succeeds().prints("Replayed 2 rejects: 0 loaded, 2 rejected");
        assert_eq!(job.events("*"), ["1|0", "2|2", "70000|1k", "80000|2"]);
        assert_eq!(job.rejects("message_offset, part"), ["2|2", "3|0"]);
        let totals = &job.check()["totals"];
        assert_eq!([&totals["read"], &totals["loaded"], &totals["rejected"]], [4, 4, 2]);
    }
}

#[test]
fn replays_that_run_together_or_are_killed_load_each_reject_once() {
    let mut job = Job::new();
    job.set("kafka.output.error_limit", "100%").create_table("id boolean");
    job.topic.send(ids(2..25_002));
    assert_eq!(job.load().rejected, 25_000);
    job.db.execute("ALTER TABLE events ALTER id TYPE int USING 0");
    let [mut killed, second, third] = [(); 3].map(|()| job.start(&["replay"]));
    killed.wait_until("some are loaded", || job.db.count("events") > 0);
    drop(killed);
    second.finish().succeeds();
    third.finish().succeeds();
    assert_eq!(
        job.db.row("SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM events_rejects) FROM events"),
        "25000|25000|0"
    );
}

#[test]
fn a_message_that_a_reset_has_loaded_is_not_replayed_too() {
    let job = Job::with_table("id smallint");
    job.topic.send(ids(70_000..70_002));
    job.load();
    job.db.execute("ALTER TABLE events ALTER id TYPE int");
    job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds();
    job.run(&["replay"]).succeeds().prints("Replayed 0 rejects");
    assert_eq!(job.db.count("events"), 2);
}
