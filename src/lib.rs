//! dgkafka loads messages into typed columns, exactly once.
//!
//! Imports run one way: `cli -> command -> pipeline -> source, format, mapping, sink -> model`.
//! This library serves the project's own programs and is not a stable interface.

pub mod bridge;
pub mod cli;
pub mod command;
pub mod config;
pub mod format;
pub mod mapping;
pub mod model;
pub mod observe;
pub mod pipeline;
pub mod sink;
pub mod source;
#[path = "../xdrive/mod.rs"]
pub mod xdrive;
