//! The config file: read as written, then validated into a [`Job`].

mod bridge;
mod connection;
mod file;
mod format;
mod job;
mod read;
mod shaping;
mod values;

pub use bridge::Bridge;
pub use connection::{Database, SslMode};
pub use format::{Encoding, InputColumn, MessageFormat};
pub use job::{Cluster, Commit, ErrorLimit, Job, KafkaInput, Mapping, Output, Sharing};
pub use read::read_toml;
pub use shaping::{Action, Dedup, Rule, Shaping};
pub use values::{expand, parse_time};
