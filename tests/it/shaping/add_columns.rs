//! A new top-level key becomes a column.

use crate::harness::Job;

fn columns(job: &Job) -> String {
    job.db.row("SELECT string_agg(attname || ' ' || atttypid::regtype, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'events'::regclass AND attnum > 0")
}

#[test]
fn a_new_key_gets_a_wide_column_with_its_first_value_and_keeps_its_type() {
    let mut job = Job::new();
    job.set("kafka.output.add_columns", true).set("kafka.output.filter", "jdata->>'skip' IS NULL").setup();
    job.topic.send([
        r#"{"id":1,"later":null}"#,
        r#"{"id":2,"skip":true,"unseen":1}"#,
        r#"{"ID":3.5,"Name":"a","ok":true,"tags":[1],"x\"; DROP TABLE events; --":"text"}"#,
        r#"{"id":"four"}"#,
        r#"{"id":5,"later":{"a":1},"name":7}"#,
    ]);
    assert_eq!(job.load().loaded_and_rejected(), (3, 1));
    assert_eq!(
        columns(&job),
        r#"id numeric, Name text, ok boolean, tags jsonb, x"; DROP TABLE events; -- text, later jsonb"#
    );
    assert_eq!(
        job.events("*"),
        ["1|NULL|NULL|NULL|NULL|NULL", "3.5|a|t|[1]|text|NULL", r#"5|7|NULL|NULL|NULL|{"a": 1}"#]
    );
}

#[test]
fn a_key_that_cannot_be_a_name_or_is_past_the_limit_rejects_its_message() {
    let mut job = Job::new();
    job.set("kafka.output.add_columns", 2).create_table("id int");
    let (longest, too_long) = ("k".repeat(63), "k".repeat(64));
    let keys = [&too_long, "", "xmin", &longest, "second", "third", "second"];
    job.topic.send(keys.iter().zip(1..).map(|(key, id)| format!(r#"{{"id":{id},"{key}":1}}"#)));
    job.load();
    assert_eq!(job.events("id"), ["4", "5", "7"]);
    assert_eq!(columns(&job), format!("id integer, {longest} numeric, second numeric"));
    assert!(job.rejects("reason")[3].contains("limit of 2"));
    job.set("kafka.output.add_columns", 3).run(&["replay"]).succeeds().prints("1 loaded, 3 rejected");
    assert_eq!(job.db.row("SELECT id FROM events WHERE third = 1"), "6");
}
