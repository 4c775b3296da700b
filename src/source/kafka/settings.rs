//! librdkafka's settings: defaults, then the user's, then those that exactly-once rests on.

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use crate::config::Cluster;
use crate::model::{Error, ErrorKind, Result};
use crate::source::Assignment;

/// Each with its value and what another value would do.
const FIXED: [(&str, &str, &str); 7] = [
    ("enable.auto.commit", "false", "commit offsets of rows that are not stored yet"),
    ("enable.auto.offset.store", "false", "store offsets of rows that are not stored yet"),
    ("auto.offset.reset", "error", "skip or repeat messages unnoticed; start_from says where a first run starts"),
    ("isolation.level", "read_committed", "load messages of aborted transactions"),
    ("enable.partition.eof", "true", "hide the end of a partition"),
    ("check.crcs", "true", "load damaged messages"),
    ("allow.auto.create.topics", "false", "hide a deleted topic"),
];

/// What the whole process reads ahead. A few readers take less, so that it is still cached.
const PREFETCH_MESSAGES: usize = 24_000;
const PREFETCH_KILOBYTES: usize = 16_000;

pub fn check(input: &Cluster) -> Result<()> {
    let problem = |(key, value): (&String, &String)| {
        let name = match key.strip_prefix("topic.").unwrap_or(key) {
            "auto.commit.enable" => "enable.auto.commit",
            other => other,
        };
        let own_key = match name {
            "group.id" => Some("consumer_group"),
            "bootstrap.servers" | "metadata.broker.list" => Some("brokers"),
            _ => None,
        };
        if let Some(own_key) = own_key {
            return Some(format!("Kafka option {key} is set by kafka.input.{own_key}; use that"));
        }
        let (_, _, harm) =
            FIXED.iter().find(|(fixed, wanted, _)| *fixed == name && !value.eq_ignore_ascii_case(wanted))?;
        Some(format!("Kafka option {key} is refused, as it would {harm}; remove it"))
    };
    Error::all_of(ErrorKind::Config, &input.options.iter().filter_map(problem).collect::<Vec<_>>())
}

fn with_defaults(input: &Cluster, defaults: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("client.id", "dgkafka").set("socket.keepalive.enable", "true").set("socket.nagle.disable", "true");
    config.set("reconnect.backoff.max.ms", "2000").set("enable.metrics.push", "false");
    for (key, value) in defaults {
        config.set(*key, *value);
    }
    for (key, value) in &input.options {
        config.set(key, value);
    }
    config.set("bootstrap.servers", &input.brokers).set_log_level(RDKafkaLogLevel::Debug);
    config
}

pub(super) fn consumer(input: &Cluster, group: &str, defaults: &[(&str, &str)]) -> ClientConfig {
    let mut config = with_defaults(input, defaults);
    config.set("group.id", group).set("group.protocol", "classic");
    for (key, value, _) in FIXED {
        config.set(key, value);
    }
    config
}

/// A fetch can overshoot the queue's limits by its whole size, unpacked, and each broker has one in flight.
/// But a broker looks into each partition that a fetch names, which with many costs more than sending a small one.
fn fetch_bytes(partitions: usize, readers: usize, count_brokers: impl FnOnce() -> Option<usize>) -> usize {
    const PARTITIONS_PER_MIB: usize = 32;
    const MIB_OF_ALL_READERS: usize = 8;
    let wanted = (partitions / PARTITIONS_PER_MIB).min(MIB_OF_ALL_READERS / readers.max(2));
    let shared = (wanted > 1).then(count_brokers).flatten().and_then(|brokers| wanted.checked_div(brokers));
    shared.unwrap_or(1).max(1) << 20
}

pub(super) fn reader(
    input: &Cluster,
    group: &str,
    share: &[Assignment],
    readers: usize,
    count_brokers: impl FnOnce() -> Option<usize>,
) -> ClientConfig {
    let has_end = share.iter().all(|assignment| assignment.until.is_some());
    let defaults = [
        ("queued.min.messages", &*(PREFETCH_MESSAGES / readers).clamp(1, PREFETCH_MESSAGES / 8).to_string()),
        ("queued.max.messages.kbytes", &(PREFETCH_KILOBYTES / readers).max(1).to_string()),
        ("fetch.max.bytes", &fetch_bytes(share.len(), readers, count_brokers).to_string()),
        // Too large a message must arrive to be rejected, or it would block its partition.
        ("receive.message.max.bytes", "1000000000"),
        // The default of a second would cap a partition's rate at one queue a second.
        ("fetch.queue.backoff.ms", "2"),
        // A fetch that waits on idle partitions holds up the others of its broker, and the news
        // that one has reached its end.
        ("fetch.wait.max.ms", if has_end { "5" } else { "250" }),
    ];
    let mut config = consumer(input, group, &defaults);
    // Only this log tells that the client has begun to read a recreated topic.
    let debug = config.get("debug").map_or("metadata".into(), |wanted| format!("{wanted},metadata"));
    config.set("debug", debug);
    config
}

pub(super) fn member(input: &Cluster, group: &str) -> ClientConfig {
    // The group shares out added partitions once its leader has seen them.
    let defaults = [
        ("session.timeout.ms", "10000"),
        ("heartbeat.interval.ms", "1000"),
        ("topic.metadata.refresh.interval.ms", "3000"),
    ];
    let mut config = consumer(input, group, &defaults);
    // A copy starts over from the stored positions at any change, so each round gives a whole share.
    config.set("partition.assignment.strategy", "roundrobin");
    config
}

pub(super) fn producer(input: &Cluster) -> ClientConfig {
    let defaults = [
        ("enable.idempotence", "true"),
        // Java's clients put a key in the same partition.
        ("partitioner", "murmur2_random"),
        // The topic's own limit decides.
        ("message.max.bytes", "67108864"),
        ("batch.size", "500000"),
        ("queue.buffering.max.kbytes", "66000"),
        ("queue.buffering.max.messages", "30000"),
        ("transaction.timeout.ms", "300000"),
        ("topic.metadata.propagation.max.ms", "3000"),
        ("message.timeout.ms", "30000"),
    ];
    with_defaults(input, &defaults)
}

/// The library's own text for a bad setting ends with the value, which may be a secret.
pub(super) fn refusal(error: KafkaError) -> Error {
    match error {
        KafkaError::ClientConfig(_, why, key, _) => Error::config(format!("Kafka option {key}: {why}")),
        other => Error::config(format!("the Kafka options do not work: {other}")),
    }
}
