//! A job whose messages are numbered from zero, so that one query shows a loss or a repeat.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::harness::{Brokers, Database, Finished, Job, Running, Sender, Topic, ids, unique_name};

/// The table has no key, which would turn a repeat into a reject.
pub(super) fn job_of(db: Database, topic: Topic) -> Job {
    let job = Job::of(db, topic);
    job.create_table("id int");
    job
}

pub(super) fn job(partitions: i32) -> Job {
    job_of(Database::new(), Topic::new(partitions))
}

pub(super) fn job_on(brokers: &Brokers, partitions: i32) -> Job {
    job_of(Database::new(), Topic::create(brokers, &unique_name(), partitions, &[]))
}

impl Job {
    /// A load that has stored ids 0 to 9.
    #[track_caller]
    pub(super) fn running(&self) -> Running {
        self.topic.send(ids(0..10));
        let mut load = self.start(&["load"]);
        self.wait_for_rows(&mut load, 10);
        load
    }

    #[track_caller]
    pub(super) fn wait_for_rows(&self, load: &mut Running, count: u64) {
        load.wait_until(&format!("{count} rows are in"), || self.db.count("events") >= count);
    }

    /// Waits for the rows, stops the load, and audits the table.
    #[track_caller]
    pub(super) fn end_with(&self, mut load: Running, count: u64) -> Finished {
        self.wait_for_rows(&mut load, count);
        let finished = load.stop(Signal::SIGTERM);
        finished.succeeds();
        self.assert_each_once(count);
        finished
    }

    /// Ids from 0 up to `count` are in the table once each, and the books agree.
    #[track_caller]
    pub(super) fn assert_each_once(&self, count: u64) {
        let audit = "SELECT count(*), count(DISTINCT id), max(id) + 1,
            (SELECT sum(value) FROM kafka_offset_summary_counters WHERE name = 'loaded') FROM events";
        assert_eq!(self.db.row(audit), format!("{count}|{count}|{count}|{count}"));
        assert_eq!(self.rejects("reason"), [""; 0]);
    }

    /// The stored offsets, by partition.
    pub(super) fn offsets(&self) -> Vec<String> {
        self.db.rows("SELECT committed_offset FROM kafka_offset_summary ORDER BY partition_id::int")
    }

    /// How many of the database's sessions meet the condition.
    pub(super) fn sessions(&self, condition: &str) -> u64 {
        self.db.count(&format!("pg_stat_activity WHERE datname = current_database() AND {condition}"))
    }
}

/// Sends numbered messages all the while, so that faults meet a load at work.
pub(super) struct Stream {
    sent: Arc<AtomicU64>,
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Stream {
    pub(super) fn start(topic: &Topic) -> Self {
        const BURST: u64 = 12;
        const PACE: Duration = Duration::from_millis(100);
        let (sent, is_over) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicBool::new(false)));
        let (sender, count, must_end) = (Sender::new(topic, &[]), sent.clone(), is_over.clone());
        let thread = thread::spawn(move || {
            while !must_end.load(Ordering::SeqCst) {
                let first = count.fetch_add(BURST, Ordering::SeqCst);
                sender.send(ids(first..first + BURST));
                thread::sleep(PACE);
            }
        });
        Self { sent, is_over, thread: Some(thread) }
    }

    /// Waits for a message that is sent after this call, in every partition.
    #[track_caller]
    pub(super) fn wait_for_progress(&self, job: &Job, load: &mut Running) {
        let (next, partitions) = (self.sent.load(Ordering::SeqCst), job.topic.partitions as u64);
        let fresh = format!("events WHERE id >= {next} AND id < {next} + {partitions}");
        load.wait_until("new rows are in", || job.db.count(&fresh) >= partitions);
    }

    /// Gives the number of messages.
    pub(super) fn finish(mut self) -> u64 {
        self.is_over.store(true, Ordering::SeqCst);
        self.thread.take().unwrap().join().expect("all messages are delivered");
        self.sent.load(Ordering::SeqCst)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
    }
}
