//! Amazon Kinesis Data Streams, through the official SDK.
//!
//! A position is a record's sequence number and the count of its messages that are loaded, so
//! reading resumes *at* that record. Whether it comes back also tells if anything was trimmed.

mod client;
mod clock;
mod failure;
mod feeder;
mod fetcher;
mod pace;
mod producer;
mod reader;
mod records;
mod sightings;
mod streams;
mod unpack;

pub use streams::Kinesis;
