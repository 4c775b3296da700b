//! A librdkafka consumer that remembers what went wrong and never blocks when it is dropped.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext};

use super::settings;
use crate::model::{Error, ErrorKind, Result};

/// What librdkafka has reported in the background since `take_trouble`.
#[derive(Default)]
pub(super) struct Trouble {
    pub all_brokers_down: bool,
    /// Credentials or certificates were refused.
    pub is_refusal: bool,
    pub reason: Option<String>,
    /// Topics, each with the id under which the client reads it from now on.
    pub topic_ids: Vec<(String, String)>,
}

#[derive(Default)]
pub(super) struct Observer {
    trouble: Mutex<Trouble>,
}

impl ClientContext for Observer {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        if let [.., "Topic", topic, "changed", "id", "from", _, "to", id] = line.split(' ').collect::<Vec<_>>()[..] {
            self.trouble.lock().unwrap_or_else(PoisonError::into_inner).topic_ids.push((topic.into(), id.into()));
        } else if !["METADATA", "CLUSTERID", "CONTROLLERID", "BROKER", "CACHE", "LEADER"].contains(&facility) {
            tracing::debug!("librdkafka {facility}: {line}");
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {reason}");
        let mut trouble = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        match error.rdkafka_error_code() {
            Some(Code::AllBrokersDown) => trouble.all_brokers_down = true,
            _ if trouble.is_refusal => {}
            code => {
                trouble.is_refusal = matches!(code, Some(Code::Authentication | Code::SSL));
                trouble.reason = Some(reason.to_owned());
            }
        }
    }
}

impl ConsumerContext for Observer {}

pub(super) struct Client(Arc<BaseConsumer<Observer>>);

impl Client {
    pub(super) fn new(config: &ClientConfig) -> Result<Self> {
        let consumer = config.create_with_context(Observer::default());
        Ok(Self(Arc::new(consumer.map_err(settings::refusal)?)))
    }

    /// Serves logs, errors and callbacks. Messages go to queues of their own, never to this one.
    pub(super) fn serve_events(&self) -> Result<Trouble> {
        // A poll serves one event and does not say whether more are waiting.
        for _ in 0..super::raw::waiting_events(self) {
            if let Some(Ok(_)) = self.poll(Duration::ZERO) {
                return Err(Error::new(ErrorKind::Stale, "a message arrived outside its partition's queue"));
            }
        }
        let observer = rdkafka::consumer::Consumer::context(&**self);
        Ok(std::mem::take(&mut *observer.trouble.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Deref for Client {
    type Target = BaseConsumer<Observer>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Closing a consumer waits for its brokers, with no deadline.
        let consumer = self.0.clone();
        thread::spawn(move || {
            while Arc::strong_count(&consumer) > 1 {
                thread::yield_now();
            }
        });
    }
}

/// Asking again can mend anything but a refusal and a topic that is not there.
pub(super) fn failure(code: Option<Code>, message: String) -> Error {
    let is_lasting = matches!(
        code,
        Some(
            Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::Authentication
                | Code::InvalidTopic
                | Code::BadCompression
                | Code::NotImplemented
                | Code::UnsupportedFeature
                | Code::UnsupportedCompressionType
        )
    );
    Error::new(if is_lasting { ErrorKind::Source } else { ErrorKind::SourceDown }, message)
}
