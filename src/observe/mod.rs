//! What operators see of a job: a run's counts, its metrics and page, and statistics from the database.

mod door;
mod lookout;
mod metrics;
mod monitor;
mod phase;
mod server;
mod stats;
mod stats_cache;
mod status;
mod vitals;

pub use door::parse_address;
pub use monitor::listen;
pub use stats::{Chart, ColumnStats, Columns, Expectation, History, Rejects, Stats, totals_and_violations};
pub use status::{Snapshot, Status};
pub use vitals::TimeSpan;
