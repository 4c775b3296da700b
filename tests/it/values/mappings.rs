//! Mappings, wherever they run.

use crate::harness::{Finished, Job, Route};

#[test]
fn user_functions_subqueries_and_the_several_column_form_work() {
    let mut job = Job::new();
    job.db.execute(
        "CREATE TABLE lands AS VALUES ('no', 'Norway'), ('xx', 'one'), ('xx', 'two');
        CREATE FUNCTION halves(doc json, OUT head text, OUT tail text) LANGUAGE sql
            AS $$SELECT left(doc->>'word', 2), substr(doc->>'word', 3)$$;
        CREATE FUNCTION checked(n int) RETURNS int LANGUAGE plpgsql
            AS $$BEGIN IF n < 0 THEN RAISE 'below zero'; END IF; RETURN n * 10; END$$",
    );
    job.map("id", "checked((jdata->>'id')::int) -- scaled").map("head, tail", "(halves(jdata)).*");
    job.map("land", "(SELECT column2 FROM lands WHERE column1 = jdata->>'land')");
    job.map("total", "(SELECT sum(n::int) FROM json_array_elements_text(jdata->'parts') n)").setup();
    job.topic.send([
        r#"{"id":1,"word":"fjord","land":"no","parts":[1,2]}"#,
        r#"{"id":-1}"#,
        r#"{"id":2,"land":"xx"}"#,
        r#"{"id":3,"parts":7}"#,
        r#"{"id":4}"#,
    ]);
    job.load();
    assert_eq!(job.events("*"), ["10|fj|ord|Norway|3", "40|NULL|NULL|NULL|NULL"]);
    assert_eq!(job.rejects("message_offset, reason ~ 'below zero'"), ["1|t", "2|f", "3|f"]);
}

#[test]
fn a_branch_that_is_not_taken_rejects_nothing() {
    let mut job = Job::new();
    job.map("n", "CASE WHEN jdata->>'n' ~ '^[0-9]+$' THEN (jdata->>'n')::int ELSE -1 END").setup();
    job.topic.send([r#"{"n":"5"}"#, r#"{"n":"five"}"#]);
    job.load();
    assert_eq!(job.events("n"), ["-1", "5"]);
}

#[test]
fn a_mapping_that_returns_a_set_gives_its_rows_and_counts_messages() {
    let mut job = Job::new();
    job.map("n", "json_array_elements_text(jdata->'parts')");
    job.run(&["setup"]).succeeds();
    job.topic.send([
        r#"{"parts":["a"]}"#,
        r#"{"parts":[]}"#,
        r#"{"parts":[]}"#,
        r#"{"parts":["b"]}"#,
        r#"{"parts":1}"#,
    ]);
    let summary = job.load();
    assert_eq!((summary.loaded, summary.rejected), (4, 1));
    assert_eq!(job.events("n"), ["a", "b"]);
}

#[test]
fn a_mapping_with_no_cast_is_read_as_the_columns_type() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')").map("host", "jdata->>'host'").map("n", "btrim(jdata->>'n', '#')");
    job.map("code", "jdata->>'code'").create_table("id int, host inet, n int, code varchar(2)");
    job.topic.send([r##"{"id":1,"host":"192.0.2.1","n":"#7","code":"ab"}"##, r#"{"id":"x"}"#, r#"{"code":"abc"}"#]);
    assert_eq!(job.load().rejected, 2);
    assert_eq!(job.events("*"), ["1|192.0.2.1|7|ab"]);
}

#[test]
fn an_explicit_cast_cuts_and_the_cut_values_are_counted() {
    for route in Route::BOTH {
        let mut job = Job::new();
        route.create_table(job.map("code", "(jdata->>'code')::varchar(3)"), "code text");
        job.topic.send([r#"{"code":"abc"}"#, r#"{"code":"äöüß"}"#, r#"{"code":"abcdef"}"#]);
        job.try_load().succeeds().prints("2 values were cut");
        assert_eq!(job.events("code COLLATE \"C\""), ["abc", "abc", "äöü"]);
    }
}

#[test]
fn fractional_epoch_seconds_keep_their_microseconds() {
    for route in Route::BOTH {
        let mut job = Job::new();
        route.create_table(job.map("at", "to_timestamp((jdata->>'t')::double precision)"), "at timestamptz");
        job.topic.send([r#"{"t":1709251200.750001}"#]);
        job.load();
        assert_eq!(job.events("at AT TIME ZONE 'UTC'"), ["2024-03-01 00:00:00.750001"]);
    }
}

#[test]
fn zone_and_date_style_are_the_databases_and_rows_keep_their_order() {
    for route in Route::BOTH {
        let mut job = Job::new();
        job.db.set("TimeZone", "Europe/Oslo");
        job.db.set("DateStyle", "ISO, DMY");
        route.create_table(job.map("at", "(jdata->>'t')::timestamptz"), "at timestamptz");
        let times = ["2024-07-01 12:00:00", "02/03/2024", "31/31/2024", "Jan 5 2024", "2024-01-01T00:00:00Z"];
        job.topic.send(times.map(|time| format!(r#"{{"t":"{time}"}}"#)));
        Finished::run(job.command(&["load", "--quit-at-eof"]).env("TZ", "Asia/Tokyo")).succeeds();
        assert_eq!(
            job.db.rows("SELECT at FROM events ORDER BY ctid"),
            ["2024-07-01 12:00:00+02", "2024-03-02 00:00:00+01", "2024-01-05 00:00:00+01", "2024-01-01 01:00:00+01"]
        );
    }
}

#[test]
fn operands_that_would_be_copied_without_end_are_left_to_the_database() {
    let mut job = Job::new();
    let nested = (0..30).fold("_offset = 0".to_owned(), |inner, _| format!("({inner}) IS DISTINCT FROM false"));
    job.map("is_first", &nested).setup();
    job.topic.send(["{}", "{}"]);
    job.load();
    assert_eq!(job.events("is_first"), ["f", "t"]);
}
