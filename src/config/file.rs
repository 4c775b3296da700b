//! The config file as written. `docs/configuration.md` says what each key means.

use serde::Deserialize;
use toml::{Table, Value};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    #[serde(default)]
    pub dgkafka: Connection,
    pub kafka: Option<Sections>,
    pub kinesis: Option<Sections>,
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
pub(super) struct Sections {
    pub input: Input,
    pub output: Output,
    #[serde(default)]
    pub commit: Commit,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub brokers: Option<Value>,
    pub topic: Option<Value>,
    pub stream: Option<Value>,
    pub region: Option<Value>,
    pub endpoint_url: Option<Value>,
    pub role_arn: Option<Value>,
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

impl Input {
    pub(super) fn keys_of_another_source(&self, is_kinesis: bool) -> Vec<&'static str> {
        let kafka = [
            ("brokers", self.brokers.is_some()),
            ("topic", self.topic.is_some()),
            ("options", !self.options.is_empty()),
            ("nwriter", self.nwriter.is_some()),
            ("ext_read_table", self.ext_read_table.is_some()),
            ("ext_write_table", self.ext_write_table.is_some()),
            ("ext_offset_table", self.ext_offset_table.is_some()),
        ];
        let kinesis = [
            ("stream", self.stream.is_some()),
            ("region", self.region.is_some()),
            ("endpoint_url", self.endpoint_url.is_some()),
            ("role_arn", self.role_arn.is_some()),
        ];
        let foreign: &[_] = if is_kinesis { &kafka } else { &kinesis };
        foreign.iter().filter(|(_, is_written)| *is_written).map(|(key, _)| *key).collect()
    }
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
