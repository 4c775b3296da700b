//! Strikes at each request of a commit in turn, whatever those requests are.

use nix::sys::signal::Signal;

use crate::harness::{Job, Message, Mishap, Proxy, Running, Target, ids};

const ROWS: u64 = 9;
const MESSAGES: u64 = ROWS + 3;

/// The last message of each round. The others are rows, a tombstone and one that is not JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Last {
    Tombstone,
    /// The job drops duplicates, so its commit stores keys too.
    Duplicate,
    /// Only the database knows that this one is bad.
    Refused,
}

pub(crate) struct Walk {
    pub job: Job,
    last: Last,
    rounds: u64,
}

impl Walk {
    pub(crate) fn new(target: Target, last: Last) -> Self {
        let mut job = target.job(2);
        if last == Last::Duplicate {
            job.dedup(&["id"], "1h");
        }
        job.set("kafka.commit.writers", 1).create_table("id int, CONSTRAINT whole CHECK (id >= 0)");
        Self { job, last, rounds: 0 }
    }

    fn send_round(&mut self) {
        let first = self.rounds * ROWS;
        let last = match self.last {
            Last::Tombstone => Message::default(),
            Last::Duplicate => format!(r#"{{"id":{first}}}"#).into(),
            Last::Refused => r#"{"id":-1}"#.into(),
        };
        self.job.topic.send(ids(first..first + ROWS).map(Message::from).chain([
            Message::default(),
            "bad".into(),
            last,
        ]));
        self.rounds += 1;
    }

    /// Lets the mishap meet the first request of a commit, then the second of another, and so on to the last.
    /// `go_on` must leave all that was sent loaded. The job's later commands bypass the proxy.
    pub(crate) fn each_step(mut self, mishap: Mishap, go_on: impl Fn(&mut Self, Running, Proxy)) {
        let target = self.job.db.target();
        for step in 0.. {
            println!("{mishap:?} at step {step}");
            let proxy = Proxy::before_database(&mut self.job);
            // So a round is one batch.
            self.job.set("kafka.commit.max_row", MESSAGES as i64).set("kafka.commit.minimal_interval", 1);
            let mut load = self.job.start(&["load", "-v"]);
            let direct = self.job.db.url();
            self.job.set("dgkafka.url", direct).unset("kafka.commit.max_row").unset("kafka.commit.minimal_interval");
            load.wait_for_log("loading");
            proxy.lay_trap_after(target.first_write(), step, mishap);
            self.send_round();
            let log = load.stderr_path();
            load.wait_until("the trap springs or the batch is in", || proxy.is_sprung() || committed(&log) == MESSAGES);
            if !proxy.is_sprung() {
                assert!(step >= 3, "a commit has more requests than {step}");
                break;
            }
            if mishap == Mishap::SwallowReply {
                load.wait_until("the server has replied", || proxy.has_swallowed_a_reply());
            }
            go_on(&mut self, load, proxy);
            self.assert_each_once();
        }
        self.assert_each_once();
        let expected = [MESSAGES, ROWS, self.rejects_a_round(), u64::from(self.last == Last::Duplicate)];
        assert_eq!(self.job.totals(["read", "loaded", "rejected", "duplicates"]), expected.map(|it| it * self.rounds));
    }

    /// Another loader finds more messages, and batches them in another way.
    pub(crate) fn take_over(&mut self) {
        self.send_round();
        self.job.load();
    }

    pub(crate) fn kill(&mut self, load: Running, proxy: Proxy) {
        drop((load, proxy));
        self.take_over();
    }

    /// The loader gets past the mishap by itself, and counts the batch once.
    pub(crate) fn recover(&mut self, mut load: Running, _proxy: Proxy) {
        self.send_round();
        let read = "SELECT sum(value) FROM kafka_offset_summary_counters WHERE name = 'read'";
        load.wait_until("all is in", || self.job.db.row(read) == (self.rounds * MESSAGES).to_string());
        let summary = load.stop(Signal::SIGTERM).succeeds().summary();
        assert_eq!((summary.read, summary.loaded), (2 * MESSAGES, 2 * ROWS));
    }

    fn rejects_a_round(&self) -> u64 {
        1 + u64::from(self.last == Last::Refused)
    }

    fn assert_each_once(&self) {
        let audit =
            "SELECT count(*), count(DISTINCT id), max(id) + 1, (SELECT count(*) FROM events_rejects) FROM events";
        let (rows, rejects) = (self.rounds * ROWS, self.rounds * self.rejects_a_round());
        assert_eq!(self.job.db.row(audit), format!("{rows}|{rows}|{rows}|{rejects}"));
    }
}

/// How many messages a verbose log says are committed.
fn committed(log: &std::path::Path) -> u64 {
    let text = std::fs::read_to_string(log).expect("the log can be read");
    text.split("committed ").filter_map(|rest| rest.split(' ').next()?.parse::<u64>().ok()).sum()
}
