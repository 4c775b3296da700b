//! Runs a program with a deadline, and keeps what it prints.

use std::env;
use std::fmt;
use std::fs;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::wait::happens;

pub(crate) fn dgkafka(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dgkafka"));
    command.args(arguments).stdin(Stdio::null());
    command
}

/// No program may reach AWS or a metadata address, or use the developer's credentials. A test's own settings stay.
fn keep_from_aws(command: &mut Command) {
    let usual = [
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ];
    let own: Vec<_> = command.get_envs().map(|(name, value)| (name.to_owned(), value.map(ToOwned::to_owned))).collect();
    for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")) {
        command.env_remove(name);
    }
    command.envs(usual).envs(env::var_os("KINESIS_ENDPOINT").map(|url| ("AWS_ENDPOINT_URL", url)));
    for (name, value) in own {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.env("AWS_EC2_METADATA_DISABLED", "true");
}

/// The program is killed if this is dropped first.
pub(crate) struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("the output can be read")).into_owned()
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file is made"));
        keep_from_aws(command);
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn();
        Self { child: child.expect("the program starts"), stdout, stderr }
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).expect("the signal is sent");
    }

    pub(crate) fn stderr(&self) -> String {
        text(&self.stderr)
    }

    pub(crate) fn stdout_path(&self) -> std::path::PathBuf {
        self.stdout.path().to_owned()
    }

    pub(crate) fn stderr_path(&self) -> std::path::PathBuf {
        self.stderr.path().to_owned()
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("the program can be waited for").is_some()
    }

    /// Fails at once, with the program's log, if it ends before the event.
    #[track_caller]
    pub(crate) fn wait_until(&mut self, what: &str, mut has_happened: impl FnMut() -> bool) {
        let is_seen = happens(|| self.has_ended() || has_happened()) && (!self.has_ended() || has_happened());
        assert!(is_seen, "gave up waiting until {what} ({:?}):\n{}", self.child.try_wait(), self.stderr());
    }

    #[track_caller]
    pub(crate) fn wait_for_log(&mut self, words: &str) {
        self.wait_for_log_after(0, words);
    }

    /// Looks only past the first `skipped` bytes.
    #[track_caller]
    pub(crate) fn wait_for_log_after(&mut self, skipped: usize, words: &str) {
        let log = self.stderr.path().to_owned();
        self.wait_until(&format!("the log has {words:?}"), || {
            fs::read_to_string(&log).is_ok_and(|it| it[skipped..].contains(words))
        });
    }

    #[track_caller]
    pub(crate) fn finish(mut self) -> Finished {
        assert!(happens(|| self.has_ended()), "the program did not end:\n{}", self.stderr());
        Finished { code: self.child.wait().unwrap().code(), stdout: text(&self.stdout), stderr: self.stderr() }
    }

    #[track_caller]
    pub(crate) fn stop(self, signal: Signal) -> Finished {
        self.signal(signal);
        self.finish()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[must_use = "say how the program should have ended"]
pub(crate) struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub(crate) fn run(command: &mut Command) -> Self {
        Running::start(command).finish()
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub(crate) fn succeeds(&self) -> &Self {
        self.exits(0)
    }

    /// On standard output.
    #[track_caller]
    pub(crate) fn prints(&self, words: &str) -> &Self {
        assert!(self.stdout.contains(words), "{words:?} is not in the output; {self}");
        self
    }

    /// On standard error.
    #[track_caller]
    pub(crate) fn logs(&self, words: &str) -> &Self {
        assert!(self.stderr.contains(words), "{words:?} is not in the log; {self}");
        self
    }

    #[track_caller]
    pub(crate) fn never_shows(&self, words: &str) -> &Self {
        assert!(!self.stdout.contains(words) && !self.stderr.contains(words), "{words:?} is shown; {self}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}; {self}"))
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {:?}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
