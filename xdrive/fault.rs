//! An error as a client gets it.

use std::io;

use pgwire::error::PgWireError;

use crate::model::{Error, ErrorKind};

pub(super) type Answer<T> = Result<T, Fault>;

#[derive(Debug)]
pub(super) struct Fault {
    /// The SQLSTATE.
    pub code: &'static str,
    pub message: String,
    /// The connection ends with it.
    pub is_fatal: bool,
}

impl Fault {
    pub(super) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), is_fatal: false }
    }

    pub(super) fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }

    pub(super) fn unsupported(what: impl Into<String>) -> Self {
        Self::new("0A000", what)
    }

    pub(super) fn forbidden(what: impl Into<String>) -> Self {
        Self::new("42501", what)
    }

    pub(super) fn limit(what: impl Into<String>) -> Self {
        Self::new("53400", what)
    }

    pub(super) fn protocol(what: impl Into<String>) -> Self {
        Self::new("08P01", what).fatal()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(if error.kind == ErrorKind::Config { "F0000" } else { "58000" }, error.message)
    }
}

/// Of the client's socket.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                Self::new("57P05", "the connection was idle for too long")
            }
            _ => Self::new("08006", format!("the connection was lost: {error}")),
        }
        .fatal()
    }
}

impl From<PgWireError> for Fault {
    fn from(error: PgWireError) -> Self {
        Self::protocol(format!("this is not PostgreSQL's protocol: {error}"))
    }
}
