//! Moves messages from a source into a sink, exactly once.
//!
//! Readers feed lanes. In a lane, a batcher turns messages into rows while a committer stores the
//! batch before. Every commit moves the stored positions together with its rows, and only from
//! where this loader believes them to be. So memory holds nothing that matters, and one recovery
//! serves every fault: drop it all, ask the sink where things stand, and read on from there.

mod batch;
mod batcher;
mod committer;
mod decode;
mod dedup;
mod error_limit;
mod isolation;
mod lanes;
mod lineage;
mod ownership;
mod prepare;
mod preview;
mod reconcile;
mod recovery;
mod remains;
mod replay;
mod row_maker;
mod session;
mod settle;
mod steps;
mod watch;

pub use prepare::{Prepared, Purpose, output_mappings, prepare};
pub use preview::{Previewed, preview};
pub use reconcile::{Moves, reconcile};
pub use recovery::{LoadOptions, load};
pub use replay::replay;
