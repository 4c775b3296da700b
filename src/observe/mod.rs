//! What a running load shows of itself.

mod status;
#[allow(dead_code)]
mod vitals;

pub use status::{Snapshot, Status};
pub use vitals::TimeSpan;
