//! The original's way of working from start to end, with the two example files.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;

use super::rig::Xdrive;
use crate::harness::{Database, Finished, Running, Server, Topic, service_variable};

fn example(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

fn walk_through(server: &Server) {
    let (db, topic, xdrive) = (Database::create(server, ""), Topic::new(3), Xdrive::configured("", ""));
    let port = xdrive.port.to_string();
    fs::write(xdrive.config(), example("configs/xdrive.toml").replace("/tmp/xdrive", "work").replace("7171", &port))
        .unwrap();
    let job = example("configs/dgkafka.toml").replace("7171", &port).replace("\"${PGPORT}\"", &server.port.to_string());
    let job = job
        .replace("\"postgres\"", &format!("{:?}", db.name))
        .replace("topic = \"customer\"", &format!("topic = {:?}", topic.name));
    // Groups outlive a test, so each needs its own.
    let job = job.replace("\"customers\"", &format!("{:?}", db.name));
    let path = xdrive.folder.path().join("dgkafka.toml");
    fs::write(&path, job).unwrap();
    let dgkafka = |command: &str| Running::start(xdrive.command(env!("CARGO_BIN_EXE_dgkafka")).arg(command).arg(&path));
    let run = |command: &str| -> Finished { dgkafka(command).finish() };

    xdrive.control("deploy").succeeds();
    xdrive.control("start").succeeds();
    run("setup").succeeds();
    db.execute(
        "DROP TABLE IF EXISTS customer;
        CREATE TABLE customer (c_custkey integer, c_name varchar(25), c_address varchar(40), c_nationkey integer,
            c_phone varchar(15), c_acctbal double precision, c_mktsegment varchar(10), c_comment varchar(117))",
    );
    run("check").succeeds().prints("[Last recorded offset]").prints("[Offset from Kafka]");
    let mut load = dgkafka("load");
    db.execute(
        r#"INSERT INTO customer_kafka_write VALUES ('{"custkey":7, "name": "Ada", "address":"Quay 1", "nationkey":2,
            "phone":"555", "acctbal":2.0, "mktsegment":"machinery", "comment":"new"}')"#,
    );
    load.wait_until("the row arrives", || db.count("customer") == 1);
    load.stop(Signal::SIGINT).succeeds();

    assert_eq!(db.row("TABLE customer"), "7|Ada|Quay 1|2|555|2|machinery|new");
    assert_eq!(db.row("SELECT jdata->>'name' FROM customer_kafka_read"), "Ada");
    assert_eq!(db.row("SELECT count(*), max(latest_offset), max(committed_offset) > 0 FROM kafka_offset"), "3|2|t");
    xdrive.control("stop").succeeds();
}

#[test]
fn an_insert_into_the_write_table_reaches_the_output_table() {
    walk_through(&Server::shared());
}

#[test]
fn the_same_steps_work_on_postgresql_18() {
    walk_through(&Server { port: service_variable("PG18_PORT").parse().unwrap(), ..Server::shared() });
}
