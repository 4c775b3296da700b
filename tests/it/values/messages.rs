//! Messages that are no plain JSON object, or no JSON at all.

use crate::harness::{Job, Message, Route, Sender, Summary, ids};

#[test]
fn a_fault_in_a_string_rejects_the_message_only_if_the_string_is_read() {
    for route in Route::BOTH {
        let mut job = Job::new();
        route.create_table(job.map("mapped", "jdata->>'m'"), "id int, named text, mapped text");
        job.topic.send([
            r#"{"id":0,"named":"x\u0000y"}"#,
            r#"{"id":1,"m":"x\u0000y"}"#,
            r#"{"id":2,"named":"cut \ud83c"}"#,
            r#"{"id":3,"m":"\udf89 cut"}"#,
            r#"{"id":4,"unread":["\u0000","\ud83c"],"m":"fine"}"#,
            r#"{"id":5,"named":"\\u0000","m":"\ud83c\udf89"}"#,
        ]);
        job.load();
        assert_eq!(job.events("id, named, mapped"), ["4|NULL|fine", "5|\\u0000|🎉"]);
        assert_eq!(job.rejects("message_offset"), ["0", "1", "2", "3"]);
    }
}

#[test]
fn the_limit_of_nesting_holds_within_an_array_of_like_objects() {
    let job = Job::with_table("id int");
    let nested = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    job.topic.send([1, 198, 199].map(|id| format!(r#"{{"id":{id},"lines":[{{"a":1}},{{"a":{}}}]}}"#, nested(id))));
    job.load();
    assert_eq!(job.events("id"), ["1", "198"]);
    assert_eq!(job.rejects("reason ~ '200 levels'"), ["t"]);
}

#[test]
fn null_and_empty_values_are_tombstones_and_the_offset_passes_them() {
    let job = Job::with_table("id int");
    let none = Message::default;
    job.topic.send([r#"{"id":1}"#.into(), none(), "".into(), "null".into(), r#"{"id":2}"#.into(), none()]);
    assert_eq!(job.load(), Summary { read: 6, loaded: 2, rejected: 1, tombstones: 3, ..Summary::default() });
    assert_eq!(job.events("id"), ["1", "2"]);
    assert_eq!(job.db.row("SELECT committed_offset FROM kafka_offset_summary"), "6");
}

#[test]
fn a_message_with_none_of_the_keys_is_never_a_row_of_nulls() {
    for route in Route::BOTH {
        let mut job = Job::new();
        route.create_table(job.map("city", "jdata#>>'{address,city}'"), "id int, city text");
        job.topic.send(["{}", r#"{"other":1}"#, r#"{"address":{}}"#, "7", r#""id""#, "[]", r#"{"id":null}"#]);
        assert_eq!(job.load().loaded_and_rejected(), (1, 6));
        assert_eq!(job.rejects("reason ~ 'none of the keys'"), ["t"; 6]);
    }
}

#[test]
fn bad_messages_are_set_aside_once_each_with_their_bytes() {
    let job = Job::with_table("id int CHECK (id >= 0)");
    let bad: [&[u8]; 6] =
        [br#"{"id":"ten"}"#, br#"{"id":1"#, b"<html>", br#"{"id":-1}"#, b"{\"id\":1,\"s\":\"\xe9\"}", b"\0\x01"];
    for (round, message) in (0..).zip(bad) {
        job.topic.send(ids(round * 2000..(round + 1) * 2000).map(Message::from).chain([message.into()]));
        if round % 3 == 2 {
            assert_eq!(job.load().loaded_and_rejected(), (6000, 3));
        }
    }
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "12000|12000");
    let expected = (1..).zip(bad).map(|(nth, bytes)| format!("{}|{}", nth * 2001 - 1, hex::encode(bytes)));
    assert_eq!(job.rejects("message_offset, encode(payload, 'hex')"), expected.collect::<Vec<_>>());
    let reasons = job.rejects("reason");
    for (reason, words) in reasons.iter().zip(["column id", "not JSON", "not JSON", "events_id_check", "UTF-8"]) {
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn several_documents_in_a_message_need_split() {
    let messages = [r#"[{"id":1},{"id":2}]"#, "{\"id\":3}\n{\"id\":4}\n", "{\n  \"id\": 5\n}"];
    let mut job = Job::with_table("id int");
    job.topic.send(messages);
    job.load();
    assert_eq!(job.events("id"), ["5"]);
    assert_eq!(job.rejects("reason ~ 'split = true'"), ["t", "t"]);

    job.db.execute("TRUNCATE events, events_rejects");
    job.topic.send(messages.into_iter().chain(["[]", "{\"id\":6}\r\n{broken\r\n{\"id\":7}", r#"[{"id":8},"x"]"#]));
    assert_eq!(job.set("kafka.input.split", true).load().read, 6);
    assert_eq!(job.events("id").join(" "), "1 2 3 4 5 6 7 8");
    assert_eq!(job.rejects("message_offset, part"), ["7|1", "8|1"]);
}

#[test]
fn a_schema_registry_prefix_is_skipped() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int").map("whole", "jdata").setup();
    job.topic.send([&b"\0\0\0\0\x2a{\"id\":1}"[..], b"\0\0\x01{\n{\"id\":2}"]);
    job.load();
    assert_eq!(job.events("id, whole"), [r#"1|{"id":1}"#, r#"2|{"id":2}"#]);
}

#[test]
fn every_compression_loads() {
    let job = Job::with_table("id int");
    for (round, codec) in (0..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        Sender::new(&job.topic, &[("compression.type", codec)]).send(ids(round * 500..(round + 1) * 500));
    }
    job.load();
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), "2000|2000");
}

#[test]
fn white_space_around_a_whole_message_is_no_part_of_its_value() {
    let mut job = Job::new();
    job.map("bytes", "jdata").create_table("bytes bytea");
    job.topic.send(["\"abc\"", "\"abc\"\n", " \"abc\""]);
    job.load();
    assert_eq!(job.events("encode(bytes, 'escape')"), ["abc"; 3]);
}
