//! Log lines, made safe for a terminal.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::model::printable;

struct Lines<F>(F);

impl<F: Fn(&str)> Write for Lines<F> {
    /// Gets one whole event a call. A line break in it must not pass for a new event.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = printable(String::from_utf8_lossy(event).trim_end()).replace('\n', "\n    ");
        self.0(&line);
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn start(verbose: bool, write: impl Fn(&str) + Clone + Send + Sync + 'static) {
    // Only our own events pass: libraries log queries and their values.
    let ours = Targets::new().with_target("dgkafka", if verbose { Level::DEBUG } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(move || Lines(write.clone()));
    tracing_subscriber::registry().with(lines).with(ours).init();
}
