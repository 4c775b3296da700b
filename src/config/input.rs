//! Where a job's messages come from.

use std::collections::BTreeMap;

use super::job::Problems;
use super::{MessageFormat, Streams, file, values};
use crate::model::Start;

#[derive(Clone)]
pub struct JobInput {
    pub origin: MessageOrigin,
    pub consumer_group: Option<String>,
    pub start_from: Option<Start>,
    pub sharing: Sharing,
    pub expected_partitions: Option<usize>,
    pub format: MessageFormat,
}

#[derive(Clone)]
pub enum MessageOrigin {
    Kafka(Cluster),
    Kinesis(Streams),
}

/// Has no `Debug`, because the options may hold secrets.
#[derive(Clone)]
pub struct Cluster {
    /// Empty until it is filled in from the xdrive mount.
    pub brokers: String,
    pub options: BTreeMap<String, String>,
    pub topics: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// This process reads every partition.
    All,
    /// The consumer group shares them out among copies.
    Group,
}

/// What a source and its parts are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words {
    pub product: &'static str,
    /// The config's, as in `[kafka.input]`.
    pub section: &'static str,
    pub servers: &'static str,
    pub topic: &'static str,
    pub partition: &'static str,
}

impl Words {
    pub const KAFKA: Self =
        Self { product: "Kafka", section: "kafka", servers: "brokers", topic: "topic", partition: "partition" };
    pub const KINESIS: Self =
        Self { product: "Kinesis", section: "kinesis", servers: "kinesis", topic: "stream", partition: "shard" };
}

impl MessageOrigin {
    pub fn topics(&self) -> &[String] {
        match self {
            Self::Kafka(cluster) => &cluster.topics,
            Self::Kinesis(streams) => &streams.names,
        }
    }

    pub fn keep_only(&mut self, topic: &str) {
        let (Self::Kafka(Cluster { topics, .. }) | Self::Kinesis(Streams { names: topics, .. })) = self;
        topics.retain(|name| name == topic);
    }

    pub fn words(&self) -> Words {
        match self {
            Self::Kafka(_) => Words::KAFKA,
            Self::Kinesis(_) => Words::KINESIS,
        }
    }
}

impl JobInput {
    pub fn topics(&self) -> &[String] {
        self.origin.topics()
    }

    pub fn section(&self) -> &'static str {
        self.origin.words().section
    }

    pub(super) fn new(written: &file::Input, words: Words, problems: &mut Problems) -> Option<Self> {
        let is_kinesis = words == Words::KINESIS;
        for key in written.keys_of_another_source(is_kinesis) {
            problems.refuse(&format!("input.{key}"), &format!("does not apply to {}; remove it", words.product));
        }
        let origin = match is_kinesis {
            true => problems.check("input.", Streams::new(written)).map(MessageOrigin::Kinesis),
            false => cluster(written, problems).map(MessageOrigin::Kafka),
        };
        let start_from = problems.optional("input.start_from", written.start_from.as_ref(), values::start);
        let sharing = problems.optional("input.assignment", written.assignment.as_deref(), values::sharing);
        if is_kinesis && sharing == Some(Sharing::Group) {
            problems.refuse(
                "input.assignment",
                "cannot be \"group\", since Kinesis has no consumer groups to share out the shards; remove it and run one copy",
            );
        }
        if is_kinesis && start_from == Some(Start::Group) {
            problems.refuse(
                "input.start_from",
                "cannot be \"group\", since Kinesis keeps no positions; give earliest, latest or a time",
            );
        }
        let format = problems.check("input", MessageFormat::new(written, words));
        Some(Self {
            origin: origin?,
            consumer_group: written.consumer_group.clone().filter(|group| !group.is_empty()),
            start_from,
            sharing: sharing.unwrap_or(Sharing::All),
            expected_partitions: written.partition_num,
            format: format?,
        })
    }
}

fn cluster(written: &file::Input, problems: &mut Problems) -> Option<Cluster> {
    let brokers = problems.optional("input.brokers", written.brokers.as_ref(), values::list);
    let topics = written.topic.as_ref().ok_or_else(|| "is missing; this section needs `topic`".to_owned());
    let topics = problems.check("input.topic", topics.and_then(values::list).and_then(topic_names));
    let options = problems.check("input.options:", values::flattened(&written.options));
    Some(Cluster { brokers: brokers.unwrap_or_default().join(","), options: options?, topics: topics? })
}

fn topic_names(names: Vec<String>) -> Result<Vec<String>, String> {
    match names.iter().find(|name| !values::is_topic_name(name)) {
        Some(name) => Err(format!("{name:?} is no topic name: Kafka allows letters, digits and . _ -")),
        None => Ok(names),
    }
}
