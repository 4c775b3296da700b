//! What a message has besides its value.

use crate::harness::{Brokers, Database, Job, Message, Route, Topic, unique_name};

fn job_with_old_messages() -> Job {
    Job::of(Database::new(), Topic::create(&Brokers::shared(), &unique_name(), 2, &[("retention.ms", "-1")]))
}

fn labelled(value: &str, key: &[u8]) -> Message {
    Message {
        key: Some(key.into()),
        headers: vec![("trace", Some(b"t1".into())), ("empty", None)],
        epoch_millis: Some(1_709_251_200_123),
        partition: Some(1),
        ..value.into()
    }
}

#[test]
fn mappings_read_the_metadata_in_the_loader_and_in_the_database() {
    for wrap in [|name| format!("({name})"), |name| format!("(SELECT {name})")] {
        let mut job = job_with_old_messages();
        for name in ["_offset", "_partition", "_topic", "_key", "_headers", "_timestamp"] {
            job.map(&format!("m{name}"), &wrap(name));
        }
        job.map("trace", &wrap("_headers->>'trace'")).setup();
        job.topic.send([Message { partition: Some(1), .."{}".into() }, labelled("{}", b"k1")]);
        job.load();
        assert_eq!(
            job.events("m_offset, m_partition, m_key, m_headers, trace"),
            ["0|1|NULL|{}|NULL", r#"1|1|k1|{"empty": null, "trace": "t1"}|t1"#]
        );
        let from = format!("events WHERE m_topic = '{}' AND m_timestamp = '2024-03-01 00:00:00.123Z'", job.topic.name);
        assert_eq!(job.db.count(&from), 1);
    }
}

#[test]
fn a_key_that_is_not_text_fits_only_bytea() {
    for route in Route::BOTH {
        let mut job = job_with_old_messages();
        route.create_table(job.map("bytes", "_key::bytea"), "id int, bytes bytea, _key text");
        job.topic.send([labelled(r#"{"id":1}"#, b"\0\xff"), labelled(r#"{"id":2,"_key":"own"}"#, b"\0\xff")]);
        job.load();
        assert_eq!(job.events("id, bytes"), ["2|\\x00ff"]);
        assert_eq!(job.rejects("reason ~ '_key::bytea'"), ["t"]);
    }
}

#[test]
fn a_reject_keeps_its_position_key_time_and_headers() {
    let job = job_with_old_messages();
    job.create_table("id int");
    job.topic.send([labelled("?", b"\xff")]);
    job.load();
    let columns = "topic, partition_id, message_offset, payload, message_key, message_time AT TIME ZONE 'UTC',
        ARRAY(SELECT encode(h, 'escape') FROM unnest(headers) h)";
    let expected = format!("{}|1|0|\\x3f|\\xff|2024-03-01 00:00:00.123|{{trace,t1,empty,NULL}}", job.topic.name);
    assert_eq!(job.rejects(columns), [expected]);
}
