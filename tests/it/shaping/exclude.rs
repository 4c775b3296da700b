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
