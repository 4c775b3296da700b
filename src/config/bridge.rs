//! The job's use of xdrive.

use super::{file, values};
use crate::model::TableName;

/// Has no `Debug`, because it holds the password.
#[derive(Clone)]
pub struct Bridge {
    pub host: String,
    pub port: u16,
    pub password: Option<String>,
    pub mount: String,
    pub offset_mount: String,
    /// How many producers serve the write table.
    pub producers: usize,
    pub read_table: Option<TableName>,
    pub write_table: Option<TableName>,
    pub offset_table: Option<TableName>,
}

impl Bridge {
    pub const DEFAULT_PORT: u16 = 7171;

    /// `None` if the job has no need of it.
    pub(super) fn new(connection: &file::Connection, input: &file::Input) -> Result<Option<Self>, String> {
        let setting = |key: &str, value: &Option<toml::Value>| {
            let text =
                value.as_ref().map(values::expanded).transpose().map_err(|why| format!("dgkafka.{key} {why}"))?;
            Ok::<_, String>(text.filter(|text| !text.is_empty()))
        };
        let table = |key: &str, name: &Option<String>| {
            let name = name.as_deref().filter(|name| !name.is_empty());
            name.map(TableName::parse).transpose().map_err(|why| format!("kafka.input.{key}: {why}"))
        };
        let (host, port) =
            (setting("xdrive_host", &connection.xdrive_host)?, setting("xdrive_port", &connection.xdrive_port)?);
        let is_named = host.is_some() || port.is_some() || connection.xdrive_kafka_endpoint.is_some();
        let port = port.map_or(Ok(Self::DEFAULT_PORT), |port| port.trim().parse());
        let bridge = Self {
            host: host.unwrap_or("127.0.0.1".into()),
            port: port.map_err(|_| "dgkafka.xdrive_port must be a number up to 65535")?,
            password: setting("xdrive_password", &connection.xdrive_password)?,
            mount: connection.xdrive_kafka_endpoint.clone().unwrap_or("kafka".into()),
            offset_mount: connection.xdrive_offset_endpoint.clone().unwrap_or("kafkaoffset".into()),
            producers: input.nwriter.unwrap_or(2).clamp(1, 64),
            read_table: table("ext_read_table", &input.ext_read_table)?,
            write_table: table("ext_write_table", &input.ext_write_table)?,
            offset_table: table("ext_offset_table", &input.ext_offset_table)?,
        };
        let names: Vec<&TableName> =
            [&bridge.read_table, &bridge.write_table, &bridge.offset_table].into_iter().flatten().collect();
        if names.iter().enumerate().any(|(index, name)| names[..index].contains(name)) {
            return Err("kafka.input: each ext_* table needs a name of its own".into());
        }
        if input.brokers.is_none() && !is_named && !bridge.has_tables() {
            return Err("kafka.input.brokers is missing; give the brokers as \"host:9092\"".into());
        }
        Ok((input.brokers.is_none() || bridge.has_tables()).then_some(bridge))
    }

    pub fn has_tables(&self) -> bool {
        self.read_table.is_some() || self.write_table.is_some() || self.offset_table.is_some()
    }
}
