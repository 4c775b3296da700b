//! One file a command. Each gives a result for `cli` to show.

pub mod check;
pub mod init;
pub mod lag_limit;
pub mod load;
pub mod preview;
pub mod produce;
pub mod replay;
pub mod setup;
pub mod shards;
pub mod stats;
