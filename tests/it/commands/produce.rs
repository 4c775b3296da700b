//! `dgkafka produce`.

use std::fs::File;

use crate::harness::{Brokers, Database, Finished, Job, Topic, ids, unique_name};

fn piped(job: &Job, arguments: &[&str], lines: impl AsRef<[u8]>) -> Finished {
    Finished::run(job.command(&["produce"]).args(arguments).stdin(File::open(job.write("lines", lines)).unwrap()))
}

#[test]
fn each_line_of_a_file_or_of_standard_input_is_one_message() {
    let job = Job::with_table("id int, _offset bigint");
    let file = job.write("windows.ndjson", "\u{feff}{\"id\":1}\r\n\r\n  \r\n{\"id\":2}");
    Finished::run(job.command(&["produce"]).arg(file)).succeeds().prints("Sent 2 messages");
    piped(&job, &[], "{\"id\":3}\n").succeeds();
    piped(&job, &["-"], b"{\"id\":4}\n\xff not JSON\r\n").succeeds();
    piped(&job, &[], "").succeeds().prints("Sent 0 messages");
    job.load();
    assert_eq!(job.events("id, _offset"), ["1|0", "2|1", "3|2", "4|3"]);
    assert_eq!(job.rejects("encode(payload, 'escape')"), ["\\377 not JSON"]);
}

#[test]
fn lines_are_spread_over_the_partitions() {
    let job = Job::of(Database::new(), Topic::new(3));
    piped(&job, &[], ids(0..30).collect::<Vec<_>>().join("\n")).succeeds();
    assert_eq!([0, 1, 2].map(|partition| job.topic.bounds(partition)), [Some((0, 10)); 3]);
}

#[test]
fn a_line_that_the_topic_refuses_is_named() {
    let topic = Topic::create(&Brokers::shared(), &unique_name(), 1, &[("max.message.bytes", "2000")]);
    let job = Job::of(Database::new(), topic);
    piped(&job, &[], format!("{{}}\n\n{}\n", "x".repeat(600_000))).exits(3).logs("line 3 was not sent");
}

#[test]
fn the_file_and_the_topic_must_exist_and_a_list_needs_a_choice() {
    let (mut job, absent) = (Job::new(), unique_name());
    Finished::run(job.command(&["produce"]).arg(job.folder.path().join("absent"))).exits(2).logs("absent");
    let names = vec![job.topic.name.clone(), absent.clone()];
    job.set("kafka.input.topic", names);
    piped(&job, &[], "{}").exits(2).logs("--topic");
    piped(&job, &["--topic", &absent], "{}").exits(3).logs(&absent);
    piped(&job, &["--topic", &job.topic.name], "{}").succeeds();
    assert_eq!(job.topic.bounds(0), Some((0, 1)));
}
