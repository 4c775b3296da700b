//! A broker that comes back without the end of its log.

use std::fs::{self, File};
use std::path::PathBuf;

use nix::sys::signal::Signal;

use super::numbered::job_on;
use crate::harness::{Job, Mishap, Sender, Service, Target, Topic, ids, unique_name, wait_until};

struct Case {
    job: Job,
    segment: PathBuf,
    /// What the broker will keep, in bytes and in offsets.
    kept: (u64, i64),
}

impl Case {
    /// Loads ids 0 to 19, of which the broker will keep ten.
    fn new(kafka: &Service, job: Job, is_transactional: bool) -> Self {
        let segment = kafka.path(&format!("data/{}-0/{:020}.log", job.topic.name, 0));
        let half = 10 + i64::from(is_transactional);
        let sizes = [0, 1].map(|round| {
            let sender = if is_transactional { Sender::begin(&job.topic) } else { Sender::new(&job.topic, &[]) };
            sender.send(ids(round * 10..round * 10 + 10));
            if is_transactional {
                sender.commit();
            }
            wait_until("all is written", || job.topic.bounds(0) == Some((0, half * (round as i64 + 1))));
            fs::metadata(&segment).unwrap().len()
        });
        job.load();
        Self { job, segment, kept: (sizes[0], half) }
    }

    /// The broker rebuilds the files that describe the log.
    fn cut(&self) {
        File::options().write(true).open(&self.segment).unwrap().set_len(self.kept.0).unwrap();
        for path in fs::read_dir(self.segment.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|it| it == "index" || it == "timeindex" || it == "snapshot") {
                fs::remove_file(path).unwrap();
            }
        }
    }

    fn grow(&self) {
        Sender::new(&self.job.topic, &[]).send(ids(20..50));
    }

    fn assert_stops_until_skipped(&self, words: &str, new_rows: u64) {
        let job = &self.job;
        job.try_load().exits(5).logs(words).logs(&format!("job is at {}", 2 * self.kept.1)).logs("load --skip-lost");
        job.assert_each_once(20);
        assert_eq!(job.skip_lost(), new_rows);
        assert_eq!(job.db.row("SELECT count(*), count(DISTINCT id) FROM events"), format!("{0}|{0}", 20 + new_rows));
        assert_eq!(job.rejects("reason ~ 'truncated'"), ["t"]);
    }
}

#[test]
fn a_truncated_log_stops_the_load_also_when_it_has_grown_again() {
    let (kafka, brokers) = Service::kafka();
    let [short, grown, watched, marked, whole] = [false, false, false, true, true]
        .map(|is_transactional| Case::new(&kafka, job_on(&brokers, 1), is_transactional));
    let mut load = watched.job.start(&["load"]);
    load.wait_for_log("loading");
    load.signal(Signal::SIGSTOP);
    kafka.stop();
    [&short, &grown, &watched, &marked].into_iter().for_each(Case::cut);
    kafka.start();
    [&grown, &watched, &marked, &whole].into_iter().for_each(Case::grow);

    load.stop(Signal::SIGCONT).exits(5).logs("truncated at offset 10 and has grown again");
    watched.job.assert_each_once(20);
    short.assert_stops_until_skipped("it ends at offset 10", 0);
    grown.assert_stops_until_skipped("truncated at offset 10 and has grown again", 30);
    // This job stopped on a transaction marker.
    marked.assert_stops_until_skipped("truncated at offset 11 and has grown again", 30);
    // A new leader alone is no alarm.
    whole.job.try_load().succeeds().never_shows("WARN");
    whole.job.assert_each_once(50);
}

#[test]
fn a_truncated_log_stops_the_settling_of_a_batch() {
    let (kafka, brokers) = Service::kafka();
    let [within, before] = [true, false].map(|is_cut_within| {
        let job = Job::of(Target::ClickHouse.database(), Topic::create(&brokers, &unique_name(), 1, &[]));
        job.create_table("id int");
        let mut case = Case::new(&kafka, job, false);
        if is_cut_within {
            case.kept = (fs::metadata(&case.segment).unwrap().len(), 20);
        }
        case.job.topic.send(ids(100..105));
        case.job.leave_unsettled(Mishap::Hold);
        case
    });
    kafka.stop();
    [&within, &before].into_iter().for_each(Case::cut);
    kafka.start();
    before.grow();
    for (case, words, rows) in [(within, "had 5 messages", 20), (before, "has grown again", 50)] {
        case.job.try_load().exits(5).logs(words).logs("--skip-lost");
        case.job.run(&["load", "--quit-at-eof", "--skip-lost"]).succeeds();
        case.job.load();
        assert_eq!(case.job.db.row("SELECT count(), uniqExact(id) FROM events"), format!("{rows}|{rows}"));
    }
}
