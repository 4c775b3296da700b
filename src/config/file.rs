//! The config file as written. `docs/configuration.md` says what each key means.

use serde::Deserialize;
use toml::{Table, Value};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(default)]
    pub dgkafka: Connection,
    pub kafka: Kafka,
}

/// Any value is taken here, so that no type error can quote a secret.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Connection {
    pub url: Option<Value>,
    pub database: Option<Value>,
    pub user: Option<Value>,
    pub password: Option<Value>,
    pub host: Option<Value>,
    pub port: Option<Value>,
    pub sslmode: Option<Value>,
    pub sslcert: Option<Value>,
    pub sslkey: Option<Value>,
    pub sslrootcert: Option<Value>,
    pub connect_timeout: Option<Value>,
    pub xdrive_host: Option<Value>,
    pub xdrive_port: Option<Value>,
    pub xdrive_password: Option<Value>,
    pub xdrive_kafka_endpoint: Option<String>,
    pub xdrive_offset_endpoint: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kafka {
    pub input: Input,
    pub output: Output,
    #[serde(default)]
    pub commit: Commit,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub brokers: Option<Value>,
    pub topic: Value,
    pub consumer_group: Option<String>,
    pub format: Option<String>,
    pub delimiter: Option<String>,
    #[serde(default)]
    pub split: bool,
    pub start_from: Option<Value>,
    pub assignment: Option<String>,
    pub partition_num: Option<usize>,
    pub nwriter: Option<usize>,
    pub ext_read_table: Option<String>,
    pub ext_write_table: Option<String>,
    pub ext_offset_table: Option<String>,
    #[serde(default)]
    pub columns: Vec<Column>,
    #[serde(default)]
    pub options: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(default)]
    pub ignored: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Output {
    pub output_table: String,
    pub offset_table: Option<String>,
    pub reject_table: Option<String>,
    pub error_limit: Option<Value>,
    pub match_by_name: Option<bool>,
    pub add_columns: Option<Value>,
    pub filter: Option<String>,
    #[serde(default)]
    pub exclude: Vec<String>,
    pub mode: Option<String>,
    pub match_columns: Option<Value>,
    pub delete_when: Option<String>,
    pub dedup: Option<Dedup>,
    #[serde(default)]
    pub expectations: Vec<Expectation>,
    #[serde(default)]
    pub mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mapping {
    pub name: String,
    pub key: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Commit {
    pub max_row: Option<Value>,
    pub max_bytes: Option<Value>,
    pub minimal_interval: Option<Value>,
    pub writers: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Dedup {
    pub columns: Value,
    pub window: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expectation {
    pub name: String,
    pub expect: String,
    pub on_violation: Option<String>,
}
