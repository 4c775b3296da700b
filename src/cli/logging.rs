//! Log lines on standard error, above the progress bar if there is one.

use std::io::{self, Write};

use indicatif::ProgressBar;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::model::printable;

struct Lines(ProgressBar);

impl Write for Lines {
    /// Gets one whole event a call. A line break in it must not pass for a new event.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = printable(String::from_utf8_lossy(event).trim_end()).replace('\n', "\n    ");
        // Nobody could be told of a failure to log.
        let _ = self.0.suspend(|| writeln!(io::stderr(), "{line}"));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn start(verbose: bool, bar: ProgressBar) {
    // Only our own events pass: libraries log queries and their values.
    let ours = Targets::new().with_target("dgkafka", if verbose { Level::DEBUG } else { Level::INFO });
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(move || Lines(bar.clone()));
    tracing_subscriber::registry().with(lines).with(ours).init();
}
