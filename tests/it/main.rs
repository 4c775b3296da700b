//! Drives the real programs on real services. `scripts/test` starts the services and runs this.

mod bridge;
mod clickhouse;
mod commands;
mod contract;
mod delivery;
mod faults;
mod harness;
mod kinesis;
mod observe;
mod oracle;
mod secure;
mod shaping;
mod sources;
mod tables;
mod values;
