//! `check --max-lag`.

use chrono::{TimeDelta, Utc};

use crate::harness::{Message, Target, ids};

#[test]
fn check_fails_only_past_the_lag_in_messages() {
    let job = Target::Postgres.job(2);
    job.create_table("id int");
    job.topic.send(ids(0..5));
    job.run(&["check", "--max-lag", "5"]).succeeds();
    job.run(&["check", "--max-lag", "4"]).exits(8).prints("5 messages are waiting, more than 4");
    assert_eq!(job.run(&["check", "--json", "--max-lag", "4"]).exits(8).json()["ok"], false);
    job.load();
    job.run(&["check", "--max-lag", "0"]).succeeds();
    job.run(&["check", "--max-lag", "soon"]).exits(2).logs("such as 5min");
    job.db.execute("DROP TABLE events");
    job.run(&["check", "--max-lag", "0"]).exits(2).logs("cannot run");
}

#[test]
fn check_fails_only_while_an_unread_message_is_older_than_the_limit() {
    let job = Target::Postgres.job(2);
    job.create_table("id int");
    let epoch_millis = Some((Utc::now() - TimeDelta::hours(2)).timestamp_millis());
    job.topic.send([Message { epoch_millis, partition: Some(1), ..r#"{"id":1}"#.into() }]);
    job.topic.send(ids(0..4));
    job.run(&["check", "--max-lag", "1h"]).exits(8).prints("older than 1h").prints("partition 1;");
    job.run(&["check", "--max-lag", "3h"]).succeeds();
    job.run(&["check", "--max-lag", "9999999years"]).succeeds();
    job.load();
    job.topic.send(ids(0..4));
    job.run(&["check", "--max-lag", "1h"]).succeeds();
}
