//! For every type, a value that fits is read back from the server unchanged, and one that does not is rejected.

use std::collections::HashMap;

use super::shapes::{
    Shape, array, decimal, float, integer, literal, low_cardinality, map, nullable, text, time, tuple,
};
use crate::harness::Target;
use crate::oracle::dice::{Dice, scaled};

const AS_SENT: &str =
    "SETTINGS output_format_json_quote_64bit_integers = 0, output_format_json_escape_forward_slashes = 0";

fn string() -> Shape {
    text("String", r#"[ -~\n\téß語😀]{0,12}|a{120,140}"#, None)
}

fn scalars() -> Vec<Shape> {
    let integers = [8, 16, 32, 64, 128, 256].into_iter().flat_map(|bits| [integer(true, bits), integer(false, bits)]);
    let decimals = [(1, 0), (9, 2), (9, 9), (18, 6), (38, 0), (38, 20), (76, 0), (76, 30)].map(|(p, s)| decimal(p, s));
    let others = [
        float(32),
        float(64),
        literal("Bool", "true|false", r#"2|"perhaps""#),
        string(),
        text("FixedString(4)", "[a-z]{4}|éß|😀", Some("[a-z]{5}|語語")),
        text("UUID", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", Some("[0-9a-f]{31}")),
        time("Date", 1970, 2148, None),
        time("Date32", 1900, 2299, None),
        time("DateTime('UTC')", 1970, 2105, Some(0)),
        time("DateTime64(0, 'UTC')", 1900, 2299, Some(0)),
        time("DateTime64(3, 'Etc/GMT')", 1900, 2299, Some(3)),
        time("DateTime64(6, 'UTC')", 1900, 2299, Some(6)),
        time("DateTime64(9, 'UTC')", 1900, 2261, Some(9)),
        text(r"Enum8('' = 0, 'it\'s, (a) = 1' = -128, 'b' = 127)", r"|it's, \(a\) = 1|b", Some("B|c")),
        text("Enum16('none' = 0, 'low' = -32768, 'high' = 32767)", "none|low|high", Some("|other")),
        text("IPv4", r"(1?[1-9]?[1-9]\.){3}25[0-5]", Some(r"1\.2\.3(\.256)?|n/a")),
        text("IPv6", r"([1-9a-f][0-9a-f]{0,3}:){7}1|2001:db8::[1-9]|::ffff:192\.0\.2\.[1-9]", Some("1:2:3|::g")),
    ];
    integers.chain(decimals).chain(others).collect()
}

fn nested() -> Vec<Shape> {
    vec![
        low_cardinality(string()),
        low_cardinality(nullable(string())),
        array(low_cardinality(string())),
        array(array(nullable(integer(true, 16)))),
        array(tuple(true, [decimal(9, 2), array(string())])),
        array(map("String", float(64))),
        map("LowCardinality(String)", array(integer(false, 64))),
        map("UInt8", map("String", nullable(time("Date", 1970, 2148, None)))),
        tuple(false, [integer(false, 8), nullable(string())]),
        tuple(true, [tuple(false, [float(32), string()]), time("DateTime64(9, 'UTC')", 1900, 2261, Some(9))]),
        literal(
            "JSON",
            r#"\{("a":-?[1-9][0-9]{0,17},"b":\{"c":"([a-z]{0,5}|2024-05-06)"\},"d":\[1,2\])?\}"#,
            r#"1|\[\]|"a""#,
        ),
    ]
}

/// Each message has a value for one column. With a default that the server computes, rows go in another format.
fn assert_read_back(purpose: &str, shapes: &[Shape]) {
    for extra in ["", ", computed Int64 DEFAULT id + 1"] {
        let (mut dice, mut job) = (Dice::new(&format!("{purpose}{}", extra.len())), Target::ClickHouse.job(1));
        let columns: String = shapes.iter().enumerate().map(|(at, it)| format!(", c{at} {}", it.name)).collect();
        job.set("kafka.output.error_limit", "100%").create_table(&format!("id UInt32{columns}{extra}"));
        let samples: Vec<_> =
            shapes.iter().cycle().take(shapes.len() * scaled(60)).map(|it| (it.draw)(&mut dice)).collect();
        job.topic.send(
            samples.iter().enumerate().map(|(id, it)| format!(r#"{{"id":{id},"c{}":{}}}"#, id % shapes.len(), it.json)),
        );
        job.load();

        let values: Vec<String> = (0..shapes.len()).map(|at| format!("ifNull(toJSONString(c{at}), 'null')")).collect();
        let by_id = |sql: &str| -> HashMap<usize, String> {
            let pair = |row: &String| row.split_once('|').map(|(id, rest)| (id.parse().unwrap(), rest.into())).unwrap();
            job.db.rows(sql).iter().map(pair).collect()
        };
        let stored =
            by_id(&format!("SELECT id, [{}][id % {} + 1] FROM events {AS_SENT}", values.join(", "), shapes.len()));
        let reasons = by_id("SELECT message_offset, reason FROM events_rejects");
        let fault = |(id, sample): (usize, &super::shapes::Sample)| {
            let (value, reason) = (stored.get(&id), reasons.get(&id));
            let is_right = value == sample.fits.then_some(&sample.json) && reason.is_none() == sample.fits;
            (!is_right)
                .then(|| format!("{} into {}: {value:?} {reason:?}", sample.json, shapes[id % shapes.len()].name))
        };
        let faults: Vec<String> = samples.iter().enumerate().filter_map(fault).collect();
        assert!(faults.is_empty(), "{} faults, such as:\n{}", faults.len(), faults[..faults.len().min(30)].join("\n"));
        assert!(stored.len() > samples.len() / 3 && reasons.len() > samples.len() / 20, "the samples are lopsided");
    }
}

#[test]
fn scalars_are_exact_or_rejected() {
    assert_read_back("scalars", &scalars());
}

#[test]
fn nullable_scalars_are_exact_or_rejected() {
    assert_read_back("nullable", &scalars().into_iter().map(nullable).collect::<Vec<_>>());
}

#[test]
fn arrays_of_scalars_are_exact_or_rejected() {
    assert_read_back("arrays", &scalars().into_iter().map(array).collect::<Vec<_>>());
}

#[test]
fn nested_types_are_exact_or_rejected() {
    assert_read_back("nested", &nested());
}
