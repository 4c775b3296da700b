//! CSV and binary messages, into the table and through the bridge both ways.

use std::io::Write;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::rig::{Bridged, Xdrive};
use crate::harness::{Job, Route, wait_until};

/// `columns` are `name type`, with `?` before one that is ignored.
fn declare(job: &mut Job, format: &str, delimiter: &str, columns: &[&str]) {
    let column = |written: &&str| {
        let (name, ty) = written.trim_start_matches('?').split_once(' ').unwrap();
        toml::Table::from_iter([
            ("name".into(), name.into()),
            ("type".into(), ty.into()),
            ("ignored".into(), written.starts_with('?').into()),
        ])
    };
    job.set("kafka.input.format", format).set("kafka.input.delimiter", delimiter);
    job.set("kafka.input.columns", columns.iter().map(column).collect::<Vec<_>>());
}

fn bridged(format: &str, delimiter: &str, columns: &[&str]) -> Bridged {
    let mut bridged = Bridged::on(Xdrive::started("", ""), 1);
    declare(&mut bridged, format, delimiter, columns);
    bridged.setup();
    bridged
}

#[test]
fn csv_is_divided_as_the_servers_copy_divides_it() {
    let mut job = Job::new();
    declare(&mut job, "csv", ";", &["n int", "a text", "b text"]);
    job.setup();
    job.db.execute("CREATE TABLE expected (LIKE events)");
    let (strategy, mut runner, mut client) = ("[a;\" é]{0,9}".boxed(), TestRunner::deterministic(), job.db.connect());
    let lines: Vec<String> =
        (0..1500).map(|n| format!("{n};{}", strategy.new_tree(&mut runner).unwrap().current())).collect();
    for line in &lines {
        let mut copy = client.copy_in("COPY expected FROM STDIN (FORMAT csv, DELIMITER ';')").unwrap();
        let _ = copy.write_all(line.as_bytes()).map(|()| copy.finish());
    }
    job.topic.send(&lines);
    let summary = job.load();
    assert!(summary.loaded > 200 && summary.rejected > 200);
    assert_eq!(job.events("*"), job.db.rows("TABLE expected ORDER BY 1"));
}

#[test]
fn csv_fills_columns_of_the_same_name_and_a_bad_field_costs_only_its_row() {
    for route in Route::BOTH {
        let mut job = Job::new();
        declare(&mut job, "csv", "||", &["id int", "?junk int", "Code varchar(3)", "day date", "spare text"]);
        job.set("kafka.input.split", true).set("kafka.output.match_by_name", true).map("twice", "id * 2");
        route.create_table(&mut job, "id bigint, \"CODE\" text, day date, twice int, other int DEFAULT 5");
        job.topic.send([
            "\u{feff}1||x||a|b||2024-05-06||\r\n\r\n2||||\"\n\"||Jan 8 1999||\n",
            "x||||||||",
            "3||||long||||",
            "4||||||31 Feb||",
            "5||",
        ]);
        assert_eq!(job.load().rejected, 4);
        assert_eq!(job.events("id, \"CODE\", day, twice, other"), ["1|a|b|2024-05-06|2|5", "2|\n|1999-01-08|4|5"]);
    }
}

#[test]
fn csv_fields_of_any_type_reach_the_table_and_the_read_tables_alike() {
    let bridged = bridged("csv", "|", &["id int", "host inet", "day date", "?junk int"]);
    bridged.topic.send(["1|192.0.2.1|2024-05-06|x", "2||Jan 8 1999|", "3|nowhere||", "4||31 Feb|", "x|||", "6"]);
    let good = ["1|192.0.2.1|2024-05-06", "2|NULL|1999-01-08"];
    assert_eq!(bridged.db.rows("SELECT id, host, day FROM incoming"), good);
    assert_eq!(bridged.db.rows("SELECT id FROM incoming WHERE day < '2000-01-01' OR host IS NULL"), ["2"]);
    let shown = bridged
        .db
        .rows("SELECT id, _error IS NOT NULL, encode(_raw, 'escape') FROM incoming_messages WHERE _offset > 0");
    assert_eq!(shown, ["2|f|NULL", "NULL|t|3|nowhere||", "NULL|t|4||31 Feb|", "NULL|t|x|||", "NULL|t|6"]);
    assert_eq!(bridged.load().rejected, 4);
    assert_eq!(bridged.events("*"), good);
}

#[test]
fn rows_written_as_csv_come_back_the_same() {
    let bridged = bridged("csv", ",", &["id int", "note text", "seen timestamptz", "tags text[]", "ratio float8"]);
    bridged.db.execute(
        r#"CREATE TABLE given AS SELECT * FROM (VALUES (1, E'a,"b"\n', now(), '{x,"y z"}'::text[], 0.1::float8), (2, '', NULL, '{}', 'NaN'), (3, NULL, NULL, NULL, NULL)) v;
        SET DateStyle = German; INSERT INTO outgoing TABLE given"#,
    );
    wait_until("the rows show", || bridged.db.count("incoming") == 3);
    bridged.load();
    for table in ["incoming", "events"] {
        assert_eq!(bridged.db.rows(&format!("TABLE {table} ORDER BY 1")), bridged.db.rows("TABLE given ORDER BY 1"));
    }
}

#[test]
fn binary_messages_keep_every_byte_both_ways() {
    let bridged = bridged("binary", "|", &["body bytea"]);
    let bytes: Vec<u8> = (0..=255).collect();
    let spelled = format!("\\x{}", hex::encode(&bytes));
    bridged.topic.send([&bytes]);
    for output in ["escape", "hex"] {
        bridged.db.execute(&format!("SET bytea_output = {output}; INSERT INTO outgoing VALUES ('{spelled}')"));
    }
    wait_until("the rows show", || bridged.db.count("incoming") == 3);
    bridged.load();
    assert_eq!(bridged.db.rows("TABLE incoming UNION ALL TABLE events"), vec![spelled; 6]);
}

#[test]
fn csv_with_one_json_column_takes_the_whole_message() {
    let bridged = bridged("csv", ",", &["jdata json"]);
    bridged.topic.send([r#"{"a":1,"b":"x,y"}"#]);
    bridged.load();
    assert_eq!(
        bridged.db.rows("SELECT jdata->>'b' FROM (TABLE events UNION ALL TABLE incoming) both_ways"),
        ["x,y", "x,y"]
    );
}

#[test]
fn a_csv_field_is_never_cut_to_fit_a_type_of_the_databases() {
    let mut bridged = Bridged::on(Xdrive::started("", ""), 1);
    bridged.db.execute("CREATE DOMAIN code AS varchar(3) NOT NULL CHECK (VALUE <> 'no')");
    declare(&mut bridged, "csv", ",", &["id int", "code code", "bits bit(2)"]);
    bridged.setup();
    bridged.topic.send(["1,abc,10", "2,abcdef,10", "3,abc,101", "4,abc,1", "5,no,10", "6,,10", "7"]);
    assert_eq!(bridged.load().rejected, 6);
    assert_eq!(bridged.db.rows("TABLE events UNION ALL TABLE incoming"), ["1|abc|10"; 2]);
    assert_eq!(bridged.db.row("SELECT count(code), count(_error) FROM incoming_messages"), "1|6");
}

#[test]
fn produce_keeps_a_csv_record_whole() {
    let mut job = Job::new();
    declare(&mut job, "csv", "\t", &["a text", "b text"]);
    job.setup();
    crate::harness::Finished::run(job.command(&["produce"]).arg(job.write("input", "\"x\ny\"\tz\n\n\t\n\tw\n")))
        .succeeds();
    job.load();
    assert_eq!(job.events("*"), ["x\ny|z", "NULL|w"]);
}
