//! The config file: read as written, then validated into a [`Job`].

mod bridge;
mod clickhouse;
mod connection;
mod file;
mod format;
mod input;
mod job;
mod kinesis;
mod read;
mod shaping;
mod values;

pub use bridge::Bridge;
pub use connection::{Database, Engine, SslMode, is_loopback};
pub use format::{Encoding, InputColumn, MessageFormat};
pub use input::{Cluster, JobInput, MessageOrigin, Sharing, Words};
pub use job::{Commit, ErrorLimit, Job, Mapping, Output};
pub use kinesis::Streams;
pub use read::read_toml;
pub use shaping::{Action, Dedup, Rule, Shaping};
pub use values::{expand, parse_time};
