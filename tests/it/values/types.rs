//! JSON values in columns of each type, when they are matched by name.

use crate::harness::{Job, Route};

const REJECTED: &str = "rejected";

const TYPES: &str = "CREATE TYPE mood AS ENUM ('calm', 'busy'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
    CREATE DOMAIN code AS varchar(3)";

/// A column's type, a JSON value, and what the column then holds as text.
type Case = (&'static str, &'static str, &'static str);

/// Gives the reasons of the rejects. The database is at +05:30, so that a wrong zone shows.
fn assert_cases(cases: &[Case], create_table: impl Fn(&mut Job, &str)) -> Vec<String> {
    let mut job = Job::new();
    job.db.execute(TYPES);
    job.db.set("TimeZone", "Asia/Kolkata");
    let columns: String = cases.iter().enumerate().map(|(index, (ty, ..))| format!(", c{index} {ty}")).collect();
    create_table(&mut job, &format!("id int{columns}"));
    job.topic
        .send(cases.iter().enumerate().map(|(index, (_, json, _))| format!(r#"{{"id":{index},"c{index}":{json}}}"#)));
    assert_eq!(job.load().read, cases.len() as u64);
    let misfit = |(index, (ty, json, expected)): (usize, &Case)| {
        let row = job.db.rows(&format!("SELECT c{index} FROM events WHERE id = {index}")).pop();
        let seen = row.unwrap_or(REJECTED.into());
        (seen != *expected).then(|| format!("{json} as {ty} is {seen}, not {expected}"))
    };
    let (misfits, reasons): (Vec<String>, _) =
        (cases.iter().enumerate().filter_map(misfit).collect(), job.rejects("reason"));
    assert!(misfits.is_empty(), "{misfits:#?}\n{reasons:#?}");
    reasons
}

fn assert_on_both_routes(cases: &[Case]) -> Vec<String> {
    Route::BOTH.map(|route| assert_cases(cases, |job, columns| route.create_table(job, columns))).concat()
}

#[test]
fn no_number_is_wrapped_clamped_or_passed_through_a_float() {
    assert_on_both_routes(&[
        ("bigint", "9007199254740993", "9007199254740993"),
        ("bigint", "-9223372036854775808", "-9223372036854775808"),
        ("bigint", "9223372036854775808", REJECTED),
        ("int", "2147483648", REJECTED),
        ("smallint", "-32769", REJECTED),
        ("int", r#""42""#, "42"),
        ("int", r#""""#, REJECTED),
        ("int", "1.5", REJECTED),
        ("int", "true", REJECTED),
        ("int", "[1]", REJECTED),
        (
            "numeric",
            "12345678901234567890123456789012345678901.000000001",
            "12345678901234567890123456789012345678901.000000001",
        ),
        ("numeric", "1.5e3", "1500"),
        ("numeric(4,2)", "1.005", "1.01"),
        ("numeric(4,2)", "99.995", REJECTED),
        ("real", "1e39", REJECTED),
        ("real", "1e-60", REJECTED),
        ("double precision", "0.1", "0.1"),
        ("double precision", "1e400", REJECTED),
        ("text", "0.10000000000000000001", "0.10000000000000000001"),
        ("jsonb", "9007199254740993.10", "9007199254740993.10"),
    ]);
}

#[test]
fn strings_are_never_cut_and_must_fit_their_type() {
    assert_on_both_routes(&[
        ("varchar(3)", r#""äöü""#, "äöü"),
        ("varchar(3)", r#""abcd""#, REJECTED),
        ("char(3)", r#""a""#, "a  "),
        ("char(3)", r#""abcd""#, REJECTED),
        ("text", r#""a\tb\\N\"""#, "a\tb\\N\""),
        ("boolean", "false", "f"),
        ("boolean", r#""yes""#, "t"),
        ("boolean", "2", REJECTED),
        ("uuid", r#""0A0B0C0D-0000-4000-8000-000000000001""#, "0a0b0c0d-0000-4000-8000-000000000001"),
        ("uuid", r#""0a0b""#, REJECTED),
        ("bytea", r#""\\x00ff""#, "\\x00ff"),
        ("mood", r#""busy""#, "busy"),
        ("mood", r#""Busy""#, REJECTED),
        ("positive", "1", "1"),
        ("positive", "0", REJECTED),
        ("code", r#""abc""#, "abc"),
        ("code", r#""abcd""#, REJECTED),
    ]);
}

#[test]
fn arrays_fill_array_columns_and_objects_fill_json_columns() {
    assert_on_both_routes(&[
        ("int[]", "[1, null, 3]", "{1,NULL,3}"),
        ("int[]", "[]", "{}"),
        ("int[]", "[[1,2],[3,4]]", "{{1,2},{3,4}}"),
        ("int[]", "[[1,2],[3]]", REJECTED),
        ("int[]", r#"[1,"x"]"#, REJECTED),
        ("int[]", "{}", REJECTED),
        ("int[]", "1", REJECTED),
        ("text[]", r#"["a,b","NULL",null,"","q\"\\"]"#, r#"{"a,b","NULL",NULL,"","q\"\\"}"#),
        ("varchar(2)[]", r#"["abc"]"#, REJECTED),
        ("varchar(2)[]", r#"[["abc"]]"#, REJECTED),
        ("mood[]", r#"["calm","busy"]"#, "{calm,busy}"),
        ("positive[]", "[1,2]", "{1,2}"),
        ("positive[]", "[1,0]", REJECTED),
        ("jsonb[]", r#"[{"a":1},[2]]"#, r#"{"{\"a\": 1}",[2]}"#),
        ("json", r#"{"b": 1,  "a":[ ]}"#, r#"{"b": 1,  "a":[ ]}"#),
        ("jsonb", r#"{"b":1,"a":[]}"#, r#"{"a": [], "b": 1}"#),
        ("jsonb", r#""text""#, r#""text""#),
        ("jsonb", "null", "NULL"),
        ("jsonb", r#"{"a":"\u0000"}"#, REJECTED),
    ]);
}

#[test]
fn a_time_with_an_offset_goes_into_a_zoneless_column_as_utc() {
    assert_on_both_routes(&[
        ("timestamp", r#""2024-03-01T01:00:00+02:00""#, "2024-02-29 23:00:00"),
        ("timestamp", r#""2024-03-01 01:00:00""#, "2024-03-01 01:00:00"),
        ("timestamp", r#""Fri, 01 Mar 2024 01:00:00 +0200""#, "2024-02-29 23:00:00"),
        ("timestamp", r#""March 1 2024 1:00""#, "2024-03-01 01:00:00"),
        ("timestamp(0)", r#""2024-03-01T01:00:00.6Z""#, "2024-03-01 01:00:01"),
        ("timestamp[]", r#"["2024-03-01T01:00:00+01:00"]"#, r#"{"2024-03-01 00:00:00"}"#),
        ("timestamptz", r#""2024-03-01T01:00:00Z""#, "2024-03-01 06:30:00+05:30"),
        ("timestamptz", r#""2024-03-01T01:00:00""#, "2024-03-01 01:00:00+05:30"),
        ("timestamptz", r#""March 1 2024 1:00""#, "2024-03-01 01:00:00+05:30"),
        ("timestamptz", r#""infinity""#, "infinity"),
        ("date", r#""2024-03-01T01:00:00+02:00""#, "2024-02-29"),
        ("date", r#""2023-02-29""#, REJECTED),
        ("time", r#""01:00:00+02:00""#, "23:00:00"),
    ]);
}

#[test]
fn a_number_for_a_time_is_epoch_seconds() {
    let reasons = assert_on_both_routes(&[
        ("timestamptz", "1709251200123", REJECTED),
        ("timestamptz", "1709251200.000001", "2024-03-01 05:30:00.000001+05:30"),
        ("timestamp", "1709251200", "2024-03-01 00:00:00"),
        ("timestamp", "-0.5", "1969-12-31 23:59:59.5"),
        ("timestamp[]", "[0]", r#"{"1970-01-01 00:00:00"}"#),
        ("date", "1709251199", "2024-02-29"),
    ]);
    assert!(reasons.iter().all(|it| it.contains("to_timestamp((jdata->>'c0')::numeric / 1000)")), "{reasons:?}");
}

#[test]
fn types_that_only_the_database_knows_are_read_by_it() {
    let cases = [
        ("inet", r#""192.0.2.1/24""#, "192.0.2.1/24"),
        ("inet", r#""n/a""#, REJECTED),
        ("inet", "null", "NULL"),
        ("inet[]", r#"["2001:db8::1",null]"#, "{2001:db8::1,NULL}"),
        ("interval", r#""PT90M""#, "01:30:00"),
        ("int4range", r#""[1,3]""#, "[1,4)"),
        ("bit(3)", r#""101""#, "101"),
        ("bit(3)", r#""1011""#, REJECTED),
        ("tsvector", r#""'open""#, REJECTED),
        ("xml", r#""<a>""#, REJECTED),
    ];
    assert_cases(&cases, |job, columns| job.create_table(columns));
}
