//! What only the ClickHouse target has. `contract` holds what it shares with PostgreSQL.

mod columns;
mod doubts;
mod examples;
mod limits;
mod refusals;
mod secure;
mod server;
mod shapes;
mod steps;
mod stored_format;
mod types;
mod values;

use crate::harness::{Feed, Job, Mishap, Proxy, Target};

const WINDOW: &str = "SETTINGS non_replicated_deduplication_window = 1000";
/// Only the request that inserts a batch's rows has these words.
const ROWS_INSERT: &str = "query_id=";

/// On one partition, set up to fill `events (columns)` by name.
#[track_caller]
fn job_with(columns: &str) -> Job {
    let job = Target::ClickHouse.job(1);
    job.create_table(columns);
    job
}

/// On one partition, after these statements and before `setup`. In them, WINDOW stands for that setting.
#[track_caller]
fn job_after(statements: &[&str]) -> Job {
    let job = Target::ClickHouse.job(1);
    statements.iter().for_each(|sql| job.db.execute(&sql.replace("WINDOW", WINDOW)));
    job
}

impl<F: Feed> Job<F> {
    /// Kills a load at its first insert of rows: before it for `Hold`, after it for `SwallowReply`.
    #[track_caller]
    pub(crate) fn leave_unsettled(&mut self, mishap: Mishap) {
        self.leave_unsettled_at(ROWS_INSERT, mishap);
    }

    #[track_caller]
    fn leave_unsettled_at(&mut self, words: &'static str, mishap: Mishap) {
        let (direct, proxy) = (self.db.url(), Proxy::before_database(self));
        proxy.lay_trap(words, mishap);
        let is_struck = || if mishap == Mishap::Hold { proxy.is_sprung() } else { proxy.has_swallowed_a_reply() };
        self.start(&["load"]).wait_until("the insert is struck", is_struck);
        self.set("dgkafka.url", direct);
    }

    /// The table has ids from 0 up to `count`, once each.
    #[track_caller]
    fn assert_ids_in(&self, table: &str, count: u64) {
        let audit = format!("SELECT count(), uniqExact(id), max(id) + 1 FROM {table}");
        assert_eq!(self.db.row(&audit), format!("{count}|{count}|{count}"), "{table}");
    }
}
