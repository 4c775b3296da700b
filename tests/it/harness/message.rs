//! Raw messages, and a producer that sends them.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::message::{DeliveryResult, Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, ProducerContext};

use super::{DEADLINE, Topic, unique_name};

/// The default is a tombstone. Messages with no partition go to the partitions in turn.
#[derive(Clone, Default)]
pub(crate) struct Message {
    pub value: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
    pub headers: Vec<(&'static str, Option<Vec<u8>>)>,
    pub epoch_millis: Option<i64>,
    pub partition: Option<i32>,
}

impl<T: AsRef<[u8]>> From<T> for Message {
    fn from(value: T) -> Self {
        Self { value: Some(value.as_ref().to_vec()), ..Self::default() }
    }
}

/// `{"id":N}` for each N.
pub(crate) fn ids(range: Range<u64>) -> impl Iterator<Item = String> {
    range.map(|id| format!(r#"{{"id":{id}}}"#))
}

#[derive(Default)]
struct Failures(Mutex<Vec<String>>);

impl ClientContext for Failures {}

impl ProducerContext for Failures {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        if let Err((error, _)) = result {
            self.0.lock().unwrap().push(error.to_string());
        }
    }
}

pub(crate) struct Sender {
    producer: BaseProducer<Failures>,
    topic: String,
    partitions: i32,
}

impl Sender {
    /// `options` are librdkafka's, such as `compression.type`.
    pub(crate) fn new(topic: &Topic, options: &[(&str, &str)]) -> Self {
        let usual = [("enable.idempotence", "true"), ("queue.buffering.max.messages", "0")];
        let config = topic.brokers.client(&[&usual, options].concat());
        let producer = config.create_with_context(Failures::default()).expect("a producer is made");
        Self { producer, topic: topic.name.clone(), partitions: topic.partitions }
    }

    /// A sender whose transaction is open until `commit` or `abort`.
    pub(crate) fn begin(topic: &Topic) -> Self {
        let sender = Self::new(topic, &[("transactional.id", &unique_name())]);
        sender.producer.init_transactions(DEADLINE).expect("the brokers take transactions");
        sender.producer.begin_transaction().expect("a transaction begins");
        sender
    }

    pub(crate) fn commit(self) {
        self.producer.commit_transaction(DEADLINE).expect("the transaction commits");
    }

    pub(crate) fn abort(self) {
        self.producer.abort_transaction(DEADLINE).expect("the transaction aborts");
    }

    /// Returns when the brokers have the messages.
    pub(crate) fn send(&self, messages: impl IntoIterator<Item = impl Into<Message>>) {
        for (message, turn) in messages.into_iter().zip((0..self.partitions).cycle()) {
            let message: Message = message.into();
            let mut record = BaseRecord::<[u8], [u8]>::to(&self.topic).partition(message.partition.unwrap_or(turn));
            (record.payload, record.key) = (message.value.as_deref(), message.key.as_deref());
            record.timestamp = message.epoch_millis;
            let headers = message.headers.iter().map(|(key, value)| Header { key, value: value.as_ref() });
            record.headers = Some(headers.fold(OwnedHeaders::new(), OwnedHeaders::insert));
            self.producer.send(record).map_err(|(error, _)| error).expect("the message is queued");
        }
        let is_flushed = super::wait::happens(|| {
            self.producer.poll(Duration::ZERO);
            self.producer.flush(Duration::from_millis(5)).is_ok()
        });
        assert!(is_flushed, "the brokers did not take the messages");
        assert_eq!(self.producer.context().0.lock().unwrap().first(), None, "a message was not delivered");
    }
}
