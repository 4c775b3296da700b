//! A bad message costs only itself, is kept, and can be replayed once.

use crate::harness::{Message, Mishap, Proxy, Target, ids};

on_each_target!(
    each_bad_message_is_kept_once_with_its_bytes_and_its_reason,
    the_error_limit_stops_the_load_and_loses_nothing,
    a_replay_loads_the_rejects_that_now_pass_and_keeps_the_others,
    a_replay_that_is_killed_after_any_request_loads_each_reject_once,
    a_message_that_a_reset_has_loaded_is_not_replayed_too,
);

const NARROW: &str = "(jdata->>'id')::smallint";
const WIDE: &str = "(jdata->>'id')::int";

fn each_bad_message_is_kept_once_with_its_bytes_and_its_reason(target: Target) {
    let job = target.job(1);
    job.create_table("id int, note text, CONSTRAINT no_thousands CHECK (id % 1000 <> 999)");
    let bad: [&[u8]; 5] =
        [br#"{"id":"abc"}"#, br#"{"id":"#, b"\xff\0", br#"{"id":3000000000}"#, br#"{"id":1,"note":"\ud83d"}"#];
    let keyed = bad.map(|value| Message { key: Some(b"\xfe".into()), ..value.into() });
    job.topic.send(keyed.into_iter().chain(ids(0..3000).map(Message::from)));
    assert_eq!(job.load().loaded_and_rejected(), (2997, 8));
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "2997|2997");
    let stored = match target {
        Target::Postgres => job.rejects("encode(message_key || payload, 'hex')"),
        Target::ClickHouse => job.rejects("lower(hex(message_key || payload))"),
    };
    assert_eq!(stored[..5], bad.map(|value| format!("fe{}", hex::encode(value))));
    let refused =
        job.db.rows("SELECT message_offset FROM events_rejects WHERE reason LIKE '%no_thousands%' ORDER BY 1");
    assert_eq!(refused, ["1004", "2004", "3004"]);
    assert_eq!(job.check()["rejects"], 8);
}

fn the_error_limit_stops_the_load_and_loses_nothing(target: Target) {
    let mut job = target.job(1);
    job.set("kafka.output.error_limit", 2).create_table("id int, CONSTRAINT no_tens CHECK (id % 10 <> 9)");
    job.topic.send(ids(0..50));
    assert_eq!(job.try_load().exits(7).logs("offset 29").summary().loaded_and_rejected(), (27, 2));
    assert_eq!(job.set("kafka.output.error_limit", 3).load().loaded_and_rejected(), (18, 3));
    assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (45, 5));
}

fn a_replay_loads_the_rejects_that_now_pass_and_keeps_the_others(target: Target) {
    for excluded in [vec![], vec!["secret"]] {
        let mut job = target.job(1);
        job.set("kafka.input.split", true)
            .set("kafka.output.match_by_name", true)
            .set("kafka.output.exclude", excluded);
        job.map("origin", "_offset || coalesce(_key, '')");
        job.create_table("id smallint, origin text, CONSTRAINT not_seven CHECK (id <> 7)");
        let large = Message { key: Some("k".into()), ..r#"{"id":70000,"secret":1}"#.into() };
        job.topic.send([large, r#"[{"id":2},{"id":80000},{"id":7}]"#.into(), "{".into()]);
        assert_eq!(job.load().loaded_and_rejected(), (1, 4));
        job.db.execute("ALTER TABLE events ALTER COLUMN id TYPE int");
        job.run(&["replay"]).succeeds().prints("Replayed 4 rejects: 2 loaded, 2 rejected");
        job.run(&["replay"]).succeeds().prints("Replayed 2 rejects: 0 loaded, 2 rejected");
        assert_eq!(job.events("id, origin"), ["2|1", "70000|0k", "80000|1"]);
        assert_eq!(job.rejects("message_offset, part"), ["1|2", "2|0"]);
        assert_eq!(job.totals(["read", "loaded", "rejected"]), [3, 3, 2]);
    }
}

fn a_replay_that_is_killed_after_any_request_loads_each_reject_once(target: Target) {
    let mut job = target.job(1);
    job.map("id", NARROW).create_table("id int");
    for step in 0.. {
        println!("at step {step}");
        let (rounds, first) = (step as u64 + 1, 70_000 + 3 * step as u64);
        job.topic.send(ids(first..first + 3).chain(["bad".into()]));
        assert_eq!(job.unset("kafka.output.mappings").map("id", NARROW).load().rejected, 4);
        let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
        proxy.lay_trap_after(target.first_write(), step, Mishap::SwallowReply);
        let mut replay = job.unset("kafka.output.mappings").map("id", WIDE).start(&["replay"]);
        let output = replay.stdout_path();
        let has_reported = || std::fs::read_to_string(&output).is_ok_and(|it| it.contains("Replayed"));
        replay.wait_until("a reply is lost or the replay is over", || proxy.has_swallowed_a_reply() || has_reported());
        let was_struck = proxy.is_sprung();
        drop((replay, proxy));
        job.set("dgkafka.url", direct).run(&["replay"]).succeeds();
        let audit = "SELECT count(*), count(DISTINCT id), (SELECT count(*) FROM events_rejects) FROM events";
        assert_eq!(job.db.row(audit), format!("{0}|{0}|{rounds}", 3 * rounds));
        if !was_struck {
            assert!(step >= 3, "a replay has more requests than {step}");
            assert_eq!(job.totals(["read", "loaded", "rejected"]), [4 * rounds, 3 * rounds, rounds]);
            return;
        }
    }
}

fn a_message_that_a_reset_has_loaded_is_not_replayed_too(target: Target) {
    let mut job = target.job(1);
    job.map("id", NARROW).create_table("id int");
    job.topic.send(ids(70_000..70_012));
    assert_eq!(job.load().rejected, 12);
    job.unset("kafka.output.mappings").map("id", WIDE);
    job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds();
    job.run(&["replay"]).succeeds().prints("Replayed 0 rejects");
    assert_eq!(job.db.count("events"), 12);
}
