//! The config file: read as written, then validated into a [`Job`].

mod connection;
mod file;
mod job;
mod read;
mod values;

pub use connection::{Database, SslMode};
pub use job::{Commit, ErrorLimit, InputColumn, Job, KafkaInput, Mapping, Output, Sharing};
pub use values::parse_time;
