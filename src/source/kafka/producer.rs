//! Sends messages to a topic and accounts for each.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};

use super::settings;
use crate::config::KafkaInput;
use crate::model::Result;

#[derive(Clone, Default)]
pub struct Deliveries {
    pub delivered: u64,
    /// The lowest label among the messages that Kafka did not take, and why it did not.
    pub first_failure: Option<(usize, String)>,
}

#[derive(Default)]
struct Receipts(Mutex<Deliveries>);

impl Receipts {
    fn lock(&self) -> MutexGuard<'_, Deliveries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fail(&self, label: usize, error: &KafkaError) {
        let failure = &mut self.lock().first_failure;
        if failure.as_ref().is_none_or(|(first, _)| label < *first) {
            *failure = Some((label, error.to_string()));
        }
    }
}

impl ClientContext for Receipts {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        tracing::debug!("librdkafka {facility}: {line}");
    }

    fn error(&self, _: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {reason}");
    }
}

impl ProducerContext for Receipts {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, label: usize) {
        match result {
            Ok(_) => self.lock().delivered += 1,
            Err((error, _)) => self.fail(label, error),
        }
    }
}

pub struct Producer {
    client: BaseProducer<Receipts>,
    topic: String,
}

impl Producer {
    pub fn new(input: &KafkaInput, topic: &str) -> Result<Self> {
        let client = settings::producer(input).create_with_context(Receipts::default());
        Ok(Self { client: client.map_err(settings::refusal)?, topic: topic.to_owned() })
    }

    /// Queues a message, waiting for room. False once any message has failed.
    pub fn send(&self, partition: i32, value: &[u8], label: usize) -> bool {
        let mut record = BaseRecord::<(), _, _>::with_opaque_to(&self.topic, label).partition(partition).payload(value);
        while let Err((error, returned)) = self.client.send(record) {
            if error.rdkafka_error_code() != Some(Code::QueueFull) {
                self.client.context().fail(label, &error);
                break;
            }
            self.client.poll(Duration::from_millis(2));
            record = returned;
        }
        if label.is_multiple_of(256) {
            self.client.poll(Duration::ZERO);
        }
        self.client.context().lock().first_failure.is_none()
    }

    /// Waits until every message is delivered or has timed out.
    pub fn finish(self) -> Deliveries {
        while self.client.in_flight_count() > 0 {
            self.client.poll(Duration::from_millis(2));
        }
        self.client.context().lock().clone()
    }
}
