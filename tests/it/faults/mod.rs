//! What production does to a load: it recovers by itself or stops and says why, and never skips or repeats.

mod brokers;
mod contention;
mod database;
mod deadlines;
mod frozen;
mod groups;
mod limits;
mod lost_data;
mod network;
mod numbered;
mod partitions;
mod table_changes;
mod truncation;
