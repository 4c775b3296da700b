//! A server of a test's own, which it may stop, freeze and tamper with.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use super::{Brokers, ClickHouse, Server};

/// It keeps its port through restarts, and is ended and removed on drop.
pub(crate) struct Service {
    name: &'static str,
    parent: TempDir,
}

impl Service {
    pub(crate) fn kafka() -> (Self, Brokers) {
        let service = Self::new("kafka");
        // Any 16 bytes in base64 will do, and spare a start of Java.
        let id = format!("{}A", &uuid::Uuid::new_v4().simple().to_string()[..21]);
        fs::write(service.path("cluster.id"), id).expect("the cluster id is written");
        service.start();
        let address = format!("127.0.0.1:{}", service.number_in("broker.port").expect("the broker has a port"));
        (service, Brokers { address, replicas: 1 })
    }

    pub(crate) fn postgres() -> (Self, Server) {
        let service = Self::new("postgres");
        service.start();
        let port = service.number_in("server.port").expect("the server has a port") as u16;
        (service, Server { host: "127.0.0.1".into(), port, user: "postgres".into() })
    }

    pub(crate) fn clickhouse() -> (Self, ClickHouse) {
        let service = Self::new("clickhouse");
        service.start();
        let port = service.number_in("http.port").expect("the server has a port");
        (service, ClickHouse::at(&format!("http://127.0.0.1:{port}")))
    }

    /// Gives its port.
    pub(crate) fn clickhouse_secure() -> (Self, i32) {
        let service = Self::new("clickhouse_secure");
        service.start();
        let port = service.number_in("http.port").expect("the server has a port");
        (service, port)
    }

    fn new(name: &'static str) -> Self {
        let service = Self { name, parent: TempDir::new().expect("a folder is made") };
        fs::create_dir(service.path("")).expect("a folder is made");
        service
    }

    /// Within the service's folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.parent.path().join(self.name).join(name)
    }

    fn number_in(&self, file: &str) -> Option<i32> {
        fs::read_to_string(self.path(file)).ok()?.split_whitespace().next()?.parse().ok()
    }

    fn script(&self, action: &str) -> Result<(), String> {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/services"));
        command.args([action, self.name]).env("DGKAFKA_SERVICES_DIR", self.parent.path());
        let output = command.output().map_err(|error| error.to_string())?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }

    pub(crate) fn start(&self) {
        self.script("start").expect("the service starts");
    }

    pub(crate) fn stop(&self) {
        self.script("stop").expect("the service stops");
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.number_in("process").expect("the service runs")), signal).expect("the signal is sent");
    }

    /// Ends it with no chance to put its files in order.
    pub(crate) fn crash(&self) {
        // SIGKILL would leave PostgreSQL's other processes behind.
        self.signal(if self.name == "postgres" { Signal::SIGQUIT } else { Signal::SIGKILL });
        self.stop();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // A frozen process would not hear the request to stop.
        if let Some(pid) = self.number_in("process") {
            let _ = kill(Pid::from_raw(pid), Signal::SIGCONT);
        }
        let _ = self.script("stop");
    }
}
