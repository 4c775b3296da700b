//! Logs in as libpq would: each server in turn, with its `sslmode` and its password file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use openssl::error::ErrorStack;
use openssl::ssl::{SslConnector, SslFiletype, SslMethod, SslVerifyMode};
use openssl::x509::store::X509StoreBuilder;
use postgres_openssl::MakeTlsConnector;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::{Client, Config};

use super::sqlstate;
use crate::config::{Database, SslMode};
use crate::model::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn address(database: &Database) -> String {
    let servers: Vec<String> = database.servers.iter().map(|(host, port)| format!("{host}:{port}")).collect();
    format!("{}/{}", servers.join(","), database.name)
}

/// Must run on the runtime that will drive the connection.
pub(super) async fn connect(database: &Database) -> Result<Client> {
    let tls = tls(database).map_err(|error| Error::config(format!("cannot use the database's TLS files: {error}")))?;
    let mut failure = Error::config("no host is given");
    for (host, port) in &database.servers {
        let mut config = login(database, host, *port)?;
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let negotiations: &[Negotiation] = match database.ssl_mode {
            _ if host.starts_with('/') => &[Negotiation::Disable],
            SslMode::Disable => &[Negotiation::Disable],
            SslMode::Allow => &[Negotiation::Disable, Negotiation::Require],
            SslMode::Prefer => &[Negotiation::Prefer, Negotiation::Disable],
            _ => &[Negotiation::Require],
        };
        for (tries, negotiation) in negotiations.iter().enumerate() {
            let error = match tokio::time::timeout(timeout, config.ssl_mode(*negotiation).connect(tls.clone())).await {
                Ok(Ok((client, connection))) => {
                    tokio::spawn(connection);
                    return Ok(client);
                }
                Ok(Err(error)) => login_failure(&error),
                Err(_) => Error::new(ErrorKind::TargetDown, format!("no answer within {} seconds", timeout.as_secs())),
            };
            if tries == 0 {
                failure = error;
            }
            if failure.is_transient() {
                break;
            }
        }
    }
    Err(failure.context(format_args!("cannot connect to {}", address(database))))
}

fn login(database: &Database, host: &str, port: u16) -> Result<Config> {
    let quoted = |value: &str| value.replace('\\', "\\\\").replace('\'', "\\'");
    let others: Vec<String> =
        database.other.iter().map(|(keyword, value)| format!("{keyword}='{}'", quoted(value))).collect();
    let defaults = "application_name=dgkafka keepalives_idle=15 keepalives_interval=5 keepalives_retries=3";
    let config = format!("{defaults} {}", others.join(" ")).parse::<Config>();
    let mut config = config.map_err(|error| Error::config(format!("dgkafka.url: {}", sqlstate::describe(&error))))?;
    config.host(host).port(port).dbname(&database.name).user(&database.user);
    let from_file = || {
        filed_password(database.password_file.as_deref()?, [host, &port.to_string(), &database.name, &database.user])
    };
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
        || message.starts_with("authentication error");
    if is_refusal { Error::new(ErrorKind::Target, message) } else { sqlstate::to_error(error) }
}

fn tls(database: &Database) -> Result<MakeTlsConnector, ErrorStack> {
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    postgres_openssl::set_postgresql_alpn(&mut builder)?;
    match database.ssl_root_cert.as_deref().filter(|path| *path != Path::new("system")) {
        _ if database.ssl_mode == SslMode::Disable => return Ok(MakeTlsConnector::new(builder.build())),
        Some(roots) => {
            builder.set_cert_store(X509StoreBuilder::new()?.build());
            builder.set_ca_file(roots)?;
        }
        None if database.ssl_mode < SslMode::VerifyCa && database.ssl_root_cert.is_none() => {
            builder.set_verify(SslVerifyMode::NONE)
        }
        None => {
            if let Some(bundle) = openssl_probe::probe().cert_file {
                builder.set_ca_file(bundle)?;
            }
        }
    }
    if let Some(certificate) = &database.ssl_cert {
        builder.set_certificate_chain_file(certificate)?;
        builder.set_private_key_file(database.ssl_key.as_ref().unwrap_or(certificate), SslFiletype::PEM)?;
    }
    let mut connector = MakeTlsConnector::new(builder.build());
    // Anybody can get a certificate from a public authority, so those count only for the right name.
    let trusts_system = database.ssl_root_cert.as_deref().is_none_or(|path| path == Path::new("system"));
    let checks_name = database.ssl_mode == SslMode::VerifyFull || trusts_system;
    connector.set_callback(move |connection, _| {
        connection.set_verify_hostname(checks_name);
        Ok(())
    });
    Ok(connector)
}

/// The first line of a `.pgpass` file that matches host, port, database and user.
fn filed_password(path: &Path, mut wanted: [&str; 4]) -> Option<String> {
    if fs::metadata(path).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!("{} is ignored because others can read it; run chmod 600 on it", path.display());
        return None;
    }
    if wanted[0].starts_with('/') {
        wanted[0] = "localhost";
    }
    fs::read_to_string(path).ok()?.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = vec![String::new()];
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            match letter {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(letters.next()),
                other => fields.last_mut()?.push(other),
            }
        }
        let is_match = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.get(4).filter(|_| is_match).cloned()
    })
}
