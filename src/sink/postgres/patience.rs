//! How long to wait for the server, and what to do about a loader that has stopped waiting.
//!
//! A lost reply looks just like slow work. So the wait starts short, doubles whenever it runs out,
//! and follows how long writes really take.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio_postgres::types::Type as Pg;

use super::connection::Connection;
use crate::model::Result;

const SHORTEST_SECONDS: u64 = 15;
const LONGEST_SECONDS: u64 = 3600;

/// For the whole process, because it must outlast the connections that it gives up on.
static SECONDS: AtomicU64 = AtomicU64::new(SHORTEST_SECONDS);

pub(super) fn current() -> Duration {
    Duration::from_secs(SECONDS.load(Ordering::Relaxed))
}

pub(super) fn note_time_out(waited: Duration) {
    SECONDS.fetch_max((2 * waited.as_secs()).min(LONGEST_SECONDS), Ordering::Relaxed);
}

pub(super) fn note_write(took: Duration) {
    let seconds = (3 * took.as_secs()).max(current().as_secs() * 3 / 4);
    SECONDS.store(seconds.clamp(SHORTEST_SECONDS, LONGEST_SECONDS), Ordering::Relaxed);
}

/// Opens a transaction that says whose it is and how long its client will wait for a statement.
pub(super) fn begin(job_id: &str, version: i32) -> String {
    let seconds = current().as_secs();
    let idle_limit = if version >= 90600 { "; SET LOCAL idle_in_transaction_session_timeout = '15s'" } else { "" };
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL application_name = 'dgkafka {job_id} {seconds}'; SET LOCAL lock_timeout = '10s'{idle_limit}"
    )
}

/// Ends the job's transactions that are past their client's wait, with the locks that they hold.
///
/// No time-out of the server's own ends a COPY whose client froze or vanished in the middle.
pub(super) fn end_abandoned(connection: &Connection, job_id: &str) -> Result<()> {
    let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE usename = session_user AND xact_start IS NOT NULL
            AND state_change < now() - substring(application_name FROM '^dgkafka ' || $1 || ' ([0-9]{1,4})$')::int * interval '1 second'";
    match connection.query(sql, &[(&job_id, Pg::TEXT)]) {
        Ok(ended) if !ended.is_empty() => {
            tracing::warn!("ended {} transaction(s) that a loader of this job had abandoned", ended.len())
        }
        Err(error) if error.is_transient() => return Err(error),
        // Some services withhold the right. The server's time-outs remain.
        Err(error) => tracing::debug!("cannot end abandoned transactions: {error}"),
        Ok(_) => {}
    }
    Ok(())
}
