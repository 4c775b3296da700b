//! What cannot be loaded exactly once is refused before any row is, with the remedy.

use super::{job_after, job_with};
use crate::harness::{Job, Mishap, Proxy, Target, ids, unique_name};

#[track_caller]
fn assert_refused(job: &Job, words: &[&str]) {
    job.topic.send(ids(0..1));
    let setup = job.run(&["setup"]);
    assert_eq!(setup.code, Some(2), "{setup}");
    let load = job.try_load();
    words.iter().for_each(|words| assert!(setup.to_string().contains(words), "{words:?} is missing; {setup}"));
    load.exits(2);
    job.run(&["check"]).exits(2);
}

#[test]
fn upserts_and_shared_partitions_are_refused() {
    let mut job = job_with("id Int32");
    job.set("kafka.output.mode", "upsert").set("kafka.output.match_columns", vec!["id"]);
    assert_refused(&job, &["ReplacingMergeTree"]);
    job.unset("kafka.output.mode").unset("kafka.output.match_columns").set("kafka.input.assignment", "group");
    assert_refused(&job, &["assignment"]);
}

#[test]
fn an_expression_that_the_loader_cannot_compute_is_refused() {
    let mut job = job_with("id Int32, name String");
    assert_refused(job.map("name", "initcap(jdata->>'name')"), &["name", "DEFAULT", "EPHEMERAL"]);
    job.unset("kafka.output.mappings").set("kafka.output.filter", "jdata->>'name' ~ 'a'");
    assert_refused(&job, &["filter"]);
    assert_eq!(job.db.count("events"), 0);
}

#[test]
fn engines_that_keep_a_repeat_are_refused() {
    let buffer = "Buffer(currentDatabase(), behind, 1, 1, 1, 1, 1, 1, 1)";
    for engine in ["Memory", "Log", "Null", buffer] {
        let behind = "CREATE TABLE behind (id Int32) ORDER BY id WINDOW";
        let job = job_after(&[behind, &format!("CREATE TABLE events (id Int32) ENGINE {engine}")]);
        assert_refused(&job, &[engine.split('(').next().unwrap(), "MergeTree"]);
    }
}

#[test]
fn a_table_gets_a_window_only_by_setup_with_alter() {
    let plain = "CREATE TABLE events (id Int32) ORDER BY id";
    let tiny = "CREATE TABLE events (id Int32) ORDER BY id SETTINGS non_replicated_deduplication_window = 2";
    let with_view = [
        "CREATE TABLE events (id Int32) ORDER BY id WINDOW",
        "CREATE TABLE copies (id Int32) ORDER BY id",
        "CREATE MATERIALIZED VIEW copying TO copies AS SELECT id FROM events",
    ];
    let with_inner =
        [with_view[0], "CREATE MATERIALIZED VIEW copies ENGINE MergeTree ORDER BY id AS SELECT id FROM events"];
    for (statements, lacking) in
        [(&[plain][..], "events"), (&[tiny], "events"), (&with_view, "copies"), (&with_inner, ".inner")]
    {
        let job = job_after(statements);
        assert_refused(&job, &["ALTER TABLE", lacking, "non_replicated_deduplication_window", "identical", "--alter"]);
        job.try_load().exits(2).logs("--alter");
        assert_eq!(job.db.count("events"), 0);
        job.run(&["setup", "--alter"]).succeeds().prints("ALTER TABLE");
        assert_eq!(job.load().loaded, 1);
    }
}

#[test]
fn a_table_that_setup_creates_has_a_window() {
    let mut job = Target::ClickHouse.job(1);
    job.map("id", "(jdata->>'id')::int").setup();
    (0..2).for_each(|_| job.db.execute("INSERT INTO events SETTINGS insert_deduplication_token = 'a' VALUES (1)"));
    assert_eq!(job.db.count("events"), 1);
}

#[test]
fn a_view_without_a_window_that_is_added_under_a_load_stops_it() {
    let job = job_with("id Int32");
    let mut load = job.start(&["load"]);
    load.wait_for_log("loading");
    job.db.execute("CREATE TABLE copies (id Int32) ORDER BY id");
    job.db.execute("CREATE MATERIALIZED VIEW copying TO copies AS SELECT id FROM events");
    job.topic.send(ids(0..3));
    load.finish().exits(2).logs("copies").logs("--alter");
    assert_eq!(job.db.count("events"), 0);
}

#[test]
fn a_random_sharding_key_or_a_shard_without_a_window_is_refused() {
    for (window, key, words) in
        [("WINDOW", "rand()", "sharding key"), ("", "id", "non_replicated_deduplication_window")]
    {
        let job = job_after(&[
            &format!("CREATE TABLE shard (id Int32) ORDER BY id {window}"),
            &format!("CREATE TABLE events AS shard ENGINE Distributed(two_shards, currentDatabase(), shard, {key})"),
        ]);
        assert_refused(&job, &[words]);
    }
}

#[test]
fn a_replicated_table_needs_the_window_of_its_own_kind() {
    let create = |settings: &str| {
        let path = unique_name();
        format!("CREATE TABLE events (id Int32) ENGINE ReplicatedMergeTree('/{path}', 'one') ORDER BY id {settings}")
    };
    job_after(&[&create("")]).setup();
    assert_refused(
        &job_after(&[&create("WINDOW, replicated_deduplication_window = 0")]),
        &[" replicated_deduplication_window"],
    );
}

#[test]
fn a_partition_key_that_depends_on_the_clock_or_on_chance_is_refused() {
    let table = |columns: &str| {
        format!("CREATE TABLE events (id Int32, {columns}) PARTITION BY toString(k) ORDER BY id WINDOW")
    };
    for columns in ["k DateTime DEFAULT now()", "seen DateTime DEFAULT now(), k Date MATERIALIZED toDate(seen)"] {
        assert_refused(&job_after(&[&table(columns)]), &["partition key"]);
    }
    assert_refused(job_after(&[&table("k UUID")]).map("k", "gen_random_uuid()"), &["partition key"]);
    job_after(&[&table("k DateTime DEFAULT now()")]).map("k", "_timestamp").setup();
}

#[test]
fn a_partition_key_of_a_views_table_that_depends_on_the_clock_is_refused() {
    let job = job_after(&[
        "CREATE TABLE events (id Int32) ORDER BY id WINDOW",
        "CREATE TABLE copies (id Int32, seen DateTime DEFAULT now()) PARTITION BY toDate(seen) ORDER BY id WINDOW",
        "CREATE MATERIALIZED VIEW copying TO copies AS SELECT id FROM events",
    ]);
    assert_refused(&job, &["partition key", "copies"]);
    let select = |query: &str| {
        job.db.execute("DROP VIEW copying");
        job.db.execute(&format!("CREATE MATERIALIZED VIEW copying TO copies AS SELECT {query}"));
    };
    for query in ["now() AS seen, id FROM events", "id, addDays(now(), 1) AS `seen` FROM events"] {
        select(query);
        assert_refused(&job, &["partition key", "copies"]);
    }
    select("id + rand() % 1 AS id, toDateTime(events.id) AS seen FROM events WHERE now() > 0");
    job.setup();
}

#[test]
fn a_views_key_on_a_column_that_is_drawn_by_chance_is_refused() {
    let (copies, view) = (
        "CREATE TABLE copies (id Int32, k UUID) PARTITION BY k ORDER BY id WINDOW",
        "CREATE MATERIALIZED VIEW copying TO copies AS SELECT",
    );
    let with_default = |default: &str| {
        job_after(&[
            &format!("CREATE TABLE events (id Int32, k UUID {default}) ORDER BY id WINDOW"),
            copies,
            &format!("{view} id, k FROM events"),
        ])
    };
    assert_refused(&with_default("DEFAULT generateUUIDv4()"), &["partition key", "copies"]);
    assert_refused(with_default("").map("k", "gen_random_uuid()"), &["partition key", "copies"]);
    with_default("").setup();
    let sharded = job_after(&[
        "CREATE TABLE events (id Int32) ORDER BY id WINDOW",
        "CREATE TABLE shard (id Int32, k UInt32 DEFAULT rand()) ORDER BY id WINDOW",
        "CREATE TABLE copies AS shard ENGINE Distributed(two_shards, currentDatabase(), shard, k)",
        &format!("{view} id FROM events"),
    ]);
    assert_refused(&sharded, &["sharding key", "copies"]);
}

/// The embedded engine has one user, so the proxy answers in its place.
#[test]
fn a_right_that_the_user_lacks_is_named_with_its_grant() {
    const DENIAL: &str = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\nConnection: close\r\n\r\n[0]\n";
    let mut job = job_with("id Int32");
    let proxy = Proxy::before_database(&mut job);
    ["CHECK GRANT", "CHECK GRANT INSERT"].into_iter().for_each(|words| proxy.lay_trap(words, Mishap::Answer(DENIAL)));
    job.try_load().exits(4).logs("GRANT INSERT ON").logs("events_rejects TO").never_shows("GRANT SELECT");
}
