//! The SDK's client, and what it knows of each stream.

use std::collections::HashMap;
use std::env;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_kinesis::config::retry::RetryConfig;
use aws_sdk_kinesis::config::timeout::TimeoutConfig;
use aws_sdk_kinesis::config::{ProvideCredentials, SharedCredentialsProvider};
use aws_sdk_kinesis::types::{Shard, StreamStatus};
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use tokio::runtime::Runtime;
use tokio::sync::Mutex;

use super::clock::{Clock, micros};
use super::failure::{Cause, Failure, explain, patiently};
use crate::config::Streams;
use crate::model::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// An account gets 20 descriptions a second.
const DESCRIPTION_LASTS: Duration = Duration::from_secs(1);

pub(super) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().thread_name("fetcher").enable_all().build());
    RUNTIME.as_ref().map_err(|error| Error::new(ErrorKind::Other, format!("cannot start threads: {error}")))
}

pub(super) struct Client {
    pub sdk: aws_sdk_kinesis::Client,
    pub clock: Clock,
    /// For messages.
    pub place: String,
    /// It may be an emulator.
    pub has_own_endpoint: bool,
    descriptions: Mutex<HashMap<String, (Instant, Description)>>,
}

#[derive(Clone)]
pub(super) struct Description {
    pub arn: String,
    /// Microseconds since 1970. Nothing else tells a recreated stream from the one before.
    pub created: i64,
    pub retention_hours: i32,
}

impl Description {
    pub(super) fn id(&self) -> String {
        let created = chrono::DateTime::from_timestamp_micros(self.created).unwrap_or_default();
        created.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true)
    }
}

impl Client {
    pub(super) async fn connect(streams: &Streams) -> Result<Self> {
        let http = aws_smithy_http_client::Builder::new().tls_provider(Provider::Rustls(CryptoMode::Ring));
        let timeouts =
            TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).operation_attempt_timeout(CALL_TIMEOUT);
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .http_client(http.build_https())
            .timeout_config(timeouts.build());
        if let Some(region) = &streams.region {
            loader = loader.region(Region::new(region.clone()));
        }
        let shared = loader.load().await;
        let region = shared
            .region()
            .ok_or_else(|| Error::config("no AWS region is set; give kinesis.input.region, or set AWS_REGION"))?;
        let credentials = match &streams.role_arn {
            Some(role) => {
                let provider = AssumeRoleProvider::builder(role).session_name("dgkafka").configure(&shared);
                Some(SharedCredentialsProvider::new(provider.build().await))
            }
            None => shared.credentials_provider(),
        };
        // Within a call, a lack of credentials would look like a fault of the network.
        if let Some(provider) = &credentials {
            provider.provide_credentials().await.map_err(|error| no_credentials(streams, explain(&error)))?;
        }
        let clock = Clock::default();
        // The SDK's own retries would not keep to a shard's limits, and would repeat writes.
        let mut config = aws_sdk_kinesis::config::Builder::from(&shared)
            .retry_config(RetryConfig::disabled())
            .interceptor(clock.clone());
        config.set_credentials_provider(credentials);
        if let Some(url) = &streams.endpoint_url {
            config = config.endpoint_url(url);
        }
        let endpoint = streams.endpoint_url.clone().or(env::var("AWS_ENDPOINT_URL_KINESIS").ok());
        let endpoint = endpoint.or(shared.endpoint_url().map(str::to_owned));
        Ok(Self {
            sdk: aws_sdk_kinesis::Client::from_conf(config.build()),
            clock,
            has_own_endpoint: endpoint.is_some(),
            place: endpoint.map_or(format!("in {region}"), |url| format!("at {url} in {region}")),
            descriptions: Mutex::default(),
        })
    }

    fn unknown_stream(&self, stream: &str) -> Error {
        let remedy = "create it, or correct kinesis.input.stream or the region";
        Error::new(ErrorKind::Source, format!("stream {stream} does not exist {}; {remedy}", self.place))
    }

    fn failed(&self, stream: &str, failure: Failure) -> Error {
        match failure.cause {
            Cause::NotFound => self.unknown_stream(stream),
            Cause::Down => failure.of(format_args!("reach Kinesis {}", self.place)),
            _ => failure.of(format_args!("look at stream {stream} {}", self.place)),
        }
    }

    /// At most a moment old.
    pub(super) async fn describe(&self, stream: &str) -> Result<Description> {
        let mut known = self.descriptions.lock().await;
        if let Some((_, description)) = known.get(stream).filter(|(asked, _)| asked.elapsed() < DESCRIPTION_LASTS) {
            return Ok(description.clone());
        }
        let asked = Instant::now();
        let answer = patiently(|| self.sdk.describe_stream_summary().stream_name(stream).send()).await;
        let summary = answer.map_err(|failure| self.failed(stream, failure))?.stream_description_summary;
        let summary = summary.filter(|it| it.stream_status != StreamStatus::Deleting);
        let summary = summary.ok_or_else(|| self.unknown_stream(stream))?;
        if summary.stream_status == StreamStatus::Creating {
            return Err(Error::new(ErrorKind::SourceDown, format!("stream {stream} is still being created")));
        }
        let description = Description {
            created: micros(&summary.stream_creation_timestamp),
            retention_hours: summary.retention_period_hours,
            arn: summary.stream_arn,
        };
        known.insert(stream.to_owned(), (asked, description.clone()));
        Ok(description)
    }

    /// Open and closed ones, from every page.
    pub(super) async fn shards(&self, stream: &str) -> Result<Vec<Shard>> {
        let (mut shards, mut token) = (Vec::new(), None::<String>);
        loop {
            let page = patiently(|| match &token {
                Some(token) => self.sdk.list_shards().next_token(token).send(),
                None => self.sdk.list_shards().stream_name(stream).send(),
            });
            let page = page.await.map_err(|failure| self.failed(stream, failure))?;
            shards.extend(page.shards.unwrap_or_default());
            token = page.next_token;
            if token.is_none() {
                return Ok(shards);
            }
        }
    }
}

fn no_credentials(streams: &Streams, why: String) -> Error {
    let is_passing = ["dispatch failure", "timed out"].iter().any(|words| why.contains(words));
    let message = match &streams.role_arn {
        Some(role) => {
            format!("cannot assume the role {role}: {why}; check the credentials and the role's trust policy")
        }
        None => format!(
            "cannot get AWS credentials: {why}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
        ),
    };
    Error::new(if is_passing { ErrorKind::SourceDown } else { ErrorKind::Source }, message)
}
