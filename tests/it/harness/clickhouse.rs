//! A ClickHouse server, reached by plain HTTP requests that share no code with the program under test.

use ureq::http::Uri;

use super::{DEADLINE, Server, service_variable};

/// Ends a row, as values may hold line breaks.
const ROW_END: &str = "\u{1e}";

#[derive(Clone)]
pub(crate) struct ClickHouse {
    /// With no path.
    pub url: String,
    pub agent: ureq::Agent,
}

impl ClickHouse {
    pub(crate) fn shared() -> Self {
        Self::at(service_variable("CLICKHOUSE_URL").trim_end_matches('/'))
    }

    pub(crate) fn at(url: &str) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).timeout_global(Some(DEADLINE));
        // A kept connection would not outlive a restart of the server.
        Self { url: url.into(), agent: config.proxy(None).max_idle_connections(0).build().into() }
    }

    pub(super) fn server(&self) -> Server {
        let uri: Uri = self.url.parse().expect("CLICKHOUSE_URL is a URL");
        let host = uri.host().expect("CLICKHOUSE_URL has a host").into();
        Server { host, port: uri.port_u16().unwrap_or(80), user: "default".into() }
    }

    pub(super) fn url_at(&self, server: &Server, database: &str) -> String {
        let login = self.url.rfind('@').map_or("http://", |at| &self.url[..=at]);
        format!("{login}{}:{}/{database}", server.host, server.port)
    }

    /// The reply's body, which is the error if the statement failed.
    pub(crate) fn post(&self, parameters: &[(&str, &str)], body: &[u8]) -> Result<String, String> {
        let request = self.agent.post(&self.url).query_pairs(parameters.iter().copied());
        let mut reply = request.query("wait_end_of_query", "1").send(body).map_err(|error| error.to_string())?;
        let bytes = reply.body_mut().with_config().read_to_vec().map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if reply.status().is_success() { Ok(text) } else { Err(text) }
    }

    /// Each row as the server spells it, with `|` between values and `NULL` for a null.
    pub(crate) fn rows(&self, database: &str, sql: &str) -> Result<Vec<String>, String> {
        let parameters = [
            ("database", database),
            ("default_format", "CustomSeparated"),
            ("format_custom_escaping_rule", "Raw"),
            ("format_custom_field_delimiter", "|"),
            ("format_custom_row_after_delimiter", ROW_END),
            ("format_tsv_null_representation", "NULL"),
        ];
        Ok(self.post(&parameters, sql.as_bytes())?.split_terminator(ROW_END).map(String::from).collect())
    }
}
