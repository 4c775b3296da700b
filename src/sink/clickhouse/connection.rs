//! Requests to the server, each under the settings that the guarantee rests on.

use std::time::{Duration, Instant};

use bytes::Bytes;
use clickhouse::{Client, Compression};
use hyper_openssl::client::legacy::HttpsConnector;
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use super::codes::{self, to_error};
use super::sql::{list, literal};
use crate::config::{Database, SslMode, is_loopback};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{patience, tls};

/// Far above any batch, which must be one block for its token to cover it.
const ENDLESS: &str = "1000000000";
/// Those that a server does not know are left out.
const PINNED: &[(&str, &str)] = &[
    ("async_insert", "0"),
    ("insert_deduplicate", "1"),
    ("deduplicate_insert", "enable"),
    ("deduplicate_blocks_in_dependent_materialized_views", "1"),
    ("materialized_views_ignore_errors", "0"),
    ("ignore_materialized_views_with_dropped_target_table", "0"),
    ("distributed_foreground_insert", "1"),
    ("skip_unavailable_shards", "0"),
    ("insert_distributed_one_random_shard", "0"),
    ("max_insert_threads", "1"),
    ("max_insert_block_size", ENDLESS),
    ("max_insert_block_size_bytes", "0"),
    ("min_insert_block_size_rows", ENDLESS),
    ("min_insert_block_size_bytes", "0"),
    ("input_format_max_block_size_bytes", "0"),
    ("input_format_parallel_parsing", "0"),
    ("input_format_connection_handling", "0"),
    ("input_format_allow_errors_num", "0"),
    ("input_format_allow_errors_ratio", "0"),
    ("input_format_skip_unknown_fields", "0"),
    ("input_format_defaults_for_omitted_fields", "1"),
    ("input_format_native_allow_types_conversion", "0"),
    ("input_format_binary_read_json_as_string", "1"),
    // In a JSON column, a string stays the string that it was.
    ("input_format_try_infer_dates", "0"),
    ("input_format_try_infer_datetimes", "0"),
    ("output_format_json_quote_64bit_integers", "0"),
    ("output_format_json_validate_utf8", "1"),
    ("throw_on_max_partitions_per_insert_block", "1"),
    ("lightweight_deletes_sync", "2"),
    ("use_query_cache", "0"),
    // An answer that a profile cut short would lack stored offsets, and their partitions would be loaded again.
    ("limit", "0"),
    ("read_overflow_mode", "throw"),
    ("result_overflow_mode", "throw"),
    ("timeout_overflow_mode", "throw"),
    ("sort_overflow_mode", "throw"),
    ("group_by_overflow_mode", "throw"),
    ("distinct_overflow_mode", "throw"),
    ("set_overflow_mode", "throw"),
    ("date_time_input_format", "best_effort"),
    ("date_time_output_format", "iso"),
    // Lists of de-duplication keys travel in the query.
    ("max_query_size", "268435456"),
];
/// The server closes an idle connection after three seconds or more.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
const PIECE_BYTES: usize = 1 << 20;

/// What it takes to open one more connection.
#[derive(Clone)]
pub(super) struct Server {
    pub database: Database,
    pub version: String,
    pub zone: String,
    /// RowBinary can name its columns' types and still leave values to their defaults.
    pub checks_row_types: bool,
    settings: Vec<(&'static str, &'static str)>,
}

pub(super) struct Connection {
    client: Client,
    runtime: Runtime,
}

impl Server {
    pub(super) fn probe(database: &Database) -> Result<Self> {
        let (version, zone, settings) = (String::new(), String::new(), Vec::new());
        let mut server = Self { database: database.clone(), version, zone, checks_row_types: false, settings };
        let sql = format!(
            "SELECT version(), timezone(), (SELECT groupArray((name, value)) FROM system.settings WHERE name IN ({})),
                (SELECT groupArray(name) FROM system.formats WHERE name = 'RowBinaryWithNamesAndTypesAndDefaults')",
            list(PINNED.iter().map(|(name, _)| literal(name)))
        );
        let answer = server.connect()?.row(&sql).map_err(|error| match codes::code_of(&error) {
            Some(codes::UNKNOWN_DATABASE) => {
                Error::new(error.kind, format!("database {} does not exist; create it", database.name))
            }
            _ => error,
        });
        let (known, formats): (Vec<(String, String)>, Vec<String>);
        (server.version, server.zone, known, formats) = answer
            .map_err(|error| error.context(format_args!("cannot connect to ClickHouse at {}", server.address())))?;
        if known.iter().all(|(name, _)| name != "distributed_foreground_insert") {
            return Err(Error::config(format!(
                "ClickHouse {} is too old; upgrade it to 24.3 or later",
                server.version
            )));
        }
        server.checks_row_types = !formats.is_empty();
        server.settings = PINNED.iter().copied().filter(|(name, _)| known.iter().any(|(it, _)| it == name)).collect();
        Ok(server)
    }

    pub(super) fn address(&self) -> String {
        let (host, port) = &self.database.servers[0];
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// On loopback it would only cost time.
    fn compresses(&self) -> bool {
        let (host, _) = &self.database.servers[0];
        self.database.other.get("compress").map_or(!is_loopback(host), |choice| choice == "1")
    }

    pub(super) fn connect(&self) -> Result<Connection> {
        let database = &self.database;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let seconds = database.other.get("connect_timeout").and_then(|it| it.parse().ok()).filter(|it| *it > 0);
        tcp.set_connect_timeout(Some(Duration::from_secs(seconds.unwrap_or(10))));
        let mut pool = legacy::Client::builder(TokioExecutor::new());
        pool.pool_idle_timeout(KEEP_ALIVE);
        let (scheme, client) = if database.ssl_mode == SslMode::Disable {
            ("http", Client::with_http_client(pool.build(tcp)))
        } else {
            let (builder, checks_name) = tls::builder(database, database.ssl_mode)?;
            let mut connector = HttpsConnector::with_connector(tcp, builder).map_err(tls::broken)?;
            connector.set_callback(move |connection, _| {
                connection.set_verify_hostname(checks_name);
                Ok(())
            });
            ("https", Client::with_http_client(pool.build(connector)))
        };
        let mut client = client
            .with_url(format!("{scheme}://{}", self.address()))
            .with_database(&database.name)
            .with_user(&database.user)
            .with_product_info("dgkafka", env!("CARGO_PKG_VERSION"))
            .with_compression(if self.compresses() { Compression::Lz4 } else { Compression::None })
            // Else an error could follow a status of success.
            .with_setting("wait_end_of_query", "1");
        if let Some(password) = &database.password {
            client = client.with_password(password);
        }
        self.settings.iter().for_each(|(name, value)| drop(client.set_setting(*name, *value)));
        Ok(Connection { client, runtime: patience::runtime()? })
    }
}

impl Connection {
    fn run<T>(&self, work: impl Future<Output = clickhouse::error::Result<T>>) -> Result<T> {
        patience::wait_for(&self.runtime, work)?.map_err(to_error)
    }

    pub(super) fn execute(&self, sql: &str) -> Result<()> {
        self.run(self.client.query_raw(sql).execute())
    }

    pub(super) fn bytes(&self, sql: &str, format: &str) -> Result<Bytes> {
        self.run(async { self.client.query_raw(sql).fetch_bytes(format)?.collect().await })
    }

    /// Each row is read as a tuple of its columns.
    pub(super) fn rows<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>> {
        self.rows_in(sql, "JSONCompactEachRow")
    }

    pub(super) fn rows_in<T: DeserializeOwned>(&self, sql: &str, format: &str) -> Result<Vec<T>> {
        let answer = self.bytes(sql, format)?;
        let rows: serde_json::Result<Vec<T>> = serde_json::Deserializer::from_slice(&answer).into_iter().collect();
        rows.map_err(|_| Error::new(ErrorKind::TargetDown, "the answer is cut short, or is not ClickHouse's"))
    }

    pub(super) fn row<T: DeserializeOwned>(&self, sql: &str) -> Result<T> {
        self.rows(sql)?.pop().ok_or_else(|| Error::new(ErrorKind::TargetDown, "the answer is empty"))
    }

    /// `statement` ends with its format. An insert that is cut off midway stores nothing.
    pub(super) fn insert(&self, statement: &str, settings: &[(&str, &str)], pieces: &[Bytes]) -> Result<()> {
        let started = Instant::now();
        self.run(async {
            let mut insert = self.client.insert_formatted_with(statement);
            for (name, value) in settings {
                insert = insert.with_setting(*name, *value);
            }
            for piece in pieces {
                for part in piece.chunks(PIECE_BYTES) {
                    insert.send(piece.slice_ref(part)).await?;
                }
            }
            insert.end().await
        })?;
        patience::note_write(started.elapsed());
        Ok(())
    }

    /// Stores `rows` unless rows with this token were stored before.
    pub(super) fn insert_once(&self, statement: &str, token: &str, rows: Vec<u8>) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.insert(statement, &[("insert_deduplication_token", token)], &[rows.into()])
    }
}
