//! The command lines of `xdrive` and `xdrctl`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use super::config::Config;
use super::{control, server};
use crate::cli::{finish, show};

/// Lets SQL read and write Kafka topics as tables. Runs in the foreground.
#[derive(Parser)]
#[command(name = "xdrive", version)]
struct Xdrive {
    /// The xdrive.toml file
    config: PathBuf,
    /// Log each connection and what the Kafka clients report
    #[arg(short, long)]
    verbose: bool,
}

/// Manages the xdrive of this host.
#[derive(Parser)]
#[command(name = "xdrctl", version)]
struct Xdrctl {
    action: Action,
    /// The xdrive.toml file
    config: PathBuf,
}

#[derive(Clone, ValueEnum)]
enum Action {
    /// Create its folder, secret and certificate
    Deploy,
    /// Start it in the background, and wait until it listens
    Start,
    /// Stop it, once the commits in hand are done
    Stop,
    /// Say whether it runs; exits with 3 if it does not
    Status,
}

pub fn xdrive_main() -> ExitCode {
    let arguments = Xdrive::parse();
    finish(Config::read(&arguments.config, true).and_then(|config| server::run(config, arguments.verbose, show)))
}

pub fn xdrctl_main() -> ExitCode {
    let Xdrctl { action, config: path } = Xdrctl::parse();
    let outcome =
        Config::read(&path, matches!(action, Action::Deploy | Action::Start)).and_then(|config| match action {
            Action::Deploy => control::deploy(&config),
            Action::Start => control::start(&config, &path),
            Action::Stop => control::stop(&config),
            Action::Status => control::status(&config),
        });
    finish(outcome.and_then(|report| show(&(report + "\n"))))
}
