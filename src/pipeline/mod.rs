//! Moves messages from a source into a sink, exactly once.
//!
//! Readers feed lanes. In a lane, a batcher turns messages into rows while a committer stores the
//! batch before. Every commit moves the stored positions in the same transaction, and only from
//! where this loader believes them to be. So memory holds nothing that matters, and one recovery
//! serves every fault: drop it all, ask the sink where things stand, and read on from there.

mod batch;
mod batcher;
mod committer;
mod decode;
mod error_limit;
mod isolation;
mod lanes;
mod ownership;
mod prepare;
mod reconcile;
mod recovery;
mod remains;
mod session;
mod watch;

pub use prepare::{Prepared, prepare, vet};
pub use reconcile::{Moves, reconcile};
pub use recovery::{LoadOptions, load};
