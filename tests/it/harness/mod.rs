//! What every test stands on: a job with a database and a topic of its own, removed when it is dropped.

mod aws_proxy;
mod clickhouse;
mod database;
mod feed;
mod job;
mod message;
mod process;
mod proxy;
mod route;
mod service;
mod stream;
mod summary;
mod target;
mod topic;
mod wait;

pub(crate) use aws_proxy::{AwsProxy, Call, Reply};
pub(crate) use clickhouse::ClickHouse;
pub(crate) use database::{Database, Server};
pub(crate) use feed::Feed;
pub(crate) use job::Job;
pub(crate) use message::{Message, Sender, ids};
pub(crate) use process::{Finished, Running, dgkafka};
pub(crate) use proxy::{Mishap, Network, Proxy};
pub(crate) use route::Route;
pub(crate) use service::Service;
pub(crate) use stream::{Stream, shard_id};
pub(crate) use summary::Summary;
pub(crate) use target::Target;
pub(crate) use topic::{Brokers, Topic};
pub(crate) use wait::{DEADLINE, wait_until};

/// A name that no other test or run has, legal for a database, a role and a topic.
pub(crate) fn unique_name() -> String {
    format!("test_{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

pub(crate) fn service_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run the tests with scripts/test"))
}
