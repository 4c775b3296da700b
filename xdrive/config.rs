//! xdrive.toml.

use std::collections::{BTreeMap, HashMap};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::bridge::Mount;
use crate::config::{Bridge, Cluster, expand, read_toml};
use crate::model::{Error, Result};
use crate::source;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    xdrive: Written,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    dir: PathBuf,
    port: Option<u16>,
    #[serde(default)]
    host: Vec<String>,
    sslcert: Option<PathBuf>,
    sslkey: Option<PathBuf>,
    max_connections: Option<usize>,
    idle_timeout: Option<u32>,
    #[serde(default)]
    mount: Vec<WrittenMount>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenMount {
    name: String,
    argv: Vec<String>,
    /// It was for the plugin's process, and there is none.
    #[serde(default, rename = "env")]
    _env: Option<toml::Value>,
}

pub(super) struct Config {
    pub dir: PathBuf,
    pub port: u16,
    pub hosts: Vec<String>,
    /// A certificate and its key, in place of the self-signed ones.
    pub certificate: Option<(PathBuf, PathBuf)>,
    pub max_connections: usize,
    pub idle_timeout: Duration,
    mounts: HashMap<String, Mount>,
    /// What was left out, for the log.
    pub remarks: Vec<String>,
}

impl Config {
    /// Relative paths start at the file's folder, so they mean the same wherever it is run.
    ///
    /// Mounts may need variables that whoever only stops the server has not set.
    pub(super) fn read(path: &Path, needs_mounts: bool) -> Result<Self> {
        let File { xdrive: written } = read_toml(path)?;
        let problem = |why: String| Error::config(format!("{}: {why}", path.display()));
        let folder = path::absolute(path).map_err(|error| problem(error.to_string()))?.with_file_name("");
        let (mut mounts, mut remarks) = (HashMap::new(), Vec::new());
        for WrittenMount { name, argv, .. } in written.mount.iter().filter(|_| needs_mounts) {
            let mount = mount(argv, &mut |remark| remarks.push(format!("mount {name}: {remark}")));
            let mount = mount.map_err(|why| problem(format!("mount {name}: {why}")))?;
            if mount.is_some_and(|mount| mounts.insert(name.clone(), mount).is_some()) {
                return Err(problem(format!("two mounts are named {name}")));
            }
        }
        let certificate = match (written.sslcert, written.sslkey) {
            (None, Some(_)) => return Err(problem("sslkey needs sslcert".into())),
            (certificate, key) => certificate.map(|it| (folder.join(&it), folder.join(key.unwrap_or(it)))),
        };
        if written.port == Some(0) {
            return Err(problem("port must not be 0".into()));
        }
        Ok(Self {
            dir: folder.join(written.dir),
            port: written.port.unwrap_or(Bridge::DEFAULT_PORT),
            hosts: if written.host.is_empty() { vec!["127.0.0.1".into()] } else { written.host },
            max_connections: written.max_connections.unwrap_or(100).max(1),
            idle_timeout: Duration::from_secs(written.idle_timeout.unwrap_or(3600).max(1).into()),
            certificate,
            mounts,
            remarks,
        })
    }

    pub(super) fn mount(&self, name: &str) -> Result<&Mount> {
        self.mounts.get(name).ok_or_else(|| {
            let mut names: Vec<&str> = self.mounts.keys().map(String::as_str).collect();
            names.sort_unstable();
            Error::config(format!("xdrive.toml has no Kafka mount named {name}; it has: {}", names.join(", ")))
        })
    }

    pub(super) fn cluster(&self, mount: &str, topics: &[String]) -> Result<Cluster> {
        let Mount { brokers, options } = self.mount(mount)?.clone();
        Ok(Cluster { brokers, options, topics: topics.to_vec() })
    }
}

/// `None` for a plugin that is not Kafka's. No error quotes an argument, which may be a secret.
fn mount(argv: &[String], remark: &mut dyn FnMut(String)) -> Result<Option<Mount>, String> {
    const FORM: &str = "argv must be the plugin, any \"-X\", \"key=value\" pairs, then the brokers";
    let [plugin, settings @ .., brokers] = argv else {
        return Err(FORM.into());
    };
    if !matches!(plugin.rsplit('/').next(), Some("xdr_kafka" | "xdr_kafkaoffset")) {
        remark("left out, since the only plugins are xdr_kafka and xdr_kafkaoffset".into());
        return Ok(None);
    }
    let mut options = BTreeMap::new();
    for pair in settings.chunks(2) {
        let (key, value) = pair.get(1).filter(|_| pair[0] == "-X").and_then(|it| it.split_once('=')).ok_or(FORM)?;
        let (key, value) = (key.trim().to_owned(), expand(value)?);
        let alone =
            Cluster { brokers: String::new(), options: [(key.clone(), value.clone())].into(), topics: Vec::new() };
        match source::kafka::check_settings(&alone) {
            Ok(()) => drop(options.insert(key, value)),
            Err(_) => remark(format!("-X {key} is left out, since dgkafka sets it itself")),
        }
    }
    if brokers.contains('=') || brokers.starts_with('-') || brokers.trim().is_empty() {
        return Err(FORM.into());
    }
    Ok(Some(Mount { brokers: expand(brokers)?, options }))
}
