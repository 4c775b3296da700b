//! What the fuzz targets run, over the product's own source files.

// The product's modules hold more than the targets call.
#![allow(dead_code, unused_imports)]

#[path = "../../src/config/mod.rs"]
mod config;
#[path = "../../src/sink/clickhouse/encode.rs"]
mod encode;
#[path = "../../xdrive/fault.rs"]
mod fault;
#[path = "../../src/format/mod.rs"]
mod format;
#[path = "../../src/sink/clickhouse/kind.rs"]
mod kind;
#[path = "../../xdrive/limits.rs"]
mod limits;
#[path = "../../src/mapping/mod.rs"]
mod mapping;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/sink/clickhouse/sql.rs"]
mod sql;
#[path = "../../xdrive/statement.rs"]
mod statement;
#[path = "../../src/source/kinesis/unpack.rs"]
mod unpack;

mod columns;
pub mod expressions;
mod json;
pub mod messages;
mod rows;
pub mod statements;

/// Divides an input into parts. JSON cannot hold it.
const SEPARATOR: u8 = 0x1e;
