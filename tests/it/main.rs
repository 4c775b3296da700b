//! Drives the real programs on real services. `scripts/test` starts the services and runs this.

mod bridge;
mod clickhouse;
mod commands;
mod delivery;
mod faults;
mod harness;
mod observe;
mod oracle;
mod secure;
mod shaping;
mod tables;
mod values;
