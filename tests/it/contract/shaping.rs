//! Filters, expectations, exclusion, de-duplication and new columns, and the commands that start a job.

use serde_json::{Value, json};

use crate::harness::{Finished, Message, Target, dgkafka, ids};

on_each_target!(
    filters_and_expectations_decide_each_messages_fate_and_are_counted,
    an_excluded_field_is_in_no_table_and_no_output,
    repeats_are_dropped_across_runs_until_the_window_has_passed,
    a_new_key_becomes_a_column_whatever_its_name,
    a_preview_shows_each_outcome_and_changes_nothing,
    the_config_that_init_writes_loads_the_topic_unedited,
);

fn filters_and_expectations_decide_each_messages_fate_and_are_counted(target: Target) {
    let mut job = target.job(3);
    let [warn, drop, reject] = [2, 3, 5].map(|divisor| format!("(jdata->>'id')::int % {divisor} <> 0"));
    job.expect_that(&[["odd", &warn, "warn"], ["no third", &drop, "drop"], ["no fifth", &reject, "reject"]]);
    job.set("kafka.output.filter", "(jdata->>'id')::int < 90").create_table("id int");
    job.topic.send(ids(0..100));
    job.load();
    assert_eq!(job.totals(["loaded", "filtered", "dropped", "rejected"]), [48, 10, 24, 18]);
    assert_eq!((job.db.count("events"), job.db.count("events WHERE id % 3 = 0 OR id % 5 = 0")), (48, 0));
    let report = job.check();
    for key in ["violations", "violations_today"] {
        assert_eq!([0, 1, 2].map(|at| &report["expectations"][at][key]), [45, 30, 18]);
    }
}

fn an_excluded_field_is_in_no_table_and_no_output(target: Target) {
    const SECRET: &str = "marked7secret";
    let mut job = target.job(1);
    job.set("kafka.output.exclude", vec!["user.password", "pin"]).set("kafka.output.match_by_name", true);
    job.map("whole", "jdata::text").map("hash", "md5(jdata->>'pin')");
    job.create_table("id int, whole text, hash text, pin text DEFAULT 'none', CONSTRAINT positive CHECK (id > 0)");
    let ends = [r#""id":1}"#, r#""id":-2}"#, r#""id":"@"}"#, r#""id"#];
    job.topic.send(ends.map(|end| format!(r#"{{"user":{{"password":"@"}},"pin":"@",{end}"#).replace('@', SECRET)));
    job.run(&["preview", "-v"]).succeeds().prints("loaded").never_shows(SECRET);
    let load = job.run(&["load", "--quit-at-eof", "-v"]);
    assert_eq!(load.succeeds().never_shows(SECRET).summary().loaded_and_rejected(), (1, 3));
    job.run(&["replay", "-v"]).succeeds().prints("3 rejected").never_shows(SECRET);
    // The MD5 of the secret.
    assert_eq!(job.events("id, hash"), ["1|20ec6f224e29334d3da2415d3ff189b3"]);
    let stored = [job.events("*"), job.rejects("*")].concat().concat();
    assert!(!stored.contains(SECRET) && !stored.contains(&hex::encode(SECRET)), "{stored}");
}

fn repeats_are_dropped_across_runs_until_the_window_has_passed(target: Target) {
    let mut job = target.job(2);
    job.dedup(&["name"], "4h").create_table("name text, n int, CONSTRAINT positive CHECK (n > 0)");
    let start = chrono::Utc::now().timestamp_millis() - 6 * 3_600_000;
    let at = |(hours, name, n): (i64, &str, i32)| Message {
        epoch_millis: Some(start + hours * 3_600_000),
        partition: Some((hours % 2) as i32),
        ..json!({"name": name, "n": n}).to_string().into()
    };
    job.topic.send([(0, "it's", 1), (0, "it's", 2), (0, "b", -3), (0, "b", 4)].map(at));
    job.load();
    job.topic.send([(3, "it's", 5), (3, "c", 6), (5, "b", 7)].map(at));
    job.load();
    assert_eq!(job.events("n"), ["1", "4", "6", "7"]);
    assert_eq!(job.totals(["duplicates", "rejected"]), [2, 1]);
    job.db.execute("TRUNCATE TABLE events");
    job.run(&["load", "--quit-at-eof", "--force-reset-earliest"]).succeeds();
    assert_eq!(job.db.row("SELECT count(DISTINCT name) FROM events"), "3");
}

fn a_new_key_becomes_a_column_whatever_its_name(target: Target) {
    let mut job = target.job(1);
    job.set("kafka.output.add_columns", true).setup();
    job.topic.send([
        r#"{"id":1,"later":null}"#,
        r#"{"id":2.5,"name":"a","x`; DROP TABLE events; -- {b} ?":"text"}"#,
        r#"{"id":"three"}"#,
        r#"{"id":4,"later":[1],"name":7}"#,
    ]);
    assert_eq!(job.load().loaded_and_rejected(), (3, 1));
    let rows = job.events(r#"id, name, later, "x`; DROP TABLE events; -- {b} ?""#);
    assert_eq!(rows, ["1|NULL|NULL|NULL", "2.5|a|NULL|text", "4|7|[1]|NULL"]);
}

fn a_preview_shows_each_outcome_and_changes_nothing(target: Target) {
    let mut job = target.job(1);
    job.map("id", "(jdata->>'id')::int").map("name", "upper(jdata->>'name')").map("day", "(jdata->>'day')::date");
    job.set("kafka.output.filter", "jdata->>'name' <> 'skip'").dedup(&["id"], "1h");
    let first = r#"{"id":2,"name":"ada","day":"2024-05-06"}"#;
    job.topic.send([first, first, r#"{"name":"skip"}"#, "{", ""]);
    let preview = || -> Vec<Value> {
        let shown = job.run(&["preview", "--json"]);
        shown.succeeds().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let shown = preview();
    let outcomes: Vec<&Value> = shown.iter().map(|it| &it["outcome"]).collect();
    assert_eq!(outcomes, ["loaded", "duplicate", "filtered", "rejected", "tombstone"]);
    assert_eq!(shown[0]["row"], json!({"id": 2, "name": "ADA", "day": "2024-05-06"}));
    let schema = if target == Target::Postgres { "public" } else { &job.db.name };
    assert_eq!(job.db.count(&format!("information_schema.tables WHERE table_schema = '{schema}'")), 0);
    job.setup();
    assert_eq!(preview(), shown);
    assert_eq!(job.load().read, 5);
    job.topic.send([first]);
    assert_eq!(preview().iter().map(|it| &it["outcome"]).collect::<Vec<_>>(), ["duplicate"]);
}

fn the_config_that_init_writes_loads_the_topic_unedited(target: Target) {
    let job = target.job(1);
    job.topic.send([
        r#"{"id":1,"user":{"firstName":"a"},"seen":"2024-05-06T07:08:09Z","ts":1700000000123,"day":"2024-05-06",
            "ref":"6f9619ff-8b86-d011-b42d-00c04fc964ff","price":0.25,"tags":["x"],"ok":true}"#,
        r#"{"id":2,"user":null,"price":123456789012345678901234567890}"#,
    ]);
    let run = |arguments: &[&str]| Finished::run(dgkafka(arguments).current_dir(job.folder.path()));
    let (topic, url) = (&job.topic, job.db.url());
    run(&["init", "--brokers", &topic.brokers.address, "--topic", &topic.name, "--url", &url, "--table", "events"])
        .succeeds();
    run(&["setup", "dgkafka.toml"]).succeeds();
    assert_eq!(run(&["load", "--quit-at-eof", "dgkafka.toml"]).succeeds().summary().loaded_and_rejected(), (2, 0));
    assert_eq!(
        job.events("id, user_first_name, extract(year FROM seen), extract(year FROM ts), day, ref, price, tags"),
        [
            r#"1|a|2024|2023|2024-05-06|6f9619ff-8b86-d011-b42d-00c04fc964ff|0.25|["x"]"#,
            "2|NULL|NULL|NULL|NULL|NULL|123456789012345678901234567890|NULL"
        ]
    );
}
