//! From nothing to rows in a table with `init`, `setup` and `load`.

use crate::harness::{Finished, Job, dgkafka};

fn init(job: &Job) -> Finished {
    let arguments = [
        "init",
        "--brokers",
        &job.topic.brokers.address,
        "--topic",
        &job.topic.name,
        "--url",
        &job.db.url(),
        "--table",
        "events",
    ];
    Finished::run(dgkafka(&arguments).current_dir(job.folder.path()))
}

/// Gives the table's columns, and the count of rejects.
fn load_unedited(messages: &[&str]) -> (Job, String, u64) {
    let job = Job::new();
    job.db.set("TimeZone", "UTC");
    job.topic.send(messages);
    init(&job).succeeds();
    let run = |arguments: &[&str]| Finished::run(dgkafka(arguments).arg(job.folder.path().join("dgkafka.toml")));
    run(&["setup"]).succeeds();
    let rejected = run(&["load", "--quit-at-eof"]).succeeds().summary().rejected;
    let sql = "SELECT string_agg(attname || ' ' || typname, ', ' ORDER BY attnum) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'events'::regclass AND attnum > 0";
    let columns = job.db.row(sql);
    (job, columns, rejected)
}

#[test]
fn json_is_flattened_and_typed() {
    let (job, columns, rejected) = load_unedited(&[
        r#"{"id":1700000000,"user":{"firstName":"a","it's":true},"seen":"2024-05-06T07:08:09Z","day":"2024-05-06","created_at":1700000000,
            "ts":1700000000123,"ref":"6f9619ff-8b86-d011-b42d-00c04fc964ff","huge":1,"price":1,"tags":["x"],"user_first_name":"01","order":null}"#,
        r#"{"id":1700000001,"user":null,"huge":123456789012345678901234567890,"price":0.10,"tags":null,"seen":"2024-05-06 07:08:09.5+02:00"}"#,
        "not JSON",
    ]);
    let expected = "id int8, user_first_name text, user_it_s bool, seen timestamptz, day date, created_at timestamptz, ts timestamptz, \
        ref uuid, huge numeric, price numeric, tags jsonb, user_first_name_2 text, order text";
    assert_eq!((columns.as_str(), rejected), (expected, 1));
    assert_eq!(
        job.events("huge, price, created_at, ts, tags"),
        [
            r#"1|1|2023-11-14 22:13:20+00|2023-11-14 22:13:20.123+00|["x"]"#,
            "123456789012345678901234567890|0.10|NULL|NULL|NULL"
        ]
    );
}

#[test]
fn messages_of_several_documents_are_split() {
    let (job, ..) = load_unedited(&[r#"[{"a":1},{"a":2}]"#, "{\"a\":3}\n{\"a\":4}"]);
    assert_eq!(job.events("a"), ["1", "2", "3", "4"]);
}

#[test]
fn csv_is_told_from_json_and_takes_its_names_from_a_header() {
    let (job, columns, _) = load_unedited(&["1;\"a;b, c\";007;2024-05-06", "2;d;008;"]);
    assert_eq!(columns, "field_1 int8, field_2 text, field_3 text, field_4 date");
    assert_eq!(job.events("*"), ["1|a;b, c|007|2024-05-06", "2|d|008|NULL"]);
    let (_, columns, rejected) = load_unedited(&["Order No\tTotal", "1\t2.50", "2\t3"]);
    assert_eq!((columns.as_str(), rejected), ("order_no int8, total numeric", 1));
}

#[test]
fn an_empty_topic_or_an_existing_file_is_named() {
    let job = Job::new();
    init(&job).exits(3).logs("no messages");
    let path = job.write("dgkafka.toml", "mine");
    init(&job).exits(2).logs("exists already");
    assert_eq!(std::fs::read_to_string(path).unwrap(), "mine");
}

#[test]
fn lines_around_a_sheet_spoil_no_name_or_type_and_are_pointed_out() {
    let lines = ["Sales,,,", "id,day,sum,", ",,EUR,", "1,06/05/2024,2.5,", "2,07/05/2024,3,", "Total,,5.5,"];
    let (job, columns, rejected) = load_unedited(&lines);
    assert_eq!((columns.as_str(), rejected), ("id int8, day text, sum numeric, field_4 text", 4));
    std::fs::remove_file(job.folder.path().join("dgkafka.toml")).unwrap();
    let run = init(&job);
    for words in ["Sales,,,", ",,EUR,", "Total,,5.5,", "column day is text, because of values such as \"06/05/2024\""] {
        run.succeeds().logs(words);
    }
}

#[test]
fn a_url_that_no_job_could_use_is_refused_before_the_topic_is_read() {
    let job = Job::new();
    let arguments = ["init", "--brokers", &job.topic.brokers.address, "--topic", &job.topic.name];
    let mut command = dgkafka(&arguments);
    command.args(["--url", "clickhouse://me:hunter2@localhost"]).current_dir(job.folder.path());
    Finished::run(&mut command).exits(2).logs("--url must look like").never_shows("hunter2");
}
