//! Columns that the server fills, and rows that only the server can judge.

use super::{job_after, job_with};
use crate::harness::{Message, Target, ids};

#[test]
fn a_missing_key_gets_the_default_else_null_else_the_types_zero() {
    let job = job_with(
        "id Int32, fixed String DEFAULT 'none', doubled Int64 DEFAULT id * 2, maybe Nullable(Int8), plain UInt8, list Array(String)",
    );
    job.topic.send([
        r#"{"id":1}"#,
        r#"{"id":2,"fixed":"","doubled":0,"maybe":0,"plain":9,"list":["a"]}"#,
        r#"{"id":3,"fixed":"x"}"#,
    ]);
    job.load();
    assert_eq!(job.events("*"), ["1|none|2|NULL|0|[]", "2||0|0|9|['a']", "3|x|6|NULL|0|[]"]);
}

#[test]
fn an_enum_with_no_zero_needs_its_key() {
    let job = job_with("id Int32, level Enum8('low' = 1), state Enum8('none' = 0, 'open' = 1)");
    job.topic.send([r#"{"id":1,"level":"low"}"#, r#"{"id":2,"state":"open"}"#]);
    assert_eq!(job.load().loaded_and_rejected(), (1, 1));
    assert_eq!(job.events("*"), ["1|low|none"]);
    assert!(job.rejects("reason")[0].contains("level"));
}

#[test]
fn an_ephemeral_column_feeds_defaults_and_a_materialized_one_is_the_servers_to_fill() {
    let job = job_with(
        "id Int32, url String EPHEMERAL 'http://unknown.example/', host String DEFAULT domain(url),
        size UInt64 MATERIALIZED length(host), twice ALIAS id * 2",
    );
    job.topic.send([r#"{"id":1,"url":"https://a.example/b","size":99,"twice":99}"#, r#"{"id":2}"#]);
    job.load();
    assert_eq!(job.events("id, host, size, twice"), ["1|a.example|9|2", "2|unknown.example|15|4"]);
}

#[test]
fn a_mapping_may_fill_an_ephemeral_column_but_not_a_materialized_one() {
    let mut job = Target::ClickHouse.job(1);
    job.map("raw", "jdata->>'id'")
        .create_table("raw String EPHEMERAL, id Int32 DEFAULT toInt32OrZero(raw), next Int64 MATERIALIZED id + 1");
    job.topic.send(ids(4..5));
    job.load();
    assert_eq!(job.events("id, next"), ["4|5"]);
    job.map("next", "1").run(&["setup"]).exits(2).logs("next");
}

#[test]
fn a_row_on_which_an_expression_of_the_table_fails_is_rejected_alone() {
    for filling in ["DEFAULT", "MATERIALIZED"] {
        let job = job_with(&format!("id Int32, address String, ip IPv4 {filling} toIPv4(address)"));
        let address = |id| if id % 40 == 7 { "n/a" } else { "192.0.2.1" };
        job.topic.send((0..100).map(|id| format!(r#"{{"id":{id},"address":"{}"}}"#, address(id))));
        assert_eq!(job.load().loaded_and_rejected(), (97, 3));
        assert_eq!(job.db.row("SELECT count(), uniqExact(id), toString(min(ip)) FROM events"), "97|97|192.0.2.1");
        assert_eq!(job.rejects("message_offset, reason LIKE '%IPv4%'"), ["7|1", "47|1", "87|1"]);
        assert_eq!(job.db.count("system.tables WHERE database = currentDatabase() AND engine = 'Null'"), 0);
    }
}

#[test]
fn a_row_that_a_constraint_refuses_reaches_no_view() {
    let job = job_after(&[
        "CREATE TABLE events (id Int32, CONSTRAINT small CHECK id < 20) PARTITION BY id % 3 ORDER BY id WINDOW",
        "CREATE TABLE copies (id Int32) ORDER BY id WINDOW",
        "CREATE MATERIALIZED VIEW copying TO copies AS SELECT id FROM events",
    ]);
    job.setup();
    job.topic.send(ids(0..22));
    assert_eq!(job.load().loaded_and_rejected(), (20, 2));
    ["events", "copies"].into_iter().for_each(|table| job.assert_ids_in(table, 20));
}

#[test]
fn a_writer_goes_on_finding_bad_rows_after_another_has_finished() {
    let mut job = Target::ClickHouse.job(2);
    job.set("kafka.commit.writers", 2).create_table("id Int32, CONSTRAINT small CHECK id < 20");
    let to = |partition| move |value: String| Message { partition: Some(partition), ..value.into() };
    job.topic.send(ids(0..21).map(to(0)).chain(ids(21..61).map(to(1))));
    assert_eq!(job.try_load().succeeds().never_shows("UNKNOWN_TABLE").summary().loaded_and_rejected(), (20, 41));
}

#[test]
fn a_row_on_which_a_key_of_the_table_fails_is_rejected_alone() {
    for keys in ["PARTITION BY toUInt8(code) ORDER BY id", "PARTITION BY id ORDER BY toUInt8(code)"] {
        let job = job_after(&[
            &format!("CREATE TABLE events (id Int32, code String) {keys} WINDOW"),
            "CREATE MATERIALIZED VIEW copies ENGINE MergeTree ORDER BY id WINDOW AS SELECT id FROM events",
        ]);
        job.setup();
        job.topic.send([r#"{"id":0,"code":"1"}"#, r#"{"id":9,"code":"x"}"#, r#"{"id":1,"code":"2"}"#]);
        assert_eq!(job.load().loaded_and_rejected(), (2, 1));
        ["events", "copies"].into_iter().for_each(|table| job.assert_ids_in(table, 2));
    }
}

#[test]
fn names_keep_their_case_and_may_hold_any_character() {
    let mut job = job_after(&[
        r"CREATE TABLE `My ?'Table` (`a b` Int32, `c\`?` String, `n.x` Array(Int8)) ORDER BY tuple() WINDOW",
    ]);
    job.set("kafka.output.output_table", r#""My ?'Table""#).set("kafka.input.consumer_group", r"it's\ {a:b}").setup();
    job.topic.send([r#"{"a b":1,"c`?":"d","n.x":[2]}"#, "bad"]);
    assert_eq!((job.load().loaded_and_rejected(), job.load().read), ((1, 1), 0));
    assert_eq!(job.db.rows("SELECT * FROM `My ?'Table`"), ["1|d|[2]"]);
}

#[test]
fn a_column_of_a_type_that_the_loader_cannot_write_is_named_and_can_be_left_out() {
    let mut job =
        job_after(&["CREATE TABLE events (id Int32, state AggregateFunction(uniq, Int32)) ORDER BY id WINDOW"]);
    job.run(&["setup"]).exits(2).logs("state").logs("AggregateFunction");
    job.map("id", "jdata->>'id'").setup();
    job.topic.send(ids(0..2));
    assert_eq!(job.load().loaded, 2);
}
