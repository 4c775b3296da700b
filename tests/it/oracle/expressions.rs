//! Operators and functions, alone and in random trees.

use super::dice::{Dice, scaled};
use super::settings::{LORD_HOWE_IN_TURKISH, NEW_YORK, PLAIN, Settings};
use super::trees::{every_form, every_pair};
use super::trial::{Tally, Trial, message};
use crate::harness::Job;

/// Has one message for each of `odd_values`, with about that many odd values in it.
fn trees(settings: &Settings, purpose: &str, depth: usize, has_parentheses: bool, odd_values: &[usize]) -> Vec<Tally> {
    let mut dice = Dice::new(purpose);
    let round = |_| {
        let mut trial = Trial::new(settings);
        for expression in every_form(&mut dice, depth, has_parentheses) {
            let messages = odd_values.iter().map(|odd| message(&expression.members(&mut dice, *odd)));
            trial.add_guarded(&expression.sql, messages.collect());
        }
        trial.run()
    };
    (0..scaled(1)).map(round).collect()
}

#[track_caller]
fn assert_mostly_compiled(tally: &Tally) {
    assert!(tally.probes >= 80, "the server refused too many expressions");
    assert!(tally.not_compiled.len() * 5 <= tally.probes, "too many expressions run in the database");
}

#[test]
fn every_operator_and_function_runs_in_the_loader_on_ordinary_values() {
    for tally in trees(&PLAIN, "ordinary", 0, true, &[0; 8]) {
        assert!(tally.probes >= 120, "the server refused too many expressions");
        tally.all_compiled().has_shares(60, 1, 3);
    }
}

#[test]
fn every_operator_and_function_gives_the_servers_value_or_error() {
    for (settings, purpose) in [(PLAIN, "plain"), (LORD_HOWE_IN_TURKISH, "foreign")] {
        for tally in trees(&settings, purpose, 0, true, &[1; 14]) {
            assert_mostly_compiled(&tally);
            tally.has_shares(40, 10, 40);
        }
    }
}

#[test]
fn nested_expressions_give_the_servers_value_or_error() {
    for tally in trees(&NEW_YORK, "nested", 2, true, &[0, 0, 1].repeat(3)) {
        assert_mostly_compiled(&tally);
        tally.has_shares(35, 8, 25);
    }
}

#[test]
fn nested_expressions_need_no_redundant_parentheses() {
    for tally in trees(&PLAIN, "bare", 2, false, &[0; 8]) {
        assert_mostly_compiled(&tally);
        tally.has_shares(35, 2, 15);
    }
}

#[test]
fn every_pair_of_operators_binds_as_on_the_server() {
    let (mut dice, mut trial) = (Dice::new("pairs"), Trial::new(&PLAIN));
    for expression in every_pair(&mut dice) {
        trial
            .add_guarded(&expression.sql, (0..scaled(6)).map(|_| message(&expression.members(&mut dice, 0))).collect());
    }
    let tally = trial.run();
    assert_mostly_compiled(&tally);
    tally.has_shares(50, 0, 3);
}

#[test]
fn now_and_gen_random_uuid_run_in_the_loader() {
    let mut job = Job::new();
    job.map("at", "now()").map("id", "gen_random_uuid()").setup();
    assert!(job.check()["columns"].as_array().unwrap().iter().all(|column| column["runs_in"] == "loader"));
    job.topic.send(["{}"; 50]);
    let before = job.db.row("SELECT clock_timestamp()");
    job.load();
    let sound = format!("at BETWEEN '{before}' AND clock_timestamp() AND id::text ~ '^.{{14}}4.{{4}}[89ab]'");
    assert_eq!(job.db.row(&format!("SELECT count(DISTINCT id) FROM events WHERE {sound}")), "50");
}
