//! Where the database is, gathered as libpq would: the config first, then the `PG*` variables.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::{file, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Postgres,
    ClickHouse,
}

/// Has no `Debug`, because it holds passwords.
#[derive(Clone)]
pub struct Database {
    pub engine: Engine,
    /// Each a host name or a socket folder, and a port.
    pub servers: Vec<(String, u16)>,
    pub name: String,
    pub user: String,
    pub password: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ssl_mode: SslMode,
    pub ssl_cert: Option<PathBuf>,
    pub ssl_key: Option<PathBuf>,
    pub ssl_password: Option<String>,
    /// Without it, the modes that verify trust the system's authorities.
    pub ssl_root_cert: Option<PathBuf>,
    pub ssl_crl: Option<PathBuf>,
    /// The remaining connection keywords.
    pub other: BTreeMap<String, String>,
}

pub(super) type Settings = BTreeMap<String, String>;

/// Among the settings, it marks those of ClickHouse. No URL can have such a parameter.
const SCHEME: &str = "=scheme";

const VARIABLES: [(&str, &str); 18] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];

impl Database {
    /// One with a variable that is not set yet passes.
    pub fn check_url(url: &str) -> Result<(), String> {
        values::expand(url).map_or(Ok(()), |url| url_settings(url.trim()).map(drop))
    }

    pub(super) fn new(written: &file::Connection) -> Result<Self, String> {
        let mut settings = written_settings(written)?;
        settings.retain(|_, value| !value.is_empty());
        if let Some(scheme) = settings.remove(SCHEME) {
            return super::clickhouse::database(&scheme, settings);
        }
        if !settings.contains_key("host") && env::var_os("PGSERVICE").is_some_and(|name| !name.is_empty()) {
            return Err("PGSERVICE is set, but service files are not read; give the host in dgkafka.url".into());
        }
        for (keyword, variable) in VARIABLES {
            if let Some(value) = env::var(variable).ok().filter(|value| !value.is_empty()) {
                settings.entry(keyword.into()).or_insert(value);
            }
        }
        let trusts_system = settings.get("sslrootcert").is_some_and(|roots| roots == "system");
        let addresses = settings.get("hostaddr").cloned();
        let mut take = |keyword: &str| settings.remove(keyword);
        let user = take("user").or_else(|| whoami::username().ok()).ok_or("dgkafka.user is missing")?;
        let ssl_mode = match take("sslmode") {
            Some(mode) => ssl_mode(&mode)?,
            None if trusts_system => SslMode::VerifyFull,
            None if written.url.is_some() => SslMode::Prefer,
            None => SslMode::Require,
        };
        if trusts_system && ssl_mode != SslMode::VerifyFull {
            return Err("sslrootcert = \"system\" protects nothing unless sslmode is verify-full".into());
        }
        let mut path = |keyword: &str, in_home: &str| {
            let usual = env::home_dir().map(|home| home.join(in_home)).filter(|path| path.exists());
            take(keyword).map(PathBuf::from).or(usual)
        };
        Ok(Self {
            engine: Engine::Postgres,
            password_file: path("passfile", ".pgpass"),
            ssl_cert: path("sslcert", ".postgresql/postgresql.crt"),
            ssl_key: path("sslkey", ".postgresql/postgresql.key"),
            ssl_root_cert: path("sslrootcert", ".postgresql/root.crt").filter(|_| !trusts_system),
            ssl_crl: path("sslcrl", ".postgresql/root.crl"),
            ssl_password: take("sslpassword"),
            servers: servers(&take("host").or(addresses).unwrap_or_default(), &take("port").unwrap_or_default())?,
            name: take("dbname").unwrap_or_else(|| user.clone()),
            password: take("password"),
            user,
            ssl_mode,
            other: settings,
        })
    }
}

fn written_settings(written: &file::Connection) -> Result<Settings, String> {
    let expanded = |key: &str, value| values::expanded(value).map_err(|why| format!("dgkafka.{key} {why}"));
    let mut settings = match &written.url {
        Some(url) => url_settings(expanded("url", url)?.trim()).map_err(|why| format!("dgkafka.url {why}"))?,
        None => Settings::new(),
    };
    let keys = [
        ("database", &written.database),
        ("user", &written.user),
        ("host", &written.host),
        ("port", &written.port),
        ("password", &written.password),
        ("sslmode", &written.sslmode),
        ("sslcert", &written.sslcert),
        ("sslkey", &written.sslkey),
        ("sslrootcert", &written.sslrootcert),
        ("connect_timeout", &written.connect_timeout),
    ];
    for (key, value) in keys {
        let Some(value) = value else { continue };
        if written.url.is_some() && matches!(key, "database" | "user" | "host" | "port") {
            return Err(format!("dgkafka.url takes the place of dgkafka.{key}; keep one of the two"));
        }
        let keyword = if key == "database" { "dbname" } else { key };
        let value = expanded(key, value)?;
        if !value.is_empty() {
            settings.insert(keyword.into(), value);
        }
    }
    Ok(settings)
}

/// General URL parsers refuse PostgreSQL's lists of hosts. No error quotes any part of the URL.
fn url_settings(url: &str) -> Result<Settings, String> {
    const FORM: &str = "must look like postgres://user:password@host:5432/database or, for ClickHouse, http(s)://user:password@host:8123/database, with any of @ / ? % in the password percent-encoded";
    let decode = |text: &str| percent_decode_str(text).decode_utf8().map(String::from).map_err(|_| FORM);
    let (scheme, rest) = url.split_once("://").ok_or(FORM)?;
    let scheme = match scheme.to_lowercase().as_str() {
        "postgres" | "postgresql" => "",
        "http" => "http",
        "https" => "https",
        _ => return Err(FORM.into()),
    };
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    // The tail of a password that holds a `/` or `?` would otherwise be shown as a name.
    let is_in_a_value = authority.contains('@') && query.split('@').next().is_some_and(|start| start.contains('='));
    if (path.contains('@') || query.contains('@') && !is_in_a_value) && authority.contains(':') {
        return Err(FORM.into());
    }
    let (login, addresses) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = addresses
        .split(',')
        .map(|address| address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let parts = [
        (SCHEME, scheme),
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", path.trim_start_matches('/')),
    ];
    let parameters = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').ok_or(FORM));
    let pairs = parts.into_iter().map(Ok).chain(parameters);
    pairs.map(|pair| Ok((pair?.0.to_owned(), decode(pair?.1)?))).collect()
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn servers(hosts: &str, ports: &str) -> Result<Vec<(String, u16)>, String> {
    let hosts: Vec<&str> = hosts.split(',').map(str::trim).collect();
    let ports: Vec<&str> = ports.split(',').map(str::trim).collect();
    if ports.len() != 1 && ports.len() != hosts.len() {
        return Err("the database needs one port, or one for each host".into());
    }
    let server = |(host, port): (&&str, &&str)| {
        let port = if port.is_empty() { Ok(5432) } else { port.parse() };
        let port = port.map_err(|_| "the database's port must be a number up to 65535")?;
        Ok((if host.is_empty() { "localhost" } else { host }.to_owned(), port))
    };
    hosts.iter().zip(ports.iter().cycle()).map(server).collect()
}

pub(super) fn ssl_mode(name: &str) -> Result<SslMode, String> {
    Ok(match name.trim().to_lowercase().as_str() {
        "disable" => SslMode::Disable,
        "allow" => SslMode::Allow,
        "prefer" => SslMode::Prefer,
        "require" => SslMode::Require,
        "verify-ca" => SslMode::VerifyCa,
        "verify-full" => SslMode::VerifyFull,
        _ => {
            return Err(format!(
                "sslmode must be disable, allow, prefer, require, verify-ca or verify-full, not {name:?}"
            ));
        }
    })
}
