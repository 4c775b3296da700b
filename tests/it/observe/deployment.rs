//! Alert rules, the systemd unit, structured logs and shell completions.

use std::fs;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;

use super::listener::Listener;
use crate::harness::{Finished, Job, dgkafka, ids};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn file(path: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{path}")).unwrap()
}

fn metric_names(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let names: Vec<&str> = words.filter(|word| word.starts_with("dgkafka_")).collect();
    assert!(names.len() > 4);
    names
}

#[test]
fn the_alert_rules_fire_as_they_should_on_metrics_that_exist_and_are_documented() {
    let promtool =
        |arguments| Finished::run(Command::new("promtool").args::<[&str; 3], _>(arguments).current_dir(ROOT));
    promtool(["check", "rules", "configs/alerts.yml"]).succeeds();
    promtool(["test", "rules", "tests/it/observe/alerts_test.yml"]).succeeds();
    let mut job = Job::with_table("id int");
    job.expect_that(&[["always", "true", "warn"]]).topic.send(ids(0..1));
    let metrics = Listener::start(&job).wait_for_metric("last_commit_time_seconds", |time| time > 0.0);
    let types: String = metrics.lines().filter(|line| line.starts_with("# TYPE")).collect();
    let (mut served, rules, docs) = (metric_names(&types), file("configs/alerts.yml"), file("docs/operations.md"));
    assert!(metric_names(&rules).iter().all(|name| served.contains(name)), "{served:?}");
    let mut documented = metric_names(&docs);
    served.sort();
    documented.sort();
    documented.dedup();
    assert_eq!(served, documented);
}

fn events(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"))).collect()
}

#[test]
fn the_systemd_unit_is_valid_and_its_command_loads_with_logs_in_json() {
    let job = Job::with_table("id int");
    let unit = file("configs/dgkafka@.service").replace("/usr/local/bin/dgkafka", env!("CARGO_BIN_EXE_dgkafka"));
    let verdict =
        Finished::run(Command::new("systemd-analyze").arg("verify").arg(job.write("dgkafka@a.service", &unit)));
    verdict.succeeds().never_shows("dgkafka");
    let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap().replace("${LISTEN}", "0");
    let words: Vec<&str> = command.split(' ').collect();
    job.topic.send(ids(0..3));
    let mut load = job.start(&words[1..words.len() - 1]);
    load.wait_for_log("3 loaded");
    let events = events(&load.stop(Signal::SIGTERM).succeeds().stderr);
    assert!(events[0]["address"].as_str().unwrap().starts_with("127.0.0.1:"));
    assert!(
        events.iter().any(|it| it["level"] == "INFO" && it["loaded"] == 3 && it["timestamp"].is_string()),
        "{events:?}"
    );
}

#[test]
fn the_last_error_is_a_line_of_json_too_whatever_the_data_holds() {
    let mut job = Job::with_table("id int CHECK (id > 0), note text");
    job.set("kafka.output.error_limit", 0).topic.send([r#"{"id":0,"note":"\u001b[2J\u009b\n"}"#]);
    let run = job.run(&["load", "--quit-at-eof", "-v", "--log-format", "json"]);
    let last = events(&run.exits(7).never_shows("\u{1b}").never_shows("\u{9b}").stderr).pop().unwrap();
    assert_eq!((&last["level"], &last["exit_code"]), (&"ERROR".into(), &7.into()));
    assert!(last["message"].as_str().unwrap().contains("\u{1b}[2J\u{9b}\n"), "{last}");
}

#[test]
fn completions_offer_the_commands_and_their_flags() {
    let script = Finished::run(&mut dgkafka(&["completions", "bash"])).succeeds().stdout.clone();
    for (words, offered) in [("dgkafka sta", "stats\n"), ("dgkafka check --max", "--max-lag\n")] {
        let complete = format!(
            r#"{script}
            COMP_WORDS=({words}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _dgkafka dgkafka "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        assert_eq!(Finished::run(Command::new("bash").args(["-c", &complete])).succeeds().stdout, offered);
    }
    for shell in ["zsh", "fish"] {
        Finished::run(&mut dgkafka(&["completions", shell])).succeeds().prints("max-lag");
    }
}
