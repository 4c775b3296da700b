//! What a job reads: a Kafka topic or a Kinesis stream.

use super::Topic;

pub(crate) trait Feed {
    /// The config's, as in `[kafka.input]`.
    const SECTION: &str;
    /// The key that names it.
    const NOUN: &str;

    fn with_partitions(count: i32) -> Self;
    /// The keys of the input section that lead to it.
    fn settings(&self) -> Vec<(&'static str, String)>;
    /// Spreads the messages over the partitions, and returns when they are stored.
    fn feed(&self, messages: impl IntoIterator<Item = impl AsRef<[u8]>>);
    /// Deletes it, and makes an empty one of the same name.
    fn make_anew(&mut self);
}

impl Feed for Topic {
    const SECTION: &str = "kafka";
    const NOUN: &str = "topic";

    fn with_partitions(count: i32) -> Self {
        Self::new(count)
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![("brokers", self.brokers.address.clone()), ("topic", self.name.clone())]
    }

    fn feed(&self, messages: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.send(messages);
    }

    fn make_anew(&mut self) {
        self.recreate();
    }
}
