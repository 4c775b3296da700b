//! PgBouncer in transaction mode, with fewer server connections than the loader has.

use postgres::SimpleQueryMessage;

use super::servers::assert_refused;
use crate::harness::{Database, Job, Server, Topic, ids, service_variable};

fn pooler() -> Server {
    Server { port: service_variable("PGBOUNCER_PORT").parse().unwrap(), ..Server::shared() }
}

fn pooled_job() -> Job {
    let mut job = Job::of(Database::new(), Topic::new(6));
    job.set("dgkafka.url", pooler().url("postgres", &job.db.name));
    job.set("kafka.commit.writers", 3).set("kafka.commit.max_row", 50);
    job
}

/// What sessions have left on each of the pool's two connections.
fn leftovers(job: &Job) -> Vec<String> {
    const LEFT: &str = "BEGIN; SELECT statement FROM pg_prepared_statements
        UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
        UNION ALL SELECT relname::text FROM pg_class WHERE relnamespace = pg_my_temp_schema()
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    // Two open transactions cannot share a connection.
    let mut clients = [(); 2].map(|()| pooler().connect(&job.db.name).unwrap());
    let answers = clients.iter_mut().flat_map(|client| client.simple_query(LEFT).unwrap());
    let text = |message| if let SimpleQueryMessage::Row(row) = message { row.get(0).map(String::from) } else { None };
    answers.filter_map(text).collect()
}

/// Each run has rows that the table's constraint refuses, so failed transactions are pooled too.
fn assert_runs_share_the_pool(job: &Job) {
    job.create_table("id int CHECK (id % 500 <> 7), twice int, day date");
    for run in 0..4 {
        job.topic.send(ids(run * 1000..(run + 1) * 1000));
        job.topic.send([r#"{"id":-1,"day":"Jan 8 1999"}"#]);
        let load = job.try_load();
        assert_eq!(load.succeeds().never_shows("trying again").summary().loaded_and_rejected(), (999, 2));
    }
    job.check();
    assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events WHERE id >= 0"), "3992|3992");
    assert_eq!(job.db.count("events WHERE day = '1999-01-08'"), 4);
    assert_eq!(leftovers(job), [""; 0]);
}

#[test]
fn three_writers_copy_through_a_pool_of_two() {
    assert_runs_share_the_pool(&pooled_job());
}

#[test]
fn three_writers_insert_through_a_pool_of_two() {
    let mut job = pooled_job();
    job.db.execute("CREATE FUNCTION double_it(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * 2'");
    job.map("twice", "double_it((jdata->>'id')::int)").set("kafka.output.match_by_name", true);
    assert_runs_share_the_pool(&job);
    assert_eq!(job.db.count("events WHERE twice IS DISTINCT FROM id * 2"), 0);
}

#[test]
fn the_poolers_refusals_end_the_run() {
    let mut job = pooled_job();
    job.set("dgkafka.url", pooler().url("guarded:wrong", &job.db.name));
    assert_refused(&job, 4, "authentication failed");
    job.set("dgkafka.url", format!("{}?options=-cwork_mem%3D1MB", pooler().url("postgres", &job.db.name)));
    assert_refused(&job, 4, "unsupported startup parameter");
}
