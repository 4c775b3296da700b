//! The commands and their flags.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use clap::{Args, Parser, Subcommand};

use crate::config::parse_time;
use crate::model::Start;
use crate::pipeline::{LoadOptions, Moves};

/// Loads JSON from Kafka into typed PostgreSQL columns, exactly once.
#[derive(Parser)]
#[command(name = "dgkafka", version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Log each commit, each reject and what the Kafka client reports
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Create the job's tables, where they are missing, and test its mappings
    Setup {
        /// The job's TOML file
        config: PathBuf,
    },
    /// Show whether the job can run and how far it is, changing nothing
    Check {
        /// The job's TOML file
        config: PathBuf,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
    },
    /// Load messages until Ctrl-C or SIGTERM
    Load(LoadArguments),
    /// Send each line of a file to the job's topic
    Produce {
        /// The job's TOML file
        config: PathBuf,
        /// The file to send; standard input if it is left out or is -
        input: Option<PathBuf>,
        /// Which topic, if the job has several
        #[arg(long)]
        topic: Option<String>,
    },
}

#[derive(Args)]
pub(super) struct LoadArguments {
    /// The job's TOML file
    pub config: PathBuf,
    /// Stop at the ends that the partitions have at the start
    #[arg(long)]
    quit_at_eof: bool,
    /// Start over from the oldest messages, repeating those that were loaded
    #[arg(long, group = "move")]
    force_reset_earliest: bool,
    /// Skip all messages that are there now
    #[arg(long, group = "move")]
    force_reset_latest: bool,
    /// Go to the first messages of this time: 2024-05-06T07:08:09Z, or epoch seconds or milliseconds
    #[arg(long, group = "move", value_name = "TIME", value_parser = parse_time)]
    force_reset_timestamp: Option<DateTime<Utc>>,
    /// Go on past messages that Kafka no longer has, and record the gap
    #[arg(long, group = "move")]
    skip_lost: bool,
}

impl Arguments {
    pub(super) fn from_environment() -> Self {
        Self::parse_from(env::args_os().map(with_two_dashes))
    }
}

/// The original dgkafka spells its long flags with one dash.
fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(flag) if flag == "-quit-at-eof" || flag.starts_with("-force-reset-") => format!("-{flag}").into(),
        _ => argument,
    }
}

impl LoadArguments {
    pub(super) fn options(&self) -> LoadOptions {
        let reset = self.force_reset_timestamp.map(Start::Time);
        let reset = reset
            .or(self.force_reset_earliest.then_some(Start::Earliest))
            .or(self.force_reset_latest.then_some(Start::Latest));
        LoadOptions { quit_at_eof: self.quit_at_eof, moves: Moves { reset, skip_lost: self.skip_lost } }
    }
}
