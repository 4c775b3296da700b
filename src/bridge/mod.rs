//! What `dgkafka` and xdrive agree on, and `dgkafka`'s side of their talk.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{Bridge, Database, Job, MessageFormat, MessageOrigin, SslMode};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{self, BridgeAccess, BridgeHost, Sink};

/// The login that the secret belongs to. All others reach only their own jobs' topics.
pub const ADMINISTRATOR: &str = "admin";

/// Sent as the statement `XDRIVE '<json>'`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    /// Answered by a `Mount`.
    Mount(String),
    /// Answered by the password of the job's login.
    Register(Box<Registration>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mount {
    pub brokers: String,
    pub options: BTreeMap<String, String>,
}

/// A job as xdrive stores it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub id: String,
    pub login: String,
    /// Jobs of one database see each other's offsets.
    pub database: String,
    pub mount: String,
    pub offset_mount: Option<String>,
    pub topics: Vec<String>,
    pub group: String,
    pub format: MessageFormat,
    pub is_readable: bool,
    /// Zero if it has no write table.
    pub producers: usize,
}

/// Where the user who deploys an xdrive finds its secret.
pub fn secret_path(port: u16) -> Option<PathBuf> {
    Some(env::home_dir()?.join(format!(".config/dgkafka/xdrive-{port}.secret")))
}

/// Fills in the brokers and client settings of the job's mount, if the config gave no brokers.
pub fn with_brokers(mut job: Job) -> Result<Job> {
    if let (Some(bridge), MessageOrigin::Kafka(cluster)) = (&job.bridge, &mut job.input.origin)
        && cluster.brokers.is_empty()
    {
        let Mount { brokers, mut options } = ask(bridge, &Request::Mount(bridge.mount.clone()))?;
        options.append(&mut cluster.options);
        (cluster.brokers, cluster.options) = (brokers, options);
    }
    Ok(job)
}

/// Tells xdrive of the job, and gives what the database needs to reach its topics.
pub fn register(job: &Job, bridge: &Bridge, sink: &dyn Sink, host: &dyn BridgeHost) -> Result<BridgeAccess> {
    let [database, login, id] = host.bridge_identity(bridge)?;
    let registration = Registration {
        id: id.clone(),
        login: login.clone(),
        database,
        mount: bridge.mount.clone(),
        offset_mount: bridge.offset_table.as_ref().map(|_| bridge.offset_mount.clone()),
        topics: job.input.topics().to_vec(),
        group: sink.names().group.clone(),
        format: job.input.format.clone(),
        is_readable: bridge.read_table.is_some(),
        producers: if bridge.write_table.is_some() { bridge.producers } else { 0 },
    };
    Ok(BridgeAccess { password: ask(bridge, &Request::Register(registration.into()))?, login, job: id })
}

fn ask<T: DeserializeOwned>(bridge: &Bridge, request: &Request) -> Result<T> {
    let Bridge { host, port, .. } = bridge;
    let deployed = || Some(fs::read_to_string(secret_path(*port)?).ok()?.trim().to_owned());
    let password = bridge.password.clone().or_else(deployed).ok_or_else(|| {
        Error::config(format!(
            "this user has no secret for an xdrive on port {port}; run `xdrctl deploy` and `xdrctl start`, \
            or set dgkafka.xdrive_password to what is in the file `secret` in xdrive's dir"
        ))
    })?;
    let server = Database {
        engine: crate::config::Engine::Postgres,
        servers: vec![(host.clone(), *port)],
        name: "xdrive".into(),
        user: ADMINISTRATOR.into(),
        password: Some(password),
        password_file: None,
        ssl_mode: SslMode::Require,
        ssl_cert: None,
        ssl_key: None,
        ssl_root_cert: None,
        ssl_crl: None,
        ssl_password: None,
        // The certificate may be self-signed. This proves that its holder knows the secret.
        other: [("channel_binding".into(), "require".into())].into(),
    };
    let statement = format!("XDRIVE '{}'", serde_json::json!(request).to_string().replace('\'', "''"));
    let answer = sink::ask_server(&server, &statement).map_err(|error| match error.kind {
        ErrorKind::TargetDown => {
            Error::new(ErrorKind::SourceDown, format!("xdrive does not answer ({error}); run `xdrctl start`"))
        }
        _ => Error::new(ErrorKind::Source, format!("xdrive: {error}")),
    })?;
    serde_json::from_str(&answer).map_err(|_| {
        Error::new(ErrorKind::Source, format!("what listens at {host}:{port} is not this release's xdrive"))
    })
}
