//! xdrive: topics as tables, for postgres_fdw.
//!
//! It speaks PostgreSQL's protocol and just the statements that postgres_fdw sends. It is no SQL
//! engine: what it cannot answer exactly, it refuses.

mod cli;
mod config;
mod control;
mod execute;
mod fault;
mod home;
mod limits;
mod login;
mod offsets;
mod producers;
mod registry;
mod rows;
mod scan;
mod server;
mod session;
mod spool;
mod statement;
mod wire;
mod writes;

pub use cli::{xdrctl_main, xdrive_main};
