//! The keys of `[kinesis.*]`, and the tables that such a job needs.

use super::{job, job_of_ids};
use crate::harness::{Job, Stream, Target, ids};

#[test]
fn settings_that_cannot_work_on_kinesis_are_refused_by_name() {
    for (key, value, why) in [
        ("assignment", "group", "no consumer groups"),
        ("start_from", "group", "keeps no positions"),
        ("topic", "orders", "does not apply to Kinesis"),
        ("ext_read_table", "incoming", "does not apply to Kinesis"),
        ("stream", "two words", "no stream's name"),
        ("endpoint_url", "", "must be a URL"),
        ("endpoint_url", "http://user:hush@127.0.0.1", "no user or password"),
        ("role_arn", "loader", "must be an ARN"),
    ] {
        let key = format!("kinesis.input.{key}");
        job(Target::Postgres).set(&key, value).run(&["setup"]).exits(2).logs(&key).logs(why).never_shows("hush");
    }
}

#[test]
fn a_job_has_the_sections_and_the_metadata_of_one_source() {
    let mut kinesis = job(Target::Postgres);
    kinesis.map("place", "_offset").run(&["setup"]).exits(2).logs("_offset");
    kinesis.set("kafka.input.topic", "a").set("kafka.output.output_table", "b");
    kinesis.run(&["setup"]).exits(2).logs("not both");
    Job::new().set("kafka.input.stream", "a").run(&["setup"]).exits(2).logs("kafka.input.stream does not apply");
}

#[test]
fn mappings_read_the_metadata_in_the_loader_and_in_the_database() {
    let mut job = job(Target::Postgres);
    job.map("number", "_sequence::numeric").map("place", "_stream || '/' || _shard || '/' || _key");
    job.map("backwards", "reverse(_sequence)").map("is_new", "age(now(), _timestamp) < '5 minutes'").setup();
    let number = job.topic.put([("k", "{}")]).remove(0);
    job.load();
    let row = format!("{number}|{}/shardId-000000000000/k|{number}|t", job.topic.name);
    assert_eq!(job.events("number, place, reverse(backwards), is_new"), [row]);
}

#[test]
fn a_job_can_read_several_streams() {
    let (mut job, other) = (job_of_ids(), Stream::new(2));
    job.topic.send(ids(0..3));
    let names = vec![job.topic.name.clone(), other.name.clone()];
    job.set("kinesis.input.stream", names).run(&["produce"]).exits(2).logs("--stream");
    other.send(ids(3..9));
    assert_eq!(job.load().loaded, 9);
}

#[test]
fn an_offset_table_in_format_1_serves_a_stream_too_once_setup_has_run() {
    let mut kafka = Job::new();
    let stored = include_str!("../delivery/format_1.sql");
    kafka.db.execute(&stored.replace("{database}", &kafka.db.name).replace("{topic}", &kafka.topic.name));
    kafka.topic.send(ids(0..4));
    let mut job = job(Target::Postgres);
    job.set("dgkafka.url", kafka.db.url()).set("kinesis.input.start_from", "earliest").topic.send(ids(4..6));
    job.try_load().exits(2).logs("read_to").logs("dgkafka setup");
    job.setup();
    assert_eq!(job.load().loaded, 2);
    assert_eq!(kafka.set("kafka.commit.max_row", 1).load().loaded, 1);
}
