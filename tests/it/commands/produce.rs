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

/// With text columns, nothing that is sent by mistake would be rejected.
fn csv_job() -> Job {
    let mut job = Job::with_table("name text, city text");
    let columns = ["name", "city"].map(|name| toml::toml! { name = name type = "text" });
    job.set("kafka.input.format", "csv").set("kafka.input.columns", columns.to_vec());
    job
}

#[test]
fn a_sheet_is_sent_without_its_header_and_empty_rows_whatever_ends_its_lines() {
    let job = csv_job();
    for end in ["\n", "\r\n", "\r"] {
        let sheet = ["\u{feff}\"Name\",City ", "Ada,\"Upper\nTown\"", ",", "  ", "Bo,", ""].join(end);
        piped(&job, &[], sheet).succeeds().logs("line 1 is the header").prints("Sent 2 messages");
    }
    job.load();
    assert_eq!(job.events("name, city"), [["Ada|Upper\nTown"; 3], ["Bo|NULL"; 3]].concat());
    piped(&job, &[], "Cy,3\nTotal,3\n,\n").succeeds().logs("line 2 looks like a total");
}

#[test]
fn a_sheet_that_does_not_fit_is_refused_before_any_line_is_sent() {
    let job = csv_job();
    for (head, cause) in [
        (&b"Customers,\n,\nname,city"[..], "line 3 is the header, so line 1 is no data"),
        (b"city,name", "another order"),
        (b"name;city", "divided at \";\""),
        (b"name,city,", "3 fields for 2 input columns"),
        (b"\xff\xfen\0", "UTF-16"),
    ] {
        piped(&job, &[], [head, b"\nAda,Rome\n"].concat()).exits(2).logs(cause);
    }
    assert_eq!(job.topic.bounds(0), Some((0, 0)));
}

#[test]
fn json_lines_may_end_in_a_bare_carriage_return() {
    let job = Job::with_table("id int");
    piped(&job, &[], "{\"id\":1}\r{\"id\":2}\r").succeeds();
    job.load();
    assert_eq!(job.events("id"), ["1", "2"]);
}

#[test]
fn values_made_of_a_long_delimiters_letters_are_no_empty_row() {
    let mut job = csv_job();
    job.set("kafka.input.delimiter", "<->");
    piped(&job, &[], "-<->-\n<->\n").succeeds().prints("Sent 1 messages");
}
