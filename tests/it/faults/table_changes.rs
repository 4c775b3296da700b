//! A table that changes, or cannot be used, under a running load.

use super::numbered::{Stream, job};
use crate::harness::{Job, Route, ids};

#[test]
fn added_and_widened_columns_are_picked_up_and_a_dropped_mapped_one_stops_the_load() {
    for route in Route::BOTH {
        let mut job = Job::new();
        job.map("twice", "(jdata->>'id')::int * 2");
        route.create_table(&mut job, "id int, twice int");
        let (stream, mut load) = (Stream::start(&job.topic), job.start(&["load"]));
        for change in ["ADD qty int NOT NULL DEFAULT 5", "ALTER id TYPE bigint", "ALTER twice TYPE float8"] {
            stream.wait_for_progress(&job, &mut load);
            job.db.execute(&format!("ALTER TABLE events {change}"));
        }
        stream.wait_for_progress(&job, &mut load);
        let count = stream.finish();
        job.wait_for_rows(&mut load, count);
        assert_eq!(job.db.count("events WHERE twice = id * 2 AND qty = 5"), count);

        job.db.execute("ALTER TABLE events ADD note text");
        job.topic.send([format!(r#"{{"id":{count},"note":"new"}}"#)]);
        job.wait_for_rows(&mut load, count + 1);
        assert_eq!(job.db.row("SELECT id FROM events WHERE note = 'new'"), count.to_string());

        job.db.execute("ALTER TABLE events DROP twice");
        job.topic.send(ids(count + 1..count + 9));
        load.finish().exits(2).logs("twice");
        job.assert_each_once(count + 1);
        assert_eq!(job.offsets(), [(count + 1).to_string()]);
    }
}

/// The harm must stop the load with nothing rejected or passed over, so that all loads after the cure.
fn assert_stops_and_loses_nothing(job: &Job, harm: &str, cure: &str, code: i32, cause: &str) {
    let load = job.running();
    job.db.execute(harm);
    job.topic.send(ids(10..20));
    load.finish().exits(code).logs(cause);
    assert_eq!(job.offsets(), ["10"]);
    job.db.execute(cure);
    job.load();
    job.assert_each_once(20);
}

#[test]
fn a_renamed_table_stops_the_load_and_loses_nothing() {
    let (harm, cure) = ("ALTER TABLE events RENAME TO away", "ALTER TABLE away RENAME TO events");
    assert_stops_and_loses_nothing(&job(1), harm, cure, 2, "events does not exist");
}

#[test]
fn a_revoked_right_stops_the_load_and_loses_nothing() {
    let mut job = job(1);
    let role = job.db.create_role();
    let grant = format!("GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}");
    job.db.execute(&grant);
    job.set("dgkafka.url", job.db.server.url(&role, &job.db.name));
    let revoke = format!("REVOKE INSERT ON events FROM {role}");
    assert_stops_and_loses_nothing(&job, &revoke, &grant, 4, "GRANT INSERT ON public.events");
}

#[test]
fn the_error_of_a_full_disk_stops_the_load_and_loses_nothing() {
    let harm = "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
        CREATE TRIGGER no_space BEFORE INSERT ON events FOR EACH ROW EXECUTE PROCEDURE no_space()";
    assert_stops_and_loses_nothing(&job(1), harm, "DROP FUNCTION no_space() CASCADE", 4, "No space left");
}

#[test]
fn a_table_that_turns_unlogged_stops_the_load_and_loses_nothing() {
    let (harm, cure) = ("ALTER TABLE events SET UNLOGGED", "ALTER TABLE events SET LOGGED");
    assert_stops_and_loses_nothing(&job(1), harm, cure, 2, "UNLOGGED");
}

#[test]
fn an_unlogged_table_or_partition_is_refused() {
    for table in [
        "CREATE UNLOGGED TABLE events (id int)",
        "CREATE TABLE events (id int) PARTITION BY RANGE (id); CREATE UNLOGGED TABLE part PARTITION OF events DEFAULT",
    ] {
        let job = Job::new();
        job.db.execute(table);
        job.run(&["setup"]).exits(2).logs("UNLOGGED").logs("SET LOGGED");
        job.try_load().exits(2).logs("UNLOGGED");
    }
}

#[test]
fn a_default_that_changes_under_a_load_applies_from_the_next_batch_on() {
    let job = Job::with_table("id int, qty int DEFAULT 5");
    let mut load = job.start(&["load"]);
    for (id, change) in (0..).zip(["SET DEFAULT 6", "DROP DEFAULT", "SET DEFAULT 7", "SET DEFAULT 8"]) {
        job.topic.send(ids(id..id + 1));
        job.wait_for_rows(&mut load, id + 1);
        job.db.execute(&format!("ALTER TABLE events ALTER qty {change}"));
    }
    assert_eq!(job.events("id, qty"), ["0|5", "1|6", "2|NULL", "3|7"]);
}
