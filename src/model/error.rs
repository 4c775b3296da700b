//! One error type, whose kind says what to do next.

use std::fmt::Display;

use super::Partition;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The config, or the way it fits the table, must change.
    Config,
    /// The source refuses, and asking again will not help.
    Source,
    /// The source may come back.
    SourceDown,
    /// The database refuses, and asking again will not help.
    Target,
    /// The database may come back.
    TargetDown,
    /// The services are up, but what is in memory may no longer match them.
    Stale,
    /// The database has refused a batch because of one of its rows, which must be found.
    Refused,
    /// Messages that were never loaded are gone.
    DataLost,
    /// Another loader owns the partitions now.
    Fenced,
    /// More messages were rejected than the job allows.
    ErrorLimit,
    /// The job is further behind than the user allows.
    Lagging,
    Other,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// A partition whose log was cut back and has grown again, and the offset from which it differs.
    pub divergence: Option<Box<(Partition, i64)>>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, divergence: None }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// All of `problems` as one error, a line each, or success if there are none.
    pub fn all_of(kind: ErrorKind, problems: &[String]) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self::listing(kind, problems)) }
    }

    pub fn listing(kind: ErrorKind, problems: &[String]) -> Self {
        match problems {
            [problem] => Self::new(kind, problem),
            _ => Self::new(kind, format!("{} problems:\n  - {}", problems.len(), problems.join("\n  - "))),
        }
    }

    pub fn context(self, what: impl Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }

    /// Whether starting over from the stored positions can succeed without anybody's help.
    pub fn is_transient(&self) -> bool {
        use ErrorKind::{SourceDown, Stale, TargetDown};
        matches!(self.kind, SourceDown | TargetDown | Stale)
    }
}
