//! Membership of a consumer group, used only to learn which partitions are this copy's.
//!
//! The member itself fetches nothing. Readers do, from the database's positions, and the database
//! fences a copy that acts on an outdated share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, bounded};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::cluster::{call_failed, partition_list};
use super::settings;
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::source::{Membership, Share};

const WAIT: Duration = Duration::from_secs(2);

struct Listener(Mutex<Result<Share>>);

impl Listener {
    fn share(&self) -> MutexGuard<'_, Result<Share>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Listener {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        tracing::debug!("librdkafka {facility}: {line}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {reason}");
        match error.rdkafka_error_code() {
            Some(Code::InconsistentGroupProtocol) => *self.share() = Err(shared_group("another kind of consumer")),
            Some(Code::GroupAuthorizationFailed | Code::InvalidSessionTimeout | Code::Fatal) => {
                *self.share() = Err(Error::new(ErrorKind::Source, format!("cannot join the consumer group: {reason}")));
            }
            _ => {}
        }
    }
}

impl ConsumerContext for Listener {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, event: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let is_assigned = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let partitions = list
            .elements()
            .into_iter()
            .map(|it| Partition { topic: it.topic().to_owned(), id: it.partition().to_string() });
        if let Ok(share) = &mut *self.share() {
            *share = Share { round: share.round + 1, partitions: is_assigned.then(|| partitions.collect()) };
        }
        let answered = if is_assigned { consumer.assign(&TopicPartitionList::new()) } else { consumer.unassign() };
        if let Err(error) = answered {
            tracing::debug!("cannot answer a rebalance: {error}");
        }
    }
}

fn shared_group(with: &str) -> Error {
    Error::config(format!(
        "the consumer group is in use by {with}, so each would get only some of the partitions; give this job a consumer_group of its own"
    ))
}

pub(super) struct Member {
    consumer: Option<Arc<BaseConsumer<Listener>>>,
    group: String,
    job_id: String,
    is_leaving: Arc<AtomicBool>,
    /// Closes when the group has been left.
    left: Receiver<()>,
}

impl Member {
    /// Members carry `job_id` in their client id, by which copies of one job know each other.
    pub(super) fn join(mut config: ClientConfig, topics: &[String], group: &str, job_id: &str) -> Result<Self> {
        let client_id = format!("{}-{job_id}", config.get("client.id").unwrap_or_default());
        let consumer =
            config.set("client.id", client_id).create_with_context(Listener(Mutex::new(Ok(Share::default()))));
        let consumer: Arc<BaseConsumer<Listener>> = Arc::new(consumer.map_err(settings::refusal)?);
        let (leaving, left) = bounded::<()>(0);
        let member = Self {
            consumer: Some(consumer.clone()),
            group: group.into(),
            job_id: job_id.into(),
            is_leaving: Arc::default(),
            left,
        };
        member.check_company()?;
        consumer
            .subscribe(&topics.iter().map(String::as_str).collect::<Vec<_>>())
            .map_err(call_failed("join the consumer group"))?;
        let is_leaving = member.is_leaving.clone();
        thread::spawn(move || {
            while !is_leaving.load(Ordering::Relaxed) {
                consumer.poll(Duration::from_millis(100));
            }
            drop((consumer, leaving));
        });
        Ok(member)
    }
}

impl Membership for Member {
    fn share(&self) -> Result<Share> {
        self.consumer.as_ref().map_or(Ok(Share::default()), |consumer| consumer.context().share().clone())
    }

    fn check_company(&self) -> Result<()> {
        // The list needs every broker. While one is down, the offset table's own check must do.
        let Some(Ok(groups)) =
            self.consumer.as_ref().map(|consumer| consumer.fetch_group_list(Some(&self.group), WAIT))
        else {
            return Ok(());
        };
        let mut members = groups.groups().iter().flat_map(|group| group.members());
        match members.find(|member| !member.client_id().ends_with(&self.job_id)) {
            Some(other) => Err(shared_group(&format!(
                "another job or consumer ({} at {})",
                other.client_id(),
                other.client_host()
            ))),
            None => Ok(()),
        }
    }

    fn publish(&self, offsets: &[(Partition, i64)]) {
        let list = partition_list(offsets.iter().map(|(partition, offset)| (partition, Offset::Offset(*offset))));
        if let (Some(consumer), Ok(list)) = (&self.consumer, list) {
            let _ = consumer.commit(&list, CommitMode::Async);
        }
    }
}

impl Drop for Member {
    /// Leaving spares the others the wait for a time-out, but is not worth hanging for.
    fn drop(&mut self) {
        self.consumer = None;
        self.is_leaving.store(true, Ordering::Relaxed);
        let _ = self.left.recv_timeout(WAIT);
    }
}
