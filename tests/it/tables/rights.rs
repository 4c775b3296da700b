//! Jobs that run as an ordinary role.

use crate::harness::{Job, ids};

/// The job runs as a new role that may create tables; `{role}` in `ddl` stands for it.
fn job_of_a_role(ddl: &str) -> Job {
    let mut job = Job::new();
    let role = job.db.create_role();
    job.db.execute(&format!("GRANT CREATE ON SCHEMA public TO {role}; {}", ddl.replace("{role}", &role)));
    let url = job.db.server.url(&role, &job.db.name);
    job.set("dgkafka.url", url).topic.send(ids(0..4));
    job
}

#[test]
fn an_ordinary_role_sets_up_and_loads_in_its_own_schema() {
    let mut job = job_of_a_role("CREATE SCHEMA AUTHORIZATION {role}");
    job.map("id", "(jdata->>'id')::int").setup();
    assert_eq!(job.load().loaded, 4);
    assert_eq!(job.db.count("pg_tables WHERE schemaname = 'public'"), 0);
}

#[test]
fn the_right_to_insert_into_the_mapped_columns_is_enough() {
    let mut job = job_of_a_role("CREATE TABLE events (id int, private text); GRANT INSERT (id) ON events TO {role}");
    job.map("id", "(jdata->>'id')::int").setup();
    assert_eq!(job.load().loaded, 4);
}

#[test]
fn row_level_security_rejects_the_rows_that_a_policy_forbids() {
    let job = job_of_a_role(
        "CREATE TABLE events (id int); GRANT INSERT ON events TO {role};
        ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY some_ids ON events FOR INSERT WITH CHECK (id <> 2)",
    );
    job.setup();
    job.load();
    assert_eq!(job.events("id"), ["0", "1", "3"]);
    assert_eq!(job.rejects("message_offset, reason ~ 'row-level security'"), ["2|t"]);
}

#[test]
fn a_missing_right_stops_the_load_and_leaves_the_offsets() {
    let job = job_of_a_role("CREATE TABLE events (id int, n serial); GRANT SELECT, INSERT ON events TO {role}");
    job.db.execute("GRANT USAGE ON events_n_seq TO PUBLIC");
    job.setup();
    job.db.execute("REVOKE USAGE ON events_n_seq FROM PUBLIC");
    job.try_load().exits(4).logs("events_n_seq");
    job.db.execute("GRANT USAGE ON events_n_seq TO PUBLIC");
    assert_eq!(job.load().loaded_and_rejected(), (4, 0));
}
