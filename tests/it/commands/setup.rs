//! `dgkafka setup`.

use crate::harness::{Job, ids};

fn tables(job: &Job) -> Vec<String> {
    job.db.rows(
        "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information)' ORDER BY 1",
    )
}

#[test]
fn a_missing_table_is_typed_from_the_mappings() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::bigint").map("name", "(jdata->>'name')::varchar(8)");
    job.map("price", "(jdata->>'price')::numeric(6,2)").map("\"Raw\"", "jdata::jsonb").map("at", "_timestamp");
    job.run(&["setup"]).succeeds().prints("Created table public.events\n");
    let columns = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = 'events'::regclass AND attnum > 0 ORDER BY attnum";
    assert_eq!(
        job.db.rows(columns),
        ["id|bigint", "name|character varying(8)", "price|numeric(6,2)", "Raw|jsonb", "at|timestamp with time zone"]
    );
    assert_eq!(job.db.count("events_rejects") + job.db.count("kafka_offset_summary"), 0);
}

#[test]
fn running_it_again_keeps_rows_rejects_and_offsets() {
    let job = Job::with_table("id int");
    job.topic.send([r#"{"id":1}"#, "bad"]);
    job.load();
    job.run(&["setup"]).succeeds().prints("Kept existing table public.events\n").never_shows("Created");
    assert_eq!(job.load().read, 0);
    assert_eq!((job.db.count("events"), job.db.count("events_rejects")), (1, 1));
}

#[test]
fn with_neither_table_nor_mappings_it_says_what_to_do() {
    let job = Job::new();
    job.run(&["setup"]).exits(2).logs("public.events does not exist").logs("[[kafka.output.mappings]]");
    assert_eq!(tables(&job), [""; 0]);
}

#[test]
fn bad_mappings_are_all_reported_before_any_table_is_made() {
    let mut job = Job::new();
    job.map("a", "absent_function(jdata)").map("b", "(jdata->>'b'").map("c", "jdta->>'c'").map("d", "count(*)");
    job.map("e", "1; CREATE TABLE second_statement ()").map("f, g", "1").map("good", "jdata->>'good'");
    let run = job.run(&["setup"]);
    run.exits(2).logs("6 problems").logs("absent_function").logs("can read jdata").never_shows("mapping good");
    for name in ["a", "b", "c", "d", "e", "f, g"] {
        run.logs(&format!("mapping {name}:"));
    }
    assert_eq!(tables(&job), [""; 0]);
}

#[test]
fn all_misfits_with_an_existing_table_are_reported_at_once() {
    let mut job = Job::new();
    job.db.execute(
        "CREATE TABLE events (a int, day date, needed text NOT NULL, twice int GENERATED ALWAYS AS (a * 2) STORED)",
    );
    job.map("a", "1").map("a", "2").map("absent", "3").map("twice", "4").map("day", "true");
    let run = job.run(&["setup"]);
    run.exits(2).logs("5 problems").logs("a is mapped twice").logs("no column absent");
    run.logs("twice is GENERATED").logs("needed is NOT NULL").logs("boolean");
}

#[test]
fn columns_that_nothing_fills_are_listed() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int").create_table("id int, spare text");
    for command in ["setup", "check"] {
        let run = job.run(&[command]);
        assert!(run.succeeds().stdout.lines().any(|it| it.starts_with("spare") && it.contains("nothing")), "{run}");
    }
}

#[test]
fn the_output_table_can_be_dropped_and_made_again_afterwards() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int").setup();
    job.db.execute("DROP TABLE events; CREATE TABLE events (note text, id bigint)");
    job.topic.send(ids(1..3));
    job.load();
    assert_eq!(job.events("id"), ["1", "2"]);
}

#[test]
fn the_config_can_name_the_offset_and_reject_tables() {
    let mut job = Job::new();
    job.db.execute("CREATE SCHEMA books");
    job.set("kafka.output.offset_table", "books.marks").set("kafka.output.reject_table", "books.\"Bad Ones\"");
    job.create_table("id int");
    job.topic.send([r#"{"id":1}"#, "bad"]);
    job.load();
    assert_eq!(job.db.row("SELECT committed_offset FROM books.marks"), "2");
    assert_eq!(job.db.count("books.\"Bad Ones\""), 1);
    assert_eq!(tables(&job).iter().filter(|name| name.starts_with("public.")).count(), 1);
}

#[test]
fn a_users_own_table_is_not_taken_for_the_reject_table() {
    let job = Job::new();
    job.db.execute("CREATE TABLE events (id int); CREATE TABLE events_rejects AS SELECT 'mine' AS note");
    job.run(&["setup"]).exits(2).logs("kafka.output.reject_table");
    assert_eq!(job.db.rows("TABLE events_rejects"), ["mine"]);
}
