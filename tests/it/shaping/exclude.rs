//! An excluded field is stored and shown nowhere.

use std::fs;
use std::process::Command;

use crate::harness::{Database, Finished, Job, Message, Service, Topic};

const SECRET: &str = "marked7secret";

#[test]
fn a_marked_secret_is_in_no_dump_log_or_output() {
    let (service, server) = Service::postgres();
    let mut job = Job::of(Database::create(&server, ""), Topic::new(1));
    job.db.set("log_statement", "all");
    job.set("kafka.output.exclude", vec!["user.password", "user.email", "pin", "cards.number"])
        .set("kafka.output.match_by_name", true);
    job.map("whole", "jdata").map("hash", "md5(lower(jdata->'user'->>'email'))").map("size", "length(jdata::text) * 0");
    job.set("kafka.output.filter", "jdata->>'pin' IS DISTINCT FROM '0000'").set("kafka.output.add_columns", true);
    job.create_table("id int CHECK (id > 0), whole jsonb, hash text, size int, \"user\" json, pin text, day date");
    let messages = [
        r#"{"id":1,"user":{"name":"a","password":"@","email":"@"},"pin":"@","cards":[{"number":"@","kind":"x"}]}"#,
        r#"{"id":2,"User":{"PASSWORD":"@"},"user.password":"@","pin":"@","pin":{"deep":["@"]},"day":"Jan 8 1999"}"#,
        r#"{"id":-3,"user":{"password":"@"}}"#,
        r#"{"id":"@","user":{"password":"@"}}"#,
        r#"{"id":5,"user":{"email":"É@"}}"#,
        r#"{"id":6,"user":{"password":"@"#,
        r#"[{"pin":"@"}]"#,
    ];
    job.topic.send(messages.map(|text| Message { key: Some(SECRET.into()), ..text.replace('@', SECRET).into() }));
    job.run(&["preview", "-v"]).succeeds().prints("loaded").never_shows(SECRET);
    let load = job.run(&["load", "--quit-at-eof", "-v"]);
    assert_eq!(load.succeeds().never_shows(SECRET).summary().loaded_and_rejected(), (2, 5));
    for command in ["replay", "check"] {
        job.run(&[command, "-v"]).succeeds().never_shows(SECRET);
    }
    let dump = Finished::run(Command::new("pg_dump").arg(job.db.url()));
    let log = fs::read_to_string(service.path("log")).unwrap();
    dump.succeeds().prints("events_rejects");
    assert!(log.contains("INSERT INTO"));
    for spelling in [SECRET.to_owned(), hex::encode(SECRET)] {
        assert!(!dump.stdout.contains(&spelling) && !log.contains(&spelling), "{spelling} has leaked");
    }
    let expected = r#"{"id": 1, "user": {"name": "a"}, "cards": [{"kind": "x"}]}|t|{"name":"a"}|NULL"#;
    assert_eq!(
        job.db.row(&format!("SELECT whole, hash = md5('{SECRET}'), \"user\", pin FROM events WHERE id = 1")),
        expected
    );
    assert_eq!(job.rejects("message_offset, payload"), ["2|NULL", "3|NULL", "4|NULL", "5|NULL", "6|NULL"]);
}

#[test]
fn whatever_would_store_send_or_show_an_excluded_field_is_refused() {
    let excluding = || {
        let mut job = Job::new();
        job.set("kafka.output.exclude", vec!["user.password"]).map("id", "_offset");
        job
    };
    for (mapping, why) in [
        ("jdata#>>'{user,password}'", "would store"),
        ("md5('salt') || upper(jdata->'User'->'password'->>0)", "would store"),
        ("left(jdata->'user'->>'password', 3)", "never sent"),
        ("(SELECT jdata->'user'->>'password')", "never sent"),
        ("md5((jdata->'user')::jsonb->>'password')", "through a cast"),
    ] {
        excluding().map("leak", mapping).run(&["setup"]).exits(2).logs(why);
    }
    excluding()
        .set("kafka.output.filter", "jdata->'user'->>'password' LIKE 'a%'")
        .run(&["setup"])
        .exits(2)
        .logs("never sent");
    excluding().set("kafka.input.ext_read_table", "incoming").run(&["setup"]).exits(2).logs("ext_read_table");
}

#[test]
fn nesting_at_the_limit_does_not_hide_a_field_from_exclusion() {
    let mut job = Job::new();
    job.set("kafka.output.exclude", vec!["user.password"]);
    job.map("name", "jdata->'user'->>'name'").map("whole", "jdata").setup();
    let nested =
        |depth| format!(r#"{{"user":{{"password":"{SECRET}","x":{}1{}}}}}"#, "[".repeat(depth), "]".repeat(depth));
    job.topic.send([198, 199, 200, 201].map(|depth| nested(depth).replace(r#""x""#, r#""name":"a","x""#)));
    assert_eq!(job.load().loaded_and_rejected(), (2, 2));
    assert_eq!(job.db.count(&format!("events WHERE whole::text LIKE '%{SECRET}%'")), 0);
    assert_eq!(job.rejects("reason ~ 'nested more than 200'"), ["t", "t"]);
}

#[test]
fn a_field_that_is_excluded_by_its_index_can_be_hashed() {
    let mut job = Job::new();
    job.set("kafka.output.exclude", vec!["cards.0.number"]).map("hash", "md5(jdata->'cards'->0->>'number')").setup();
    job.topic.send([r#"{"cards":[{"number":"1"}]}"#]);
    job.load();
    assert_eq!(job.events("hash = md5('1')"), ["t"]);
}

#[test]
fn a_tombstones_key_is_not_taken_for_the_hash_of_an_excluded_field() {
    let mut job = Job::new();
    job.set("kafka.output.exclude", vec!["email"]).map("hash", "md5(jdata->>'email')");
    job.set("kafka.output.mode", "upsert").set("kafka.output.match_columns", vec!["hash"]).setup();
    job.topic.send([Message { key: Some(SECRET.into()), ..Message::default() }]);
    assert_eq!(job.load().rejected, 1);
    assert_eq!(job.rejects("reason ~ 'delete_when', message_key"), ["t|NULL"]);
}
