//! A loader that is frozen in a transaction, and wakes after another has taken its place.

use nix::sys::signal::Signal;

use super::numbered;
use crate::harness::{Database, Job, Mishap, Proxy, Running, Service, Topic, ids};

/// The server indexes a COPY's rows by the thousand, so some keys are taken while the rest are on their way.
const ROWS: u64 = 5000;
const IN_LAST_ROW: &str = "the last row";

struct Takeover {
    frozen: Running,
    successor: Running,
    _proxy: Proxy,
    job: Job,
    /// A session that is stuck in a COPY would hold up every DROP DATABASE of a shared server.
    _postgres: Service,
}

impl Takeover {
    /// Freezes a load that has sent its first batch up to `words`, with its session in `state`.
    /// Returns when a successor has stored the same keys, and the first load is awake again.
    fn at(words: &'static str, state: &str, assignment: &str) -> Self {
        let (postgres, server) = Service::postgres();
        let mut job = Job::of(Database::create(&server, ""), Topic::new(1));
        job.map("id", "jdata->>'id'").map("note", "jdata->>'note'");
        job.create_table("id int PRIMARY KEY, note text");
        let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
        job.set("kafka.input.assignment", assignment);
        job.set("kafka.commit.max_row", ROWS as i64).set("kafka.commit.minimal_interval", 3600);
        let mut frozen = job.start(&["load"]);
        frozen.wait_for_log(if assignment == "group" { "this copy has 1" } else { "loading" });
        proxy.lay_trap(words, Mishap::Hold);
        let note = |id| if id == ROWS - 1 { IN_LAST_ROW } else { "" };
        job.topic.send((0..ROWS).map(|id| format!(r#"{{"id":{id},"note":"{}"}}"#, note(id))));
        frozen.wait_until("its batch is held", || proxy.is_sprung());
        frozen.signal(Signal::SIGSTOP);
        let holds_keys = format!("backend_xid IS NOT NULL AND state = '{state}' AND wait_event = 'ClientRead'");
        frozen.wait_until("it holds keys", || job.sessions(&holds_keys) == 1);
        let mut successor = job.set("dgkafka.url", direct).start(&["load"]);
        job.wait_for_rows(&mut successor, ROWS);
        proxy.release();
        frozen.signal(Signal::SIGCONT);
        Self { frozen, successor, _proxy: proxy, job, _postgres: postgres }
    }

    fn assert_fenced(self) {
        assert_eq!(self.frozen.finish().exits(6).logs("fenced").summary().read, 0);
        assert_eq!(self.job.end_with(self.successor, ROWS).summary().loaded, ROWS);
    }
}

#[test]
fn a_member_frozen_in_a_copy_blocks_the_group_only_for_a_time_and_writes_nothing_on_waking() {
    let Takeover { mut frozen, successor, ref job, .. } = Takeover::at(IN_LAST_ROW, "active", "group");
    assert_eq!(job.end_with(successor, ROWS).logs("had abandoned").summary().loaded, ROWS);
    let is_back = format!("kafka_offset_summary WHERE owner LIKE '% pid {} %'", frozen.pid());
    frozen.wait_until("it has the partition again", || job.db.count(&is_back) == 1);
    assert_eq!(job.end_with(frozen, ROWS).summary().read, 0);
}

#[test]
fn a_loader_frozen_in_a_copy_is_fenced_by_its_successor() {
    Takeover::at(IN_LAST_ROW, "active", "all").assert_fenced();
}

#[test]
fn a_loader_frozen_with_the_offset_row_locked_is_fenced_by_its_successor() {
    Takeover::at("COMMIT\0", "idle in transaction", "all").assert_fenced();
}

/// With no key on the table and no time-out, only the compare-and-set stands in the way.
#[test]
fn a_batch_that_arrives_after_a_takeover_is_refused_by_the_stored_offsets() {
    let mut job = numbered::job(1);
    let (direct, proxy) = (job.db.url(), Proxy::before_database(&mut job));
    let mut first = job.running();
    proxy.lay_trap("BEGIN", Mishap::Hold);
    job.topic.send(ids(10..20));
    first.wait_until("its batch is held", || proxy.is_sprung());
    first.signal(Signal::SIGSTOP);
    let mut second = job.set("dgkafka.url", direct).start(&["load"]);
    job.wait_for_rows(&mut second, 20);
    proxy.release();
    assert_eq!(first.stop(Signal::SIGCONT).exits(6).logs("fenced").summary().loaded, 10);
    assert_eq!(job.end_with(second, 20).summary().loaded, 10);
}
