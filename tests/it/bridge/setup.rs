//! What `dgkafka setup` makes of the `ext_*` keys.

use super::rig::{Bridged, Xdrive};
use crate::harness::{Database, Job, Topic, ids, wait_until};

#[test]
fn a_role_that_lacks_a_right_is_told_the_statements_and_then_needs_no_more() {
    let mut bridged = Bridged::on(Xdrive::started("", ""), 1);
    let (role, reader) = (bridged.db.create_role(), bridged.db.create_role());
    let url = bridged.db.server.url(&role, &bridged.db.name);
    bridged.set("dgkafka.url", url).map("id", "(jdata->>'id')::int");
    bridged.db.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    for wanted in ["GRANT CREATE ON SCHEMA", "GRANT USAGE ON FOREIGN DATA WRAPPER"] {
        let refused = bridged.run(&["setup"]);
        refused.exits(4).logs(wanted);
        refused.stderr.lines().filter(|line| line.ends_with(';')).for_each(|statement| bridged.db.execute(statement));
    }
    bridged.setup();
    bridged.db.execute(&format!(
        r#"SET ROLE {role}; INSERT INTO outgoing VALUES ('{{"id": 1}}'); GRANT SELECT ON incoming, offsets TO {reader}"#
    ));
    bridged.db.execute(&format!("SET ROLE {reader}"));
    wait_until("the message shows", || bridged.db.count("incoming") == 1);
    assert_eq!(bridged.db.count("offsets"), 1);
    assert!(bridged.error_of("TABLE incoming_messages").contains("permission denied"));
}

#[test]
fn setup_again_keeps_what_users_built_and_follows_a_changed_job() {
    let mut bridged = Bridged::new(1);
    bridged.db.execute("CREATE VIEW mine AS SELECT count(*) FROM incoming");
    bridged.run(&["setup"]).succeeds().never_shows("Created");
    assert_eq!(bridged.db.row("TABLE mine"), "0");
    bridged.set("kafka.input.columns", vec![toml::toml! { name = "doc" type = "jsonb" }]);
    bridged.run(&["setup"]).exits(4).logs("view mine depends");
    bridged.db.execute("DROP VIEW mine");
    bridged.setup();
    bridged.topic.send([r#"{"b":1,  "a":1e1}"#, "1e999999"]);
    assert_eq!(bridged.db.rows("SELECT doc FROM incoming"), [r#"{"a": 10, "b": 1}"#]);
}

#[test]
fn a_users_table_of_the_same_name_is_never_dropped() {
    let bridged = Bridged::on(Xdrive::started("", ""), 1);
    bridged.db.execute("CREATE TABLE events (id int); CREATE TABLE outgoing AS SELECT 1 AS kept");
    bridged.run(&["setup"]).exits(2).logs("public.outgoing exists");
    assert_eq!(bridged.db.row("TABLE outgoing"), "1");
}

#[test]
fn one_offset_table_shows_every_job_of_the_database() {
    let mut bridged = Bridged::new(2);
    bridged.topic.send(ids(0..5));
    bridged.load();
    let (first, second) = (bridged.topic.name.clone(), Topic::new(1));
    second.send(ids(0..4));
    bridged
        .set("kafka.input.topic", second.name.clone())
        .set("kafka.output.output_table", "others")
        .map("id", "_offset");
    bridged
        .set("kafka.output.offset_table", "other_offsets")
        .unset("kafka.input.ext_read_table")
        .unset("kafka.input.ext_write_table");
    bridged.setup();
    let of = |topic: &str| {
        bridged.db.rows(&format!("SELECT partition_number, committed_offset, latest_offset, ts IS NOT NULL FROM offsets WHERE topic = '{topic}' ORDER BY 1"))
    };
    assert_eq!(of(&first), ["0|3|3|t", "1|2|2|t"]);
    assert_eq!(of(&second.name), ["0|NULL|4|t"]);
    bridged.load();
    assert_eq!(of(&second.name), ["0|4|4|t"]);
}

#[test]
fn a_missing_xdrive_mount_or_secret_is_named() {
    let mut bridged = Bridged::new(1);
    bridged.set("dgkafka.xdrive_kafka_endpoint", "kafak").try_load().exits(3).logs("no Kafka mount named kafak");
    bridged
        .set("dgkafka.xdrive_password", "not-the-secret")
        .try_load()
        .exits(3)
        .logs("authentication failed")
        .never_shows("not-the-secret");
    bridged.xdrive.control("stop").succeeds();
    bridged.run(&["check"]).exits(3).prints("xdrctl start");
    bridged.unset("dgkafka.xdrive_password").try_load().exits(2).logs("xdrive_password");
}

#[test]
fn a_database_in_another_encoding_is_refused_at_setup() {
    let xdrive = Xdrive::started("", "");
    let latin = Database::create(
        &crate::harness::Server::shared(),
        "TEMPLATE template0 ENCODING 'LATIN1' LC_COLLATE 'C' LC_CTYPE 'C'",
    );
    let mut job = Job::of(latin, Topic::new(1));
    xdrive.attach(&mut job);
    job.map("id", "_offset").run(&["setup"]).exits(4).logs("only UTF-8");
}

#[test]
fn jobs_that_differ_only_in_their_topic_never_share_a_table() {
    let mut bridged = Bridged::new(1);
    let second = Topic::new(1);
    bridged.topic.send(ids(0..1));
    second.send(ids(0..2));
    bridged.set("kafka.input.topic", second.name.clone()).run(&["setup"]).exits(2).logs("leads to topic");
    bridged.set("kafka.input.ext_read_table", "second").unset("kafka.input.ext_write_table").setup();
    assert_eq!((bridged.db.count("incoming"), bridged.db.count("second")), (1, 2));
}

#[test]
fn check_tells_when_xdrive_was_deployed_anew_and_setup_mends_every_table() {
    let mut bridged = Bridged::new(1);
    bridged.xdrive.control("stop").succeeds();
    let elsewhere = Xdrive::started("", "");
    elsewhere.attach(&mut bridged.job);
    bridged.run(&["check"]).exits(4).prints("dgkafka setup");
    bridged.setup();
    bridged.check();
    assert_eq!((bridged.db.count("incoming"), bridged.db.count("offsets")), (0, 1));
}
