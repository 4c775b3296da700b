//! What `xdrctl` does. Each action gives a line to show.

use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};

use super::config::Config;
use super::home::{Home, trouble};
use super::server::STOP_WAIT;
use crate::model::{Error, ErrorKind, Result};

pub(super) fn deploy(config: &Config) -> Result<String> {
    let home = Home::deploy(config)?;
    let secret = home.share_secret(config.port)?;
    Ok(format!("Deployed xdrive in {}. dgkafka finds its secret in {}.", home.dir.display(), secret.display()))
}

pub(super) fn start(config: &Config, config_path: &Path) -> Result<String> {
    let home = Home::new(config)?;
    if let Some(pid) = home.running_process() {
        return Ok(format!("xdrive is running already, as process {pid}."));
    }
    let program = env::current_exe().map_err(trouble(Path::new("xdrctl")))?.with_file_name("xdrive");
    let mut command = Command::new(&program);
    command.arg(path::absolute(config_path).map_err(trouble(config_path))?).current_dir("/").process_group(0);
    let mut server = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(trouble(&program))?;
    // It prints one line once it listens, and nothing if it cannot.
    if let Some(Ok(line)) = server.stdout.take().and_then(|out| BufReader::new(out).lines().next()) {
        return Ok(format!("{line} Its log is {}.", home.log().display()));
    }
    let output = server.wait_with_output().map_err(trouble(&program))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let reason = said.rsplit_once("error: ").map_or(output.status.to_string(), |(_, reason)| reason.trim().to_owned());
    Err(Error::new(ErrorKind::Other, format!("xdrive did not start: {reason}")))
}

pub(super) fn stop(config: &Config) -> Result<String> {
    let home = Home::new(config)?;
    let Some(pid) = home.running_process() else {
        return Ok("xdrive is not running.".into());
    };
    kill(pid, Signal::SIGTERM)
        .map_err(|error| Error::new(ErrorKind::Other, format!("cannot signal process {pid}: {error}")))?;
    let started = Instant::now();
    while home.running_process() == Some(pid) {
        if started.elapsed() > STOP_WAIT + Duration::from_secs(5) {
            return Err(Error::new(ErrorKind::Other, format!("xdrive does not stop; end process {pid} with kill -9")));
        }
        thread::sleep(Duration::from_millis(20));
    }
    Ok("Stopped xdrive.".into())
}

pub(super) fn status(config: &Config) -> Result<String> {
    let pid = Home::new(config)?.running_process();
    let pid = pid.ok_or_else(|| Error::new(ErrorKind::SourceDown, "xdrive is not running; run `xdrctl start`"))?;
    Ok(format!("xdrive is running on port {}, as process {pid}.", config.port))
}
