//! What to do about a loader that has stopped waiting for its transaction.

use tokio_postgres::types::Type as Pg;

use super::connection::Connection;
use crate::model::Result;
use crate::sink::patience;

/// Opens a transaction that says whose it is and how long its client will wait for a statement.
pub(super) fn begin(job_id: &str, version: i32) -> String {
    let seconds = patience::current().as_secs();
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
