//! A librdkafka consumer that remembers what went wrong and never blocks when it is dropped.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, ClientContext};

use super::settings;
use crate::model::{Error, ErrorKind, Result};

/// librdkafka reports a failed login once, perhaps before anybody listens, so a new client repeats it.
const FIRST_LOGIN: Duration = Duration::from_secs(10);

/// What librdkafka has reported in the background since the last `serve_events`.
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
                trouble.is_refusal = is_refusal(code, reason);
                trouble.reason = Some(reason.to_owned());
            }
        }
    }
}

/// The codes alone do not tell a refused login from one that an outage cut short.
fn is_refusal(code: Option<Code>, reason: &str) -> bool {
    let reason = reason.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    match code {
        // The token endpoint's reply comes without its status. These are OAuth's words for a refusal.
        Some(Code::Authentication) if says(&["failed to acquire"]) => {
            says(&["invalid_", "unauthorized", "unsupported_grant", "access_denied", "certificate", "expected j"])
        }
        Some(Code::Authentication | Code::SSL) => {
            !says(&["transport failure", "timed out", "disconnected", "unexpected eof", "reset by peer", "broken pipe"])
        }
        // In TLS 1.3, a broker's verdict on a client certificate comes after the handshake.
        _ => says(&["alert certificate", "alert bad certificate", "alert unknown ca", "alert handshake failure"]),
    }
}

impl ConsumerContext for Observer {}

pub(super) struct Client {
    consumer: Arc<BaseConsumer<Observer>>,
    created: Instant,
}

impl Client {
    pub(super) fn new(config: &ClientConfig) -> Result<Self> {
        let consumer = config.create_with_context(Observer::default());
        Ok(Self { consumer: Arc::new(consumer.map_err(settings::refusal)?), created: Instant::now() })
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
        let mut kept = observer.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        let trouble = std::mem::take(&mut *kept);
        if self.created.elapsed() < FIRST_LOGIN {
            (kept.is_refusal, kept.reason) = (trouble.is_refusal, trouble.reason.clone());
        }
        Ok(trouble)
    }
}

impl Deref for Client {
    type Target = BaseConsumer<Observer>;

    fn deref(&self) -> &Self::Target {
        &self.consumer
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // Closing a consumer waits for its brokers, with no deadline.
        let consumer = self.consumer.clone();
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
