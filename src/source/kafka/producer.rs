//! Sends messages to a topic and accounts for each.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer as _, ProducerContext};

use rdkafka::{ClientConfig, ClientContext};

use super::cluster::call_failed;
use super::settings;
use crate::config::Cluster;
use crate::model::{Error, ErrorKind, Result};
use crate::source::{Deliveries, Sender};

const TRANSACTION_WAIT: Duration = Duration::from_secs(30);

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
}

impl Producer {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        Self::with(&settings::producer(cluster))
    }

    /// Taking `id` fences an earlier producer of that id, and aborts what it left open.
    pub fn transactional(cluster: &Cluster, id: &str) -> Result<Self> {
        let producer = Self::with(settings::producer(cluster).set("transactional.id", id))?;
        producer.client.init_transactions(TRANSACTION_WAIT).map_err(call_failed("start using transactions"))?;
        Ok(producer)
    }

    fn with(config: &ClientConfig) -> Result<Self> {
        Ok(Self { client: config.create_with_context(Receipts::default()).map_err(settings::refusal)? })
    }

    /// Queues a message, waiting for room. False once any message has failed.
    pub fn send(&self, topic: &str, partition: Option<i32>, value: Option<&[u8]>, label: usize) -> bool {
        let mut record =
            BaseRecord::<(), _, _> { partition, payload: value, ..BaseRecord::with_opaque_to(topic, label) };
        while let Err((error, returned)) = self.client.send(record) {
            if error.rdkafka_error_code() != Some(Code::QueueFull) {
                self.client.context().fail(label, &error);
                break;
            }
            self.client.poll(Duration::from_millis(1));
            record = returned;
        }
        if label.is_multiple_of(256) {
            self.client.poll(Duration::ZERO);
        }
        self.client.context().lock().first_failure.is_none()
    }

    /// Waits until every message is delivered or has timed out, and accounts for them.
    pub fn settle(&self) -> Deliveries {
        while self.client.in_flight_count() > 0 {
            self.client.poll(Duration::from_millis(1));
        }
        std::mem::take(&mut self.client.context().lock())
    }

    /// Commits all that `send_all` sends, or none of it. After an error the producer is spent.
    pub fn transaction(&self, send_all: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.client.begin_transaction().map_err(call_failed("begin a transaction"))?;
        let sent = send_all(self);
        let refusal = self.settle().first_failure.map(|(row, why)| {
            Error::new(ErrorKind::Source, format!("Kafka did not take row {row}, so it has none: {why}"))
        });
        if let Some(error) = sent.err().or(refusal) {
            // Failing that, the broker aborts it when it times out.
            let _ = self.client.abort_transaction(Duration::from_secs(5));
            return Err(error);
        }
        self.client.commit_transaction(TRANSACTION_WAIT).map_err(|error| {
            let is_aborted = matches!(&error, KafkaError::Transaction(error) if error.txn_requires_abort());
            if is_aborted {
                let _ = self.client.abort_transaction(Duration::from_secs(5));
            }
            let outcome = if is_aborted { "none of the rows" } else { "either all of the rows or none" };
            Error::new(ErrorKind::Source, format!("Kafka did not confirm the commit, and has {outcome}: {error}"))
        })
    }
}

/// Gives a topic's partitions a message each in turn.
pub(super) struct Dealer {
    producer: Producer,
    topic: String,
    partitions: usize,
    turn: usize,
}

impl Dealer {
    pub(super) fn new(cluster: &Cluster, topic: &str, partitions: usize) -> Result<Self> {
        // So that many short runs do not all fill the first partition.
        let turn = std::process::id() as usize;
        let producer = Producer::new(cluster)?;
        // The client asks for its producer id twice a second, or on an answer from a broker that an earlier one named.
        let _ = (0..2).try_for_each(|_| {
            producer.client.client().fetch_metadata(Some(topic), Duration::from_millis(500)).map(drop)
        });
        Ok(Self { producer, topic: topic.into(), partitions: partitions.max(1), turn })
    }
}

impl Sender for Dealer {
    fn send(&mut self, value: &[u8], label: usize) -> bool {
        self.turn += 1;
        self.producer.send(&self.topic, Some((self.turn % self.partitions) as i32), Some(value), label)
    }

    fn settle(self: Box<Self>) -> Deliveries {
        self.producer.settle()
    }
}
