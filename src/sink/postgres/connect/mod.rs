//! Logs in as libpq would: each server in turn, with its `sslmode` and its password file.

mod password_file;

use std::time::Duration;

use postgres_openssl::MakeTlsConnector;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::{Client, Config};

use super::sqlstate;
use crate::config::{Database, SslMode};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// PgBouncer gives these the code of a broken connection, as it does all its errors.
const POOLER_REFUSALS: [&str; 6] = [
    "authentication failed",
    "login rejected",
    "no such database",
    "no such user",
    "SSL required",
    "unsupported startup parameter",
];

pub(super) fn address(database: &Database) -> String {
    let servers: Vec<String> = database.servers.iter().map(|(host, port)| format!("{host}:{port}")).collect();
    format!("{}/{}", servers.join(","), database.name)
}

fn connector(database: &Database, mode: SslMode) -> Result<MakeTlsConnector> {
    let (mut builder, checks_name) = tls::builder(database, mode)?;
    postgres_openssl::set_postgresql_alpn(&mut builder).map_err(tls::broken)?;
    let mut connector = MakeTlsConnector::new(builder.build());
    connector.set_callback(move |connection, _| {
        connection.set_verify_hostname(checks_name);
        Ok(())
    });
    Ok(connector)
}

/// Must run on the runtime that will drive the connection.
pub(super) async fn connect(database: &Database) -> Result<Client> {
    let (mut kind, mut reasons) = (ErrorKind::TargetDown, Vec::new());
    for (index, (host, port)) in database.servers.iter().enumerate() {
        let mode = if host.starts_with('/') { SslMode::Disable } else { database.ssl_mode };
        let error = match negotiate(login(database, index)?, mode, connector(database, mode)?).await {
            Ok(client) => return Ok(client),
            Err(error) if database.servers.len() > 1 => error.context(format_args!("{host}:{port}")),
            Err(error) => error,
        };
        kind = error.kind;
        reasons.push(error.to_string());
        // A later server that is down must not turn a refusal into something to wait out.
        if !error.is_transient() {
            break;
        }
    }
    Err(Error::new(kind, format!("cannot connect to {}: {}", address(database), reasons.join("; "))))
}

/// Where the mode allows both, a login that is refused with TLS is tried without, or the reverse.
async fn negotiate(mut config: Config, mode: SslMode, tls: MakeTlsConnector) -> Result<Client> {
    let (first, second) = match mode {
        SslMode::Disable => (Negotiation::Disable, None),
        SslMode::Allow => (Negotiation::Disable, Some((Negotiation::Require, "with TLS"))),
        SslMode::Prefer => (Negotiation::Prefer, Some((Negotiation::Disable, "without TLS"))),
        SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => (Negotiation::Require, None),
    };
    match (attempt(config.ssl_mode(first), tls.clone()).await, second) {
        (Err(refusal), Some((second, way))) if !refusal.is_transient() => {
            attempt(config.ssl_mode(second), tls).await.map_err(|error| {
                if error.message == refusal.message { error } else { error.context(format_args!("{refusal}; {way}")) }
            })
        }
        (outcome, _) => outcome,
    }
}

async fn attempt(config: &Config, tls: MakeTlsConnector) -> Result<Client> {
    let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
    let silence = |_| Error::new(ErrorKind::TargetDown, format!("no answer within {} seconds", timeout.as_secs()));
    let outcome = tokio::time::timeout(timeout, config.connect(tls)).await.map_err(silence)?;
    let (client, connection) = outcome.map_err(|error| login_failure(&error))?;
    tokio::spawn(connection);
    Ok(client)
}

fn login(database: &Database, index: usize) -> Result<Config> {
    let (host, port) = &database.servers[index];
    let setting = |(keyword, value): (&String, &String)| {
        let value = match (keyword.as_str(), value.as_str()) {
            ("hostaddr", list) => list.split(',').nth(index).filter(|address| !address.is_empty())?,
            // The driver lacks this one, and a primary that is read-only is of no use to a loader.
            ("target_session_attrs", "primary") => "read-write",
            (_, value) => value,
        };
        Some(format!("{keyword}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'")))
    };
    let others: Vec<String> = database.other.iter().filter_map(setting).collect();
    let defaults = "application_name=dgkafka keepalives_idle=15 keepalives_interval=5 keepalives_retries=3";
    let config = format!("{defaults} {}", others.join(" ")).parse::<Config>();
    let mut config = config.map_err(|error| Error::config(format!("dgkafka.url: {}", sqlstate::describe(&error))))?;
    config.host(host).port(*port).dbname(&database.name).user(&database.user);
    let port = port.to_string();
    let wanted = [host, &port, &database.name, &database.user].map(String::as_str);
    let from_file = || password_file::look_up(database.password_file.as_deref()?, wanted);
    if let Some(password) = database.password.clone().or_else(from_file) {
        config.password(password);
    }
    Ok(config)
}

fn login_failure(error: &tokio_postgres::Error) -> Error {
    let message = sqlstate::describe(error);
    if message.contains("server does not support TLS") {
        return Error::new(
            ErrorKind::Target,
            "the server does not offer TLS; turn it on there, or set sslmode = \"disable\"",
        );
    }
    if message.contains("password missing") {
        return Error::new(ErrorKind::Target, "the server wants a password; set dgkafka.password or PGPASSWORD");
    }
    // A handshake that the network cut has no reason from the TLS library.
    let is_refusal = message.contains("SSL routines") && !message.contains("unexpected eof")
        || message.starts_with("authentication error")
        || POOLER_REFUSALS.iter().any(|words| message.contains(words));
    if is_refusal { Error::new(ErrorKind::Target, message) } else { sqlstate::to_error(error) }
}
