//! SQL over the read tables gives what it gives over an ordinary table of the same messages.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rdkafka::admin::AdminOptions;
use rdkafka::{Offset, TopicPartitionList};

use super::rig::Bridged;
use crate::harness::{Message, Sender, Topic, ids};

/// 600 messages whose timestamps do not rise, and the table `plain` that says the same.
fn filled() -> Bridged {
    let bridged = Bridged::new(3);
    let base = (chrono::Utc::now().timestamp() - 3600) * 1000;
    bridged.topic.send((0..600).map(|id| Message {
        key: Some(format!("k{}", id % 7).into()),
        epoch_millis: Some(base + id * 37 % 101 * 1000),
        ..format!(r#"{{"id":{id}}}"#).into()
    }));
    bridged.db.execute(&format!(
        "CREATE TABLE plain AS SELECT json_build_object('id', id) AS jdata, id % 3 AS _partition, (id / 3)::bigint AS _offset, 'k' || id % 7 AS _key,
            to_timestamp({base} / 1000 + id * 37 % 101) AS _timestamp FROM generate_series(0, 599) id; SET TimeZone = 'Asia/Kolkata'"
    ));
    bridged
}

#[track_caller]
fn assert_same(bridged: &Bridged, sql: &str) {
    let [found, expected] = ["incoming_messages", "plain"].map(|table| bridged.db.rows(&sql.replace("TOPIC", table)));
    assert_eq!(found, expected, "{sql}");
}

fn conditions(time: String) -> impl Strategy<Value = String> {
    let operator = || prop::sample::select(&["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"][..]);
    let leaf = prop_oneof![
        (operator(), -2..205).prop_map(|(operator, offset)| format!("_offset {operator} {offset}")),
        (operator(), -2..205).prop_map(|(operator, offset)| format!("(SELECT {offset}) {operator} _offset")),
        (operator(), 0..4).prop_map(|(operator, partition)| format!("_partition {operator} {partition}")),
        (operator(), -1..102).prop_map(move |(operator, seconds)| format!(
            "_timestamp {operator} (SELECT '{time}'::timestamptz + interval '{seconds} s')"
        )),
        (0..200, 0..200).prop_map(|(a, b)| format!("_offset IN ({a}, {b})")),
        prop::sample::select(
            &[
                "_key = 'k3'",
                "_offset > _partition",
                "_offset < 20.5",
                "_offset = ANY ('{1,NULL}')",
                "_timestamp IS NULL",
                "(jdata->>'id')::int % 2 = 0"
            ][..]
        )
        .prop_map(String::from),
    ];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let joint = prop::sample::select(&["AND", "OR", "AND NOT"][..]);
        (inner.clone(), joint, inner).prop_map(|(left, joint, right)| format!("(({left}) {joint} ({right}))"))
    })
}

#[test]
fn no_condition_is_ever_ignored() {
    let bridged = filled();
    let (strategy, mut runner) =
        (conditions(bridged.db.row("SELECT min(_timestamp) FROM plain")), TestRunner::deterministic());
    for _ in 0..120 {
        let condition = strategy.new_tree(&mut runner).unwrap().current();
        assert_same(&bridged, &format!("SELECT jdata->>'id' FROM TOPIC WHERE {condition} ORDER BY 1"));
    }
}

#[test]
fn aggregates_joins_sorts_and_rescans_give_the_right_answer() {
    let bridged = filled();
    let time = bridged.db.row("SELECT min(_timestamp) + interval '50 s' FROM plain");
    for sql in [
        "SELECT _partition, count(*), max(_offset), sum((jdata->>'id')::int) FROM TOPIC GROUP BY 1 HAVING count(*) > 1 ORDER BY 1",
        "SELECT _offset, _key FROM TOPIC ORDER BY _timestamp DESC, _offset, _partition LIMIT 5 OFFSET 2",
        "SELECT count(*) FROM TOPIC a JOIN TOPIC b ON a._offset = b._offset + 1 AND a._key = b._key",
        "SELECT n, (SELECT count(*) FROM TOPIC WHERE _offset < n + 1 OR _offset IN (n * 9, n * 10)) FROM generate_series(1, 4) n",
        "SELECT count(*) FROM TOPIC WHERE jdata::jsonb @> '{\"id\": 5}' OR _key LIKE '%6'",
        "SELECT count(*) FROM TOPIC WHERE _offset > ALL ('{3,9}') AND _offset < 50.5::float8 AND _timestamp < 'infinity'",
        "SELECT count(*) FROM TOPIC WHERE CASE WHEN _partition = 1 THEN _offset > 5 ELSE (_offset < 3) = (_partition > 0) END",
        "SELECT count(*) FROM TOPIC WHERE (_offset > 7) IS NOT TRUE AND _timestamp < now()",
        &format!("SELECT count(*) FROM TOPIC WHERE _timestamp >= '{time}'"),
        "SELECT count(*) FROM TOPIC WHERE _timestamp BETWEEN '0044-03-15 BC' AND '20000-01-01' AND _timestamp > '1800-01-01'",
        &format!(
            "SELECT count(*) FROM TOPIC WHERE (_partition, _offset) IN ({})",
            (0..500).map(|n| format!("({}, {n})", n % 3)).collect::<Vec<_>>().join(", ")
        ),
    ] {
        assert_same(&bridged, sql);
    }
    let plan =
        bridged.db.rows("EXPLAIN (ANALYZE, VERBOSE) SELECT * FROM incoming_messages WHERE _offset = 3").join("\n");
    assert!(plan.contains("WHERE ((_offset = 3))"), "{plan}");
}

#[test]
fn a_seek_or_a_limit_does_not_read_the_rest() {
    let bridged = Bridged::new(1);
    bridged.topic.send(ids(0..100_000));
    // With the start gone after the ends were taken, only a scan that does not go there can succeed.
    bridged.db.execute("BEGIN; SELECT * FROM incoming LIMIT 1");
    let mut cut = TopicPartitionList::new();
    cut.add_partition_offset(&bridged.topic.name, 0, Offset::Offset(50_000)).unwrap();
    Topic::block_on(bridged.topic.admin.delete_records(&cut, &AdminOptions::new())).unwrap();
    let sql = "SELECT jdata->>'id' FROM incoming_messages WHERE _offset";
    assert_eq!(bridged.db.rows(&format!("{sql} IN (50001, 99999)")), ["50001", "99999"]);
    assert_eq!(bridged.db.rows(&format!("{sql} >= 60000 LIMIT 2")), ["60000", "60001"]);
    assert!(bridged.error_of("SELECT count(*) FROM incoming").contains("offset 0"));
}

#[test]
fn a_transaction_sees_the_ends_of_its_start_and_moves_no_offset() {
    let bridged = Bridged::new(2);
    bridged.topic.send(ids(0..10));
    let (aborted, open) = (Sender::begin(&bridged.topic), Sender::begin(&bridged.topic));
    aborted.send(ids(100..102));
    aborted.abort();
    open.send(ids(10..12));
    bridged.db.execute("BEGIN");
    assert_eq!(bridged.db.count("incoming"), 10);
    open.commit();
    bridged.topic.send(ids(12..20));
    assert_eq!(bridged.db.count("incoming_messages"), 10);
    bridged.db.execute("COMMIT");
    crate::harness::wait_until("the commit shows", || bridged.db.count("incoming") == 20);
    assert_eq!(bridged.db.count("offsets WHERE committed_offset IS NOT NULL"), 0);
    assert_eq!(bridged.load().loaded, 20);
}

#[test]
fn a_malformed_message_shows_with_its_bytes_and_leaves_the_topic_readable() {
    let bridged = Bridged::new(1);
    let odd = Message { key: Some(vec![0xff]), headers: vec![("trace", Some("a".into()))], ..br#"{"id":1}"#.into() };
    let bad: [&[u8]; 3] = [b"{\"id\":", b"\xff", br#"{"id":2,"s":"\u0000"}"#];
    bridged.topic.send(
        [odd, Message::default()].into_iter().chain(bad.map(Message::from)).chain([b"\0\0\0\0\x07{\"id\":3}".into()]),
    );
    assert_eq!(bridged.db.rows("SELECT jdata->>'id' FROM incoming"), ["1", "3"]);
    assert_eq!(
        bridged.db.rows("SELECT jdata->>'id', _key, _headers, left(_error, 8), encode(_raw, 'escape') FROM incoming_messages WHERE _offset < 4"),
        [r#"1|\xff|{"trace": "a"}|NULL|NULL"#, "NULL|NULL|{}|NULL|NULL", r#"NULL|NULL|{}|not JSON|{"id":"#, r"NULL|NULL|{}|not JSON|\377"]
    );
    assert!(bridged.db.row("SELECT _error FROM incoming_messages WHERE _offset = 4").contains("u0000"));
}
