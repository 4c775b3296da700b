//! Values at the edges, where the server by itself would wrap, clamp or guess.

use super::job_with;
use crate::harness::{Job, Target};

const REJECTED: &str = "rejected";

/// Each case is the JSON of a value, and what the column then holds. Matching by name and a mapping must agree.
#[track_caller]
fn assert_stored(ty: &str, cases: &[(&str, &str)]) {
    for mapping in [None, Some("jdata->'v'")] {
        assert_mapped(ty, mapping, cases);
    }
}

#[track_caller]
fn assert_mapped(ty: &str, mapping: Option<&str>, cases: &[(&str, &str)]) {
    let mut job = Target::ClickHouse.job(1);
    if let Some(mapping) = mapping {
        job.set("kafka.output.match_by_name", true).map("v", mapping);
    }
    job.create_table(&format!("id Int32, v {ty}"));
    job.topic.send(cases.iter().zip(0..).map(|((json, _), id)| format!(r#"{{"id":{id},"v":{json}}}"#)));
    job.load();
    let expected: Vec<String> = cases.iter().zip(0..).map(|((_, stored), id)| format!("{id}|{stored}")).collect();
    assert_eq!(outcomes(&job), expected, "{ty} by {mapping:?}: {:?}", job.rejects("reason"));
}

fn outcomes(job: &Job) -> Vec<String> {
    job.db.rows(&format!(
        "SELECT * FROM (SELECT id, toString(v) FROM events
        UNION ALL SELECT toInt32(message_offset), '{REJECTED}' FROM events_rejects) ORDER BY 1"
    ))
}

#[test]
fn a_number_that_does_not_fit_is_rejected_and_never_wrapped() {
    assert_mapped("Int64", Some("(jdata->>'v')::integer"), &[("3000000000", REJECTED), ("-7", "-7")]);
    assert_mapped("UInt8", Some("(jdata->>'v')::integer"), &[("300", REJECTED), ("-1", REJECTED), ("255", "255")]);
    assert_stored(
        "UInt32",
        &[("-1", REJECTED), ("4294967296", REJECTED), ("7.0", "7"), ("7.5", REJECTED), (r#""8""#, "8")],
    );
    assert_mapped("UInt64", Some("jdata->>'v'"), &[("18446744073709551615", "18446744073709551615"), ("-1", REJECTED)]);
    assert_stored("Decimal(4, 2)", &[("99.994", "99.99"), ("99.995", REJECTED), ("-1e1", "-10")]);
    assert_stored("Float32", &[("1e39", REJECTED), ("1e38", "1e38")]);
}

#[test]
fn an_explicit_null_is_null_or_a_reject_and_never_the_default() {
    assert_stored("Nullable(Int32) DEFAULT 5", &[("null", "NULL")]);
    assert_stored("Int32 DEFAULT 5", &[("null", REJECTED), ("1", "1")]);
    assert_stored("Array(Int32)", &[("[1,null]", REJECTED), ("null", REJECTED), ("[]", "[]")]);
}

#[test]
fn an_instant_is_the_same_at_every_precision() {
    let job = job_with("a DateTime64(3, 'UTC'), b DateTime64(6, 'UTC'), c DateTime64(9, 'UTC')");
    let spellings = [r#""2024-05-06T07:08:09.123Z""#, r#""2024-05-06 09:08:09.123+02:00""#, "1714979289.123"];
    job.topic.send(spellings.map(|it| format!(r#"{{"a":{it},"b":{it},"c":{it}}}"#)));
    job.load();
    assert_eq!(
        job.events("*"),
        ["2024-05-06 07:08:09.123|2024-05-06 07:08:09.123000|2024-05-06 07:08:09.123000000"; 3]
    );
    let epoch = Some("to_timestamp((jdata->>'v')::double precision)");
    assert_mapped("DateTime64(6, 'UTC')", epoch, &[("1700000000.250001", "2023-11-14 22:13:20.250001")]);
    assert_stored("DateTime64(3, 'UTC')", &[("1714979289123", REJECTED)]);
}

#[test]
fn a_time_outside_the_columns_range_is_rejected_and_never_clamped() {
    let [early, first, last] = [r#""1969-12-31T23:00:00Z""#, r#""0001-01-01T00:00:00Z""#, r#""9999-12-31T23:59:59Z""#];
    let edges = [(r#""2106-02-07T06:28:15Z""#, "2106-02-07 06:28:15"), (r#""2106-02-07T06:28:16Z""#, REJECTED)];
    assert_stored("DateTime('UTC')", &[(early, REJECTED), (first, REJECTED), (last, REJECTED), edges[0], edges[1]]);
    assert_stored("DateTime64(3, 'UTC')", &[(early, "1969-12-31 23:00:00.000"), (first, REJECTED), (last, REJECTED)]);
    assert_stored("Date", &[(r#""2149-06-06""#, "2149-06-06"), (r#""2149-06-07""#, REJECTED)]);
}

#[test]
fn a_time_with_no_offset_is_in_the_columns_zone() {
    let cases = [
        (r#""2024-05-06 07:08:09""#, "2024-05-06 07:08:09"),
        (r#""2024-05-06T07:08:09Z""#, "2024-05-06 16:08:09"),
        (r#""1970-01-01 00:00:00""#, REJECTED),
    ];
    assert_stored("DateTime('Asia/Tokyo')", &cases);
    assert_mapped("DateTime('Asia/Tokyo')", Some("(jdata->>'v')::timestamptz"), &cases);
}

#[test]
fn a_spelling_that_the_loader_is_unsure_of_is_rejected() {
    assert_mapped(
        "Date",
        Some("(jdata->>'v')::date"),
        &[(r#""Jan 8 1999""#, REJECTED), (r#""1999-01-08""#, "1999-01-08")],
    );
}

#[test]
fn a_short_fixed_string_is_padded_and_a_long_one_is_rejected() {
    assert_mapped("FixedString(3)", None, &[(r#""ab""#, "ab"), (r#""abc""#, "abc"), (r#""éé""#, REJECTED)]);
}
