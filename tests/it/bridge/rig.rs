//! An xdrive of a test's own, and a job that uses it.

use std::fs;
use std::net::TcpListener;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use postgres::{Client, NoTls};
use tempfile::TempDir;

use crate::harness::{Brokers, Database, Finished, Job, Topic};

/// It is stopped when dropped.
pub(super) struct Xdrive {
    /// Also the home folder of its user.
    pub folder: TempDir,
    pub port: u16,
}

impl Xdrive {
    /// `settings` go under `[xdrive]`, and `arguments` between the plugin and the brokers.
    pub(super) fn configured(settings: &str, arguments: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (xdrive, brokers) = (Self { folder: TempDir::new().unwrap(), port }, Brokers::shared().address);
        let mount = |name| {
            format!("[[xdrive.mount]]\nname = '{name}'\nargv = ['xdr_{name}/xdr_{name}', {arguments} '{brokers}']\n")
        };
        let config =
            format!("[xdrive]\ndir = 'work'\nport = {port}\n{settings}\n{}{}", mount("kafka"), mount("kafkaoffset"));
        fs::write(xdrive.config(), config).unwrap();
        xdrive
    }

    pub(super) fn started(settings: &str, arguments: &str) -> Self {
        let xdrive = Self::configured(settings, arguments);
        xdrive.control("start").succeeds();
        xdrive
    }

    pub(super) fn config(&self) -> PathBuf {
        self.folder.path().join("xdrive.toml")
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("work").join(name)
    }

    /// `program` as its user would run it.
    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("HOME", self.folder.path()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub(super) fn control(&self, action: &str) -> Finished {
        Finished::run(self.command(env!("CARGO_BIN_EXE_xdrctl")).arg(action).arg(self.config()))
    }

    pub(super) fn secret(&self) -> String {
        fs::read_to_string(self.file("secret")).unwrap()
    }

    pub(super) fn connect(&self, user: &str, password: &str) -> Result<Client, postgres::Error> {
        Client::configure().host("127.0.0.1").port(self.port).user(user).password(password).connect(NoTls)
    }

    /// Gives `job` the tables `incoming`, `incoming_messages`, `outgoing` and `offsets`.
    pub(super) fn attach(&self, job: &mut Job) {
        job.unset("kafka.input.brokers").set("dgkafka.xdrive_port", i64::from(self.port));
        job.set("dgkafka.xdrive_password", self.secret()).set("kafka.input.ext_read_table", "incoming");
        job.set("kafka.input.ext_write_table", "outgoing").set("kafka.input.ext_offset_table", "offsets");
    }
}

impl Drop for Xdrive {
    fn drop(&mut self) {
        let _ = self.command(env!("CARGO_BIN_EXE_xdrctl")).arg("stop").arg(self.config()).output();
    }
}

pub(super) struct Bridged {
    pub job: Job,
    pub xdrive: Xdrive,
}

impl Bridged {
    /// Not set up yet.
    pub(super) fn on(xdrive: Xdrive, partitions: i32) -> Self {
        let mut job = Job::of(Database::new(), Topic::new(partitions));
        xdrive.attach(&mut job);
        Self { job, xdrive }
    }

    /// JSON into `events (id)`, set up.
    pub(super) fn new(partitions: i32) -> Self {
        let bridged = Self::on(Xdrive::started("", ""), partitions);
        bridged.create_table("id bigint");
        bridged
    }

    /// The server's message for SQL that must fail.
    #[track_caller]
    pub(super) fn error_of(&self, sql: &str) -> String {
        let error = self.db.try_rows(sql).expect_err(sql);
        error.as_db_error().map_or(error.to_string(), |error| error.message().to_owned())
    }
}

impl Deref for Bridged {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

impl DerefMut for Bridged {
    fn deref_mut(&mut self) -> &mut Job {
        &mut self.job
    }
}
