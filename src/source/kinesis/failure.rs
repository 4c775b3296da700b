//! What to do about a call that failed.

use std::error::Error as StdError;
use std::time::{Duration, Instant};

use aws_sdk_kinesis::error::{ProvideErrorMetadata, SdkError};

use crate::model::{Error, ErrorKind};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A shard that other consumers have drawn on can refuse for several seconds on end.
const THROTTLE_PATIENCE: Duration = Duration::from_secs(30);
const OUTAGE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    Throttled,
    /// Whether the call took effect is not known.
    Down,
    ExpiredIterator,
    NotFound,
    InvalidArgument,
    Refused,
}

pub(super) struct Failure {
    pub cause: Cause,
    pub text: String,
}

/// The first line of each cause. A refused signature is followed by the request, with its token.
pub(super) fn explain(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    let mut lines: Vec<String> = causes.filter_map(|it| it.to_string().lines().next().map(str::to_owned)).collect();
    lines.dedup();
    lines.join(": ")
}

impl<E: ProvideErrorMetadata + StdError + 'static> From<SdkError<E>> for Failure {
    fn from(error: SdkError<E>) -> Self {
        let is_server_fault = error.raw_response().is_none_or(|response| response.status().is_server_error());
        let cause = match error.code().unwrap_or_default() {
            "ProvisionedThroughputExceededException"
            | "LimitExceededException"
            | "KMSThrottlingException"
            | "ThrottlingException" => Cause::Throttled,
            "ExpiredIteratorException" => Cause::ExpiredIterator,
            "ResourceNotFoundException" => Cause::NotFound,
            "InvalidArgumentException" => Cause::InvalidArgument,
            "" | "ExpiredTokenException" | "ExpiredNextTokenException" | "ResourceInUseException" => Cause::Down,
            _ if is_server_fault => Cause::Down,
            _ => Cause::Refused,
        };
        let said = |code| format!("{code}: {}", error.message().and_then(|it| it.lines().next()).unwrap_or_default());
        Self { cause, text: error.code().map_or_else(|| explain(&error), said) }
    }
}

impl Failure {
    pub(super) fn of(self, action: impl std::fmt::Display) -> Error {
        let (kind, remedy) = match self.cause {
            Cause::Throttled => (ErrorKind::SourceDown, "; other clients may be using up the limits"),
            Cause::Down | Cause::ExpiredIterator => (ErrorKind::SourceDown, ""),
            // The next look at the stream says what became of it.
            Cause::NotFound => (ErrorKind::SourceDown, ""),
            Cause::InvalidArgument => (ErrorKind::Source, ""),
            Cause::Refused => (ErrorKind::Source, "; check the credentials and their rights"),
        };
        Error::new(kind, format!("cannot {action}: {}{remedy}", self.text))
    }
}

pub(super) struct Backoff {
    since: Instant,
    pause: Duration,
}

impl Backoff {
    pub(super) fn new() -> Self {
        Self { since: Instant::now(), pause: FIRST_PAUSE }
    }

    /// Waits for the next try, or gives the failure back if there is to be none.
    pub(super) async fn after(&mut self, failure: Failure) -> Result<(), Failure> {
        match failure.cause {
            Cause::Throttled if self.since.elapsed() < THROTTLE_PATIENCE => {}
            Cause::Down if self.since.elapsed() < OUTAGE_PATIENCE => {}
            _ => return Err(failure),
        }
        tracing::debug!("Kinesis: {}; trying again", failure.text);
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

/// For calls that may be repeated.
pub(super) async fn patiently<T, E: Into<Failure>, F: Future<Output = Result<T, E>>>(
    call: impl Fn() -> F,
) -> Result<T, Failure> {
    let mut backoff = Backoff::new();
    loop {
        match call().await.map_err(Into::into) {
            Ok(answer) => return Ok(answer),
            Err(failure) => backoff.after(failure).await?,
        }
    }
}
