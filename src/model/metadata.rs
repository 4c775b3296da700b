//! The names under which expressions read the rest of a message.

use super::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metadata {
    Topic,
    Partition,
    Offset,
    Shard,
    Sequence,
    Subsequence,
    Key,
    /// `_key::bytea`, which takes any bytes as they are.
    KeyBytes,
    Timestamp,
    Headers,
}

static OF_KAFKA: [(&str, Metadata, Type); 6] = [
    ("_topic", Metadata::Topic, Type::Text),
    ("_partition", Metadata::Partition, Type::Int4),
    ("_offset", Metadata::Offset, Type::Int8),
    ("_key", Metadata::Key, Type::Text),
    ("_timestamp", Metadata::Timestamp, Type::Timestamptz(None)),
    ("_headers", Metadata::Headers, Type::Jsonb),
];

/// A sequence number is text, since it has more digits than the loader's numbers.
static OF_KINESIS: [(&str, Metadata, Type); 6] = [
    ("_stream", Metadata::Topic, Type::Text),
    ("_shard", Metadata::Shard, Type::Text),
    ("_sequence", Metadata::Sequence, Type::Text),
    ("_subsequence", Metadata::Subsequence, Type::Int4),
    ("_key", Metadata::Key, Type::Text),
    ("_timestamp", Metadata::Timestamp, Type::Timestamptz(None)),
];

impl Metadata {
    pub fn all(is_from_shards: bool) -> &'static [(&'static str, Self, Type)] {
        if is_from_shards { &OF_KINESIS } else { &OF_KAFKA }
    }

    pub fn is_named(name: &str, is_from_shards: bool) -> bool {
        Self::all(is_from_shards).iter().any(|(known, ..)| *known == name)
    }
}
