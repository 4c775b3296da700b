//! `dgkafka stats` on small tables, where every figure is exact.

use std::net::TcpListener;

use serde_json::json;

use super::pick;
use crate::harness::{Job, Target, ids};

#[test]
fn stats_describe_columns_violations_and_rejects_with_no_loader_and_no_source() {
    for target in super::TARGETS {
        let mut job = target.job(1);
        job.expect_that(&[["small", "(jdata->>'id')::bigint < 100", "warn"]]);
        job.map("id", "(jdata->>'id')::bigint").map("kind", "jdata->>'kind'").map("at", "(jdata->>'at')::timestamptz");
        job.setup();
        job.topic.send([
            r#"{"id":9,"kind":"b","at":"2024-05-06T01:00:00+02:00"}"#,
            r#"{"id":-10,"kind":"a","at":"2024-05-05T23:30:00Z"}"#,
            r#"{"id":9007199254740993,"kind":"b"}"#,
            r#"{"id":9007199254740992}"#,
            r#"{"id":"x"}"#,
            r#"{"id":"y \" z"}"#,
            "{",
        ]);
        job.load();
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let stats = job.set("kafka.input.brokers", silent.local_addr().unwrap().to_string()).stats();
        let columns = &stats["table"]["columns"];
        assert_eq!(
            pick(columns, &["name", "density", "distinct"]),
            json!([["id", 1.0, 4], ["kind", 0.75, 2], ["at", 0.5, 2]])
        );
        let ranges = pick(columns, &["min", "max"]);
        assert_eq!((&ranges[0], &ranges[1]), (&json!(["-10", "9007199254740993"]), &json!(["a", "b"])));
        assert_eq!([0, 1].map(|end| &ranges[2][end].as_str().unwrap()[..16]), ["2024-05-05 23:00", "2024-05-05 23:30"]);
        assert_eq!(columns[0]["type"], if *target == Target::Postgres { "bigint" } else { "Nullable(Int64)" });
        assert_eq!(pick(&columns[1]["frequent"], &["value", "share"]), json!([["b", 0.5], ["a", 0.25]]));
        assert_eq!(pick(&stats["expectations"], &["name", "violations_today", "violations"]), json!([["small", 2, 2]]));
        assert_eq!(pick(&stats["rejects"]["reasons"], &["count"]), json!([[2], [1]]), "{stats:#}");
        assert_eq!(pick(&stats["rejects"]["latest"], &["offset", "payload"])[0], json!(["6", "{"]));
        let run = job.run(&["stats"]);
        run.succeeds()
            .prints("Last hour: 4 loaded, 3 rejected")
            .prints("from all 4 rows")
            .prints("b 50.0%")
            .prints("small");
        run.prints(r#"invalid input syntax for type bigint: "…""#);
        job.run(&["stats", "--column", "KIND"])
            .succeeds()
            .prints("Density = 75.0%")
            .prints("25.0%  ███")
            .never_shows("-10");
        job.run(&["stats", "--column", "kin"]).exits(2).logs("it has id, kind, at");
    }
}

#[test]
fn values_of_every_kind_are_ranged_as_the_database_orders_them() {
    let job = Job::with_table(r#""a ""b" numeric, f float8, d date, j json, p point, long text"#);
    job.db.set("DateStyle", "German");
    job.db.execute(
        "INSERT INTO events VALUES (10, '-Infinity', '0044-03-15 BC', '{}', '(1,2)', repeat('é', 200)),
            (9.5, 'NaN', '0400-01-01 BC', '{}', NULL, repeat('é', 201)), ('NaN', 1e30, '10000-01-01', NULL, NULL, repeat('x', 1000000)),
            (NULL, 2, '2024-01-01', NULL, NULL, NULL)",
    );
    let columns = &job.stats()["table"]["columns"];
    let long = "é".repeat(200);
    let expected = json!([
        ["9.5", "10"],
        ["-Infinity", "1e+30"],
        ["0400-01-01 BC", "10000-01-01"],
        [null, null],
        [null, null],
        [long, long]
    ]);
    assert_eq!(pick(columns, &["min", "max"]), expected);
    assert_eq!(pick(&columns[5]["unlisted"], &["value", "count"]), json!([["over 200 characters", 2]]));
}

#[test]
fn data_cannot_steer_the_terminal_or_break_the_json() {
    let job = Job::with_table("id int, note text");
    let note = "\u{1b}[2J\u{9b}\u{7f}\nforged\u{202e}";
    job.topic.send([json!({"note": note}), json!({"note": note}), json!({"id": note})].map(|it| it.to_string()));
    job.load();
    for arguments in [&["stats"][..], &["stats", "--column", "note"]] {
        let run = job.run(arguments);
        run.succeeds()
            .prints(r"\u{1b}[2J")
            .never_shows("\u{1b}")
            .never_shows("\u{9b}")
            .never_shows("\nforged")
            .never_shows("\u{202e}");
    }
    let run = job.run(&["stats", "--json"]);
    assert_eq!(run.succeeds().never_shows("\u{9b}").json()["table"]["columns"][1]["frequent"][0]["value"], note);
}

#[test]
fn excluded_fields_do_not_show_even_from_rows_that_were_stored_before_they_were_excluded() {
    for target in super::TARGETS {
        let mut job = target.job(1);
        job.map("id", "(jdata->>'id')::int").map("whole", "jdata::text").map("pin", "jdata->'user'->>'Pin'").setup();
        let messages = [r#"{"id":1,"user":{"Pin":"hush"}}"#, r#"{"id":"hush","user":{"Pin":"hush"}}"#];
        job.topic.send(messages);
        job.load();
        job.run(&["stats", "--json"]).succeeds().prints("hush");
        job.unset("kafka.output.mappings").set("kafka.output.exclude", vec!["user.pin"]);
        job.map("id", "(jdata->>'id')::int").map("whole", "jdata::text").topic.send(messages);
        job.load();
        for arguments in
            [&["stats"][..], &["stats", "--json"], &["stats", "--column", "pin"], &["stats", "--column", "whole"]]
        {
            job.run(arguments).succeeds().never_shows("hush").prints("may hold an excluded field");
        }
        job.run(&["stats"]).succeeds().prints("before the job excluded fields").prints("id: invalid input syntax");
    }
}

#[test]
fn a_user_who_may_only_load_gets_the_history_and_the_grants_for_the_rest() {
    let mut job = Job::with_table("id int");
    let role = job.db.create_role();
    job.db.execute(&format!(
        "GRANT INSERT ON events, events_rejects TO {role};
        GRANT SELECT, INSERT, UPDATE ON kafka_offset_summary, kafka_offset_summary_counters TO {role}"
    ));
    let url = job.db.server.url(&role, &job.db.name);
    job.set("dgkafka.url", url).topic.send(ids(0..3));
    job.load();
    let run = job.run(&["stats"]);
    run.succeeds()
        .prints("Last hour: 3 loaded")
        .prints("GRANT SELECT ON public.events TO")
        .prints("ON public.events_rejects");
    job.run(&["stats", "--column", "id"]).exits(4).logs("GRANT SELECT");
}

#[test]
fn stats_ask_for_setup_and_then_describe_an_empty_job() {
    for target in super::TARGETS {
        let mut job = target.job(1);
        job.map("id", "_offset").run(&["stats"]).exits(2).logs("dgkafka setup");
        job.setup();
        job.run(&["stats"]).succeeds().prints("from all 0 rows").prints("None.").never_shows("NaN");
        job.run(&["stats", "--column", "id"]).succeeds().prints("Density = 0.0%");
    }
}

#[test]
fn clickhouse_types_and_constraints_are_described() {
    let job = Target::ClickHouse.job(1);
    job.create_table(
        "n UInt64, `a``b` LowCardinality(Nullable(String)), at DateTime('Asia/Tokyo'), d Date, tags Array(String), m Map(String, UInt8),
        j JSON, ok Bool, raw String DEFAULT unhex('ff'), v Variant(String, UInt8) MATERIALIZED NULL, e UInt8 EPHEMERAL, CONSTRAINT small CHECK n != 1 AND n != 2",
    );
    job.topic.send([
        r#"{"n":18446744073709551615,"a`b":"x","at":"2024-05-06T07:08:09Z","d":"2024-05-06","tags":["a"],"m":{"k":1},"j":{"k":1},"ok":true}"#,
        r#"{"n":1}"#,
        r#"{"n":2}"#,
    ]);
    job.load();
    let stats = job.stats();
    let columns = stats["table"]["columns"].as_array().unwrap_or_else(|| panic!("{stats}"));
    let values: Vec<_> = columns.iter().map(|it| it["frequent"][0]["value"].as_str().unwrap_or("NULL")).collect();
    let expected = r#"18446744073709551615|x|2024-05-06 07:08:09|2024-05-06|['a']|{'k':1}|{"k":1}|true|�|NULL"#;
    assert_eq!(values.join("|"), expected);
    assert_eq!(pick(&stats["rejects"]["reasons"], &["count"]), json!([[2]]), "{stats:#}");
}
