//! A database that restarts, crashes, turns read-only or fails over.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::numbered::{Stream, job, job_of};
use crate::harness::{Database, Finished, Service, Topic, ids};

#[test]
fn a_load_resumes_after_a_restart_and_a_crash_of_the_database() {
    let (postgres, server) = Service::postgres();
    let job = job_of(Database::create(&server, ""), Topic::new(3));
    let (stream, mut load) = (Stream::start(&job.topic), job.start(&["load"]));
    for end in [Service::stop, Service::crash] {
        stream.wait_for_progress(&job, &mut load);
        let logged = load.stderr().len();
        end(&postgres);
        load.wait_for_log_after(logged, "trying again");
        postgres.start();
        job.db.reconnect();
    }
    stream.wait_for_progress(&job, &mut load);
    let count = stream.finish();
    assert_eq!(job.end_with(load, count).summary().loaded, count);
}

#[test]
fn a_load_waits_out_a_read_only_spell() {
    let job = job(2);
    let mut load = job.running();
    let name = &job.db.name;
    job.db.execute(&format!("ALTER DATABASE {name} SET default_transaction_read_only = on"));
    job.db.execute(&format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}' AND pid <> pg_backend_pid()"
    ));
    job.topic.send(ids(10..20));
    load.wait_for_log("read-only");
    assert_eq!(job.offsets(), ["5", "5"]);
    // Connections that were made meanwhile stay read-only.
    job.db.execute(&format!("ALTER DATABASE {name} RESET default_transaction_read_only"));
    assert_eq!(job.end_with(load, 20).summary().loaded, 20);
}

#[test]
fn after_a_failover_the_batches_that_the_standby_lacks_are_loaded_again() {
    let (postgres, server) = Service::postgres();
    let job = job_of(Database::create(&server, ""), Topic::new(2));
    let (data, standby) = (data_folder(&postgres, &job.db), postgres.path("standby"));
    job.topic.send(ids(0..10));
    job.load();
    postgres.stop();
    Finished::run(Command::new("cp").arg("-a").args([&data, &standby])).succeeds();
    fs::write(standby.join("standby.signal"), "").unwrap();
    postgres.start();
    job.db.reconnect();

    // The standby has neither these rows nor this loader's claim.
    let mut load = job.start(&["load"]);
    job.topic.send(ids(10..30));
    job.wait_for_rows(&mut load, 30);
    postgres.crash();
    fs::remove_dir_all(&data).unwrap();
    fs::rename(&standby, &data).unwrap();
    std::thread::scope(|scope| {
        // The start is complete only once the server takes writes.
        scope.spawn(|| postgres.start());
        load.wait_for_log("read-only");
        job.db.reconnect();
        assert_eq!(job.offsets(), ["5", "5"]);
        job.db.execute("SELECT pg_promote()");
    });
    job.topic.send(ids(30..40));
    job.end_with(load, 40).never_shows("fenced");
}

fn data_folder(postgres: &Service, db: &Database) -> PathBuf {
    postgres.path(&format!("data-{}", db.row("SELECT current_setting('server_version_num')::int / 10000")))
}
