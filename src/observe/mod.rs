//! What a running load shows of itself.

mod status;

pub use status::{Snapshot, Status};
