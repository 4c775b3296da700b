//! Where a ClickHouse server is. PostgreSQL's variables and files have no say in it.

use std::path::PathBuf;

use super::connection::{Settings, ssl_mode};
use super::{Database, Engine, SslMode};

pub(super) fn database(scheme: &str, mut settings: Settings) -> Result<Database, String> {
    let mut take = |keyword: &str| settings.remove(keyword);
    let is_secure = scheme == "https";
    let host = take("host").filter(|host| !host.contains(',')).ok_or("dgkafka.url must name one ClickHouse server")?;
    let port = take("port").map_or(Ok(if is_secure { 8443 } else { 8123 }), |port| port.parse());
    let usual_mode = if is_secure { SslMode::VerifyFull } else { SslMode::Disable };
    let mode = take("sslmode").map_or(Ok(usual_mode), |mode| ssl_mode(&mode))?;
    if is_secure && mode == SslMode::Disable || !is_secure && mode >= SslMode::Require {
        return Err(format!("dgkafka.sslmode does not go with {scheme}://; https:// is what turns TLS on"));
    }
    let database = Database {
        engine: Engine::ClickHouse,
        servers: vec![(host, port.map_err(|_| "the database's port must be a number up to 65535")?)],
        name: take("dbname")
            .or_else(|| take("database"))
            .map_or("default".into(), |it| it.trim_end_matches('/').into()),
        user: take("user").unwrap_or_else(|| "default".into()),
        password: take("password"),
        password_file: None,
        ssl_mode: if is_secure { mode } else { SslMode::Disable },
        ssl_cert: take("sslcert").map(PathBuf::from),
        ssl_key: take("sslkey").map(PathBuf::from),
        ssl_password: take("sslpassword"),
        ssl_root_cert: take("sslrootcert").filter(|roots| roots != "system").map(PathBuf::from),
        ssl_crl: take("sslcrl").map(PathBuf::from),
        other: settings,
    };
    let is_sound = |(key, value): (&String, &String)| match key.as_str() {
        "compress" => value == "0" || value == "1",
        "connect_timeout" => value.parse::<u32>().is_ok(),
        _ => false,
    };
    if !database.other.iter().all(is_sound) {
        return Err("for ClickHouse, dgkafka.url takes only compress=0 or 1, connect_timeout in seconds, and the ssl* parameters".into());
    }
    Ok(database)
}
