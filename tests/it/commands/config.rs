//! Config files: what they may say, and what a mistake in one is answered with.

use crate::harness::{Finished, Job, dgkafka, ids};

const SECRET: &str = "hunter2secret";

fn setup_with(job: &Job, text: &str) -> Finished {
    Finished::run(dgkafka(&["setup"]).arg(job.write("typed.toml", text)))
}

#[test]
fn an_unknown_key_is_named_with_its_line_and_the_nearest_key() {
    let job = Job::new();
    for (text, line, nearest) in [
        ("# A job\n\n[kafka.input]\ntopik = \"a\"\n", 4, "topic"),
        ("[kafka.commit]\nmax_rows = 5\n", 2, "max_row"),
        ("[kafka.ouput]\noutput_table = \"a\"\n", 1, "output"),
        ("[[kafka.output.mappings]]\nname = \"a\"\nKey = \"1\"\n", 3, "key"),
    ] {
        setup_with(&job, text).exits(2).logs(&format!("typed.toml, line {line}:")).logs(&format!("mean `{nearest}`"));
    }
}

#[test]
fn all_bad_values_are_named_at_once() {
    let mut job = Job::new();
    let bad = [
        ("kafka.input.topic", "no spaces"),
        ("kafka.input.start_from", "soon"),
        ("kafka.output.error_limit", "150%"),
        ("kafka.output.output_table", "\"unclosed"),
        ("kafka.commit.max_row", "0"),
        ("kafka.commit.max_bytes", "lots"),
        ("kafka.commit.minimal_interval", "often"),
        ("kafka.commit.writers", "-1"),
    ];
    for (key, value) in bad {
        job.set(key, value);
    }
    let run = job.run(&["check"]);
    for (key, _) in bad {
        run.exits(2).logs(key);
    }
}

#[test]
fn a_config_that_is_missing_or_not_toml_is_named() {
    let job = Job::new();
    Finished::run(dgkafka(&["load"]).arg(job.folder.path().join("absent.toml"))).exits(2).logs("absent.toml");
    setup_with(&job, "\n{\"id\": 1}").exits(2).logs("typed.toml, line 2");
    setup_with(&job, "").exits(2).logs("kafka");
}

#[test]
fn connection_settings_expand_variables_and_mappings_do_not() {
    let mut job = Job::new();
    job.set("dgkafka.url", "${TEST_URL}").set("kafka.input.brokers", "${TEST_BROKERS}");
    job.map("id", "(jdata->>'id')::int").map("note", "'${TEST_URL}'::text").topic.send(ids(0..1));
    job.run(&["setup"]).exits(2).logs("TEST_URL, which is not set").logs("TEST_BROKERS, which is not set");
    for arguments in [&["setup"][..], &["load", "--quit-at-eof"]] {
        let variables = [("TEST_URL", job.db.url()), ("TEST_BROKERS", job.topic.brokers.address.clone())];
        Finished::run(job.command(arguments).envs(variables)).succeeds();
    }
    assert_eq!(job.events("id, note"), ["0|${TEST_URL}"]);
}

#[test]
fn separate_connection_keys_and_a_named_input_column_work() {
    let mut job = Job::new();
    let (server, name) = (job.db.server.clone(), job.db.name.clone());
    job.set("dgkafka.database", name).run(&["setup"]).exits(2).logs("keep one");
    job.unset("dgkafka.url").set("dgkafka.host", server.host).set("dgkafka.port", i64::from(server.port));
    job.set("dgkafka.user", server.user).set("dgkafka.sslmode", "disable").set("kafka.input.partition_num", 4);
    job.set("kafka.input.columns", vec![toml::toml! { name = "doc" type = "json" }]);
    job.map("id", "(doc->>'id')::int").setup();
    job.topic.send(ids(0..2));
    assert_eq!(job.try_load().succeeds().logs("partition_num is 4").summary().loaded, 2);
}

#[test]
fn a_kafka_option_that_would_break_exactly_once_is_refused() {
    let mut job = Job::with_table("id int");
    job.set("kafka.input.options.fetch.min.bytes", 1).load();
    for (option, value) in [
        ("enable.auto.commit", "true"),
        ("auto.offset.reset", "latest"),
        ("isolation.level", "read_uncommitted"),
        ("group.id", "other"),
        ("no.such.option", "1"),
    ] {
        let key = format!("kafka.input.options.{option}");
        job.set(&key, value).try_load().exits(2).logs(option);
        job.run(&["check"]).exits(2).prints(option);
        job.unset(&key);
    }
}

#[test]
fn no_error_shows_a_secret() {
    let mut job = Job::new();
    for text in [
        format!("[dgkafka]\npassword = \"{SECRET}\n"),
        format!("[dgkafka]\npassword = {SECRET}\n"),
        format!("[dgkafka]\npasword = \"{SECRET}\"\n"),
        format!("dgkafka = \"postgres://me:{SECRET}@localhost/db\"\n"),
        format!("[kafka.input]\noptions = \"sasl.password={SECRET}\"\n"),
    ] {
        setup_with(&job, &text).exits(2).never_shows(SECRET);
    }
    let (server, url) = (job.db.server.clone(), job.db.url());
    for login in [format!("nobody:{SECRET}"), format!("nobody:1/{SECRET}"), format!("nobody:{SECRET}%ff")] {
        let run = job.set("dgkafka.url", server.url(&login, "postgres")).run(&["check", "-v"]);
        assert_ne!(run.never_shows(SECRET).code, Some(0));
    }
    job.set("dgkafka.url", url).create_table("id int");
    job.set("kafka.input.options.sasl.pasword", SECRET).run(&["load", "-v"]).exits(2).never_shows(SECRET);
}

#[test]
fn what_pasting_leaves_in_a_config_is_named() {
    let job = Job::new();
    for (text, cause) in [
        ("```toml\n[dgkafka]\n```\n", "code fence"),
        ("[dgkafka]\nurl\u{a0}= \"a\"\n", "no-break space"),
        ("[dgkafka]\nurl = “a”\n", "curly quotes"),
        ("[kafka.input]\npartition_num = \"3\"\n", "whole number, with no sign or quotes"),
    ] {
        setup_with(&job, text).exits(2).logs(cause);
    }
}
