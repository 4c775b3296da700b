//! The commands and their flags.

use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use clap::{Args, CommandFactory, Parser, Subcommand};

use super::logging::LogFormat;
use crate::command::init::Request;
use crate::command::lag_limit::LagLimit;
use crate::config::{Cluster, MessageOrigin, Streams, parse_time};
use crate::model::{Error, Result, Start};
use crate::observe::parse_address;
use crate::pipeline::{LoadOptions, Moves};

/// Loads JSON and CSV from Kafka or Kinesis into PostgreSQL or ClickHouse, exactly once.
#[derive(Parser)]
#[command(name = "dgkafka", version)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Log each commit, each reject and what the Kafka client reports
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How to write logs and errors to standard error
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Create the job's tables, where they are missing, and test its mappings
    Setup {
        /// The job's TOML file
        config: PathBuf,
        /// On ClickHouse, give existing tables the de-duplication window that exactly once needs
        #[arg(long)]
        alter: bool,
    },
    /// Show whether the job can run and how far it is, changing nothing
    Check {
        /// The job's TOML file
        config: PathBuf,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
        /// Exit with 8 if the job is further behind: in messages (10000) or in time (5min)
        #[arg(long, value_name = "LAG")]
        max_lag: Option<LagLimit>,
    },
    /// Show rows written over time, column statistics, violations and rejects
    Stats {
        /// The job's TOML file
        config: PathBuf,
        /// Go into this column
        #[arg(long, value_name = "NAME")]
        column: Option<String>,
        /// Print the report as JSON
        #[arg(long)]
        json: bool,
    },
    /// Load messages until Ctrl-C or SIGTERM
    Load(LoadArguments),
    /// Sample a topic or a stream, and write a config that loads it
    Init(InitArguments),
    /// Show the rows that the next messages would give, changing nothing
    Preview {
        /// The job's TOML file
        config: PathBuf,
        /// How many messages to show
        #[arg(long, short = 'n', default_value_t = 10, conflicts_with = "follow")]
        limit: usize,
        /// Keep going, until Ctrl-C
        #[arg(long)]
        follow: bool,
        /// Print a line of JSON for each message
        #[arg(long)]
        json: bool,
    },
    /// Run the rejects through today's config, and load those that now pass
    Replay {
        /// The job's TOML file
        config: PathBuf,
    },
    /// Send each line of a file to the job's topic or stream
    Produce {
        /// The job's TOML file
        config: PathBuf,
        /// The file to send; standard input if it is left out or is -
        input: Option<PathBuf>,
        /// Which topic or stream, if the job has several
        #[arg(long, visible_alias = "stream")]
        topic: Option<String>,
    },
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct LoadArguments {
    /// The job's TOML file
    pub config: PathBuf,
    /// Stop at the ends that the partitions or shards have at the start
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
    /// Go on past messages that the source no longer has, and record the gap
    #[arg(long, group = "move")]
    skip_lost: bool,
    /// Serve metrics, health checks and the status page: a port on loopback, or ADDRESS:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub listen: Option<SocketAddr>,
}

#[derive(Args)]
pub(super) struct InitArguments {
    /// The TOML file to write
    #[arg(default_value = "dgkafka.toml")]
    pub config: PathBuf,
    /// Kafka's brokers, such as localhost:9092
    #[arg(long, required_unless_present = "stream")]
    brokers: Option<String>,
    /// The Kafka topic to sample
    #[arg(long, required_unless_present = "stream")]
    topic: Option<String>,
    /// A Kinesis stream, in place of the brokers and the topic
    #[arg(long, conflicts_with_all = ["brokers", "topic", "option"])]
    stream: Option<String>,
    /// The stream's region; by default that of the AWS environment
    #[arg(long, conflicts_with = "topic")]
    region: Option<String>,
    /// Where Kinesis is, if not at AWS's own address
    #[arg(long, conflicts_with = "topic")]
    endpoint_url: Option<String>,
    /// A role to assume for reading the stream
    #[arg(long, conflicts_with = "topic")]
    role_arn: Option<String>,
    /// The database: postgres://app@localhost/shop, or for ClickHouse http://localhost:8123/shop
    #[arg(long)]
    url: String,
    /// The output table; by default named after the topic or stream
    #[arg(long)]
    table: Option<String>,
    /// A setting for the Kafka client, such as security.protocol=SSL
    #[arg(long, short = 'X', value_name = "KEY=VALUE")]
    option: Vec<String>,
}

impl InitArguments {
    pub(super) fn request(&self) -> Result<Request<'_>> {
        let options =
            self.option.iter().map(|pair| pair.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())));
        let options = options.collect::<Option<_>>().ok_or_else(|| Error::config("each --option must be KEY=VALUE"))?;
        let origin = match &self.stream {
            Some(stream) => MessageOrigin::Kinesis(Streams {
                names: vec![stream.clone()],
                region: self.region.clone(),
                endpoint_url: self.endpoint_url.clone(),
                role_arn: self.role_arn.clone(),
            }),
            None => {
                let (brokers, topics) = (self.brokers.clone().unwrap_or_default(), Vec::from_iter(self.topic.clone()));
                MessageOrigin::Kafka(Cluster { brokers, options, topics })
            }
        };
        Ok(Request { origin, url: &self.url, table: self.table.as_deref() })
    }
}

impl Arguments {
    pub(super) fn from_environment() -> Self {
        Self::parse_from(env::args_os().map(with_two_dashes))
    }

    pub(super) fn completions(shell: clap_complete::Shell) -> String {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "dgkafka", &mut script);
        // A tab would be shown escaped.
        String::from_utf8_lossy(&script).replace('\t', " ")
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
