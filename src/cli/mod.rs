//! The command line: arguments in, tables and exit codes out.

mod allocator;
mod arguments;
pub(crate) mod logging;
mod preview;
mod progress;
mod report;
mod stats;

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use self::arguments::{Arguments, Command};
use self::logging::LogFormat;
use self::progress::Progress;
use crate::bridge;
use crate::command::{self, check, init, load, produce, replay, setup};
use crate::config::Job;
use crate::model::{Error, ErrorKind, Result, printable, printable_json};

pub fn main() -> ExitCode {
    allocator::tune();
    // Without it, the pool is made with no names when it is first used.
    let _ = rayon::ThreadPoolBuilder::new().thread_name(|_| "decoder".into()).build_global();
    let arguments = Arguments::from_environment();
    let format = arguments.log_format;
    let bar = progress::bar(matches!(arguments.command, Command::Load(_)) && format == LogFormat::Text);
    let above = bar.clone();
    logging::start(arguments.verbose, format, move |line| drop(above.suspend(|| writeln!(io::stderr(), "{line}"))));
    match run(arguments.command, bar) {
        Err(error) if format == LogFormat::Json => {
            tracing::error!(exit_code = exit_code(&error), "{error}");
            exit_code(&error).into()
        }
        outcome => finish(outcome),
    }
}

pub(crate) fn finish(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {}", printable(&error.message));
    exit_code(&error).into()
}

fn exit_code(error: &Error) -> u8 {
    match error.kind {
        ErrorKind::Other | ErrorKind::Stale => 1,
        ErrorKind::Config => 2,
        ErrorKind::Source | ErrorKind::SourceDown => 3,
        ErrorKind::Target | ErrorKind::TargetDown | ErrorKind::Refused => 4,
        ErrorKind::DataLost => 5,
        ErrorKind::Fenced => 6,
        ErrorKind::ErrorLimit => 7,
        ErrorKind::Lagging => 8,
    }
}

fn as_json(report: &impl serde::Serialize) -> String {
    printable_json(&format!("{:#}\n", serde_json::json!(report)))
}

fn run(command: Command, bar: indicatif::ProgressBar) -> Result<()> {
    match command {
        Command::Setup { config, alter } => show(&report::setup(&setup::run(&Job::read(&config)?, alter)?)),
        Command::Check { config, json, max_lag } => {
            let found = check::run(&Job::read(&config)?, max_lag);
            show(&if json { as_json(&found) } else { report::check(&found) })?;
            match found.failure {
                None => Ok(()),
                Some(kind @ ErrorKind::Lagging) => Err(Error::new(kind, "the job is further behind than --max-lag")),
                Some(kind) => Err(Error::new(kind, "the job cannot run; see the checks that failed")),
            }
        }
        Command::Stats { config, column, json } => {
            let found = command::stats::run(&Job::read(&config)?, column.as_deref())?;
            show(&match column.and(found.table.as_ref()) {
                _ if json => as_json(&found),
                Some(column) => stats::in_detail(column),
                None => stats::overview(&found),
            })
        }
        Command::Completions { shell } => show(&Arguments::completions(shell)),
        Command::Load(arguments) => {
            let job = bridge::with_brokers(Job::read(&arguments.config)?)?;
            let mut progress = Progress::new(bar);
            let (last, outcome) =
                load::run(job, arguments.options(), arguments.listen, |snapshot| progress.update(snapshot));
            let elapsed = progress.finish();
            if last.lag.is_some() || outcome.is_ok() {
                show(&report::summary(&last.counts, elapsed))?;
            }
            outcome
        }
        Command::Init(arguments) => {
            let (messages, columns) = init::run(&arguments.config, &arguments.request()?)?;
            let path = arguments.config.display();
            show(&format!(
                "Wrote {path}, with {columns} columns from {messages} messages. Next:\n  dgkafka setup {path}\n  dgkafka load {path}\n"
            ))
        }
        Command::Preview { config, limit, follow, json } => {
            let job = bridge::with_brokers(Job::read(&config)?)?;
            let text = if json { preview::lines } else { preview::as_table };
            match follow {
                true => command::preview::follow(&job, |messages| try_show(&text(messages))),
                false => show(&text(&command::preview::run(&job, limit)?)),
            }
        }
        Command::Replay { config } => {
            let (counts, gone) = replay::run(&Job::read(&config)?)?;
            show(&report::replay(&counts, gone))
        }
        Command::Produce { config, input, topic } => {
            let job = bridge::with_brokers(Job::read(&config)?)?;
            let (topic, count) = match input.filter(|path| path != Path::new("-")) {
                Some(path) => {
                    let file = File::open(&path)
                        .map_err(|error| Error::config(format!("cannot open {}: {error}", path.display())))?;
                    produce::run(&job, topic.as_deref(), BufReader::with_capacity(1 << 16, file))?
                }
                None => produce::run(&job, topic.as_deref(), io::stdin().lock())?,
            };
            show(&format!("Sent {count} messages to {} {topic}.\n", job.input.origin.words().topic))
        }
    }
}

/// A reader that has left, such as `head`, is no failure.
pub(crate) fn show(text: &str) -> Result<()> {
    try_show(text).map(drop)
}

/// False if nobody reads any more.
fn try_show(text: &str) -> Result<bool> {
    match io::stdout().write_all(printable(text).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(ErrorKind::Other, format!("cannot write the output: {error}")))
        }
        outcome => Ok(outcome.is_ok()),
    }
}
