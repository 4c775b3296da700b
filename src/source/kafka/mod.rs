//! Apache Kafka, through librdkafka.

mod client;
mod cluster;
mod group;
mod producer;
mod raw;
mod reader;
mod settings;
mod stall;

pub use cluster::Kafka;
pub use producer::Producer;
pub use settings::check as check_settings;
