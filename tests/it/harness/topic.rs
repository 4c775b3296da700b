//! A topic for one test.

use std::cell::OnceCell;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

use super::{DEADLINE, Message, Sender, service_variable, unique_name, wait_until};

/// A Kafka cluster, as the tests' own clients reach it.
#[derive(Clone)]
pub(crate) struct Brokers {
    pub address: String,
    pub replicas: i32,
}

impl Brokers {
    pub(crate) fn shared() -> Self {
        Self { address: service_variable("KAFKA_BROKERS"), replicas: 1 }
    }

    pub(crate) fn client(&self, options: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.address).set("allow.auto.create.topics", "false");
        for (key, value) in options {
            config.set(*key, *value);
        }
        config
    }
}

fn patient() -> AdminOptions {
    AdminOptions::new().operation_timeout(Some(DEADLINE))
}

pub(crate) struct Topic {
    pub brokers: Brokers,
    pub name: String,
    pub partitions: i32,
    pub admin: AdminClient<DefaultClientContext>,
    sender: OnceCell<Sender>,
}

impl Topic {
    pub(crate) fn new(partitions: i32) -> Self {
        Self::create(&Brokers::shared(), &unique_name(), partitions, &[])
    }

    /// Returns when every partition has a leader that answers.
    pub(crate) fn create(brokers: &Brokers, name: &str, partitions: i32, configs: &[(&str, &str)]) -> Self {
        let admin = brokers.client(&[]).create().expect("an admin client is made");
        let topic = Self { brokers: brokers.clone(), name: name.into(), partitions, admin, sender: OnceCell::new() };
        topic.make(configs);
        topic
    }

    fn make(&self, configs: &[(&str, &str)]) {
        let mut new = NewTopic::new(&self.name, self.partitions, TopicReplication::Fixed(self.brokers.replicas));
        new.config = configs.to_vec();
        let mut created = Self::block_on(self.admin.create_topics([&new], &patient())).expect("Kafka is running");
        created.remove(0).expect("the topic is created");
        self.wait_for_leaders(0);
    }

    /// Of the partitions from `first` on, which are new and so empty.
    fn wait_for_leaders(&self, first: i32) {
        wait_until("the topic has leaders", || (first..self.partitions).all(|it| self.bounds(it) == Some((0, 0))));
    }

    pub(crate) fn delete(&self) {
        let mut deleted =
            Self::block_on(self.admin.delete_topics(&[&self.name], &patient())).expect("Kafka is running");
        deleted.remove(0).expect("the topic is deleted");
    }

    /// Deletes it, and makes an empty one of the same name.
    pub(crate) fn recreate(&mut self) {
        self.delete();
        self.sender.take();
        self.make(&[]);
    }

    pub(crate) fn grow_to(&mut self, partitions: i32) {
        let more = NewPartitions::new(&self.name, partitions as usize);
        let mut grown = Self::block_on(self.admin.create_partitions([&more], &patient())).expect("Kafka is running");
        grown.remove(0).expect("the partitions are added");
        let first = std::mem::replace(&mut self.partitions, partitions);
        self.sender.take();
        self.wait_for_leaders(first);
    }

    /// Does what retention does.
    pub(crate) fn delete_before(&self, partition: i32, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.name, partition, Offset::Offset(offset)).unwrap();
        Self::block_on(self.admin.delete_records(&list, &patient())).expect("Kafka is running");
        assert_eq!(self.bounds(partition).map(|(first, _)| first), Some(offset), "the messages are deleted");
    }

    /// Waits for the answer to a call of `admin`.
    pub(crate) fn block_on<T>(call: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().build().expect("a runtime is made").block_on(call)
    }

    /// The partition's first offset and the one after its last.
    pub(crate) fn bounds(&self, partition: i32) -> Option<(i64, i64)> {
        let (client, patience) = (self.admin.inner(), Duration::from_secs(5));
        let metadata = client.fetch_metadata(Some(&self.name), patience).ok()?;
        metadata.topics().first()?.partitions().iter().find(|it| it.id() == partition && it.leader() >= 0)?;
        client.fetch_watermarks(&self.name, partition, patience).ok()
    }

    /// Returns when the brokers have the messages.
    pub(crate) fn send(&self, messages: impl IntoIterator<Item = impl Into<Message>>) {
        self.sender.get_or_init(|| Sender::new(self, &[])).send(messages);
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        // A test may have stopped its own brokers.
        let options = AdminOptions::new().request_timeout(Some(Duration::from_secs(5)));
        let _ = Self::block_on(self.admin.delete_topics(&[&self.name], &options));
    }
}
