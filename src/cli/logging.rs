//! Log lines, as text or as JSON, made safe for a terminal.

use std::io::{self, Write};

use clap::ValueEnum;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::model::{printable, printable_json};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

struct Lines<F>(F, LogFormat);

impl<F: Fn(&str)> Write for Lines<F> {
    /// Gets one whole event a call. A line break in it must not pass for a new event.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        self.0(&match self.1 {
            LogFormat::Text => printable(text.trim_end()).replace('\n', "\n    "),
            LogFormat::Json => printable_json(text.trim_end()),
        });
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn start(verbose: bool, format: LogFormat, write: impl Fn(&str) + Clone + Send + Sync + 'static) {
    // Only our own events pass: libraries log queries and their values.
    let ours = Targets::new().with_target("dgkafka", if verbose { Level::DEBUG } else { Level::INFO });
    let lines = fmt::layer().with_target(false).with_writer(move || Lines(write.clone(), format));
    // An event's fields repeat for machines what its message says.
    let message =
        debug_fn(|out, field, value| if field.name() == "message" { write!(out, "{value:?}") } else { Ok(()) });
    let lines = match format {
        LogFormat::Text => lines.fmt_fields(message).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(ours).init();
}
