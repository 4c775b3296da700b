//! Where a job's Kinesis streams are.

use toml::Value;
use url::Url;

use super::{file, values};

/// What is left out comes from the AWS environment variables and files.
#[derive(Clone, Default)]
pub struct Streams {
    pub names: Vec<String>,
    pub region: Option<String>,
    pub endpoint_url: Option<String>,
    pub role_arn: Option<String>,
}

impl Streams {
    /// The errors start with the key.
    pub(super) fn new(written: &file::Input) -> Result<Self, String> {
        let names = written.stream.as_ref().ok_or("stream is missing; give the stream's name")?;
        let setting = |key: &str, value: &Option<Value>| {
            let text = value.as_ref().map(values::expanded).transpose().map_err(|why| format!("{key} {why}"))?;
            Ok::<_, String>(text.map(|text| text.trim().to_owned()))
        };
        Self {
            names: values::list(names).map_err(|why| format!("stream {why}"))?,
            region: setting("region", &written.region)?,
            endpoint_url: setting("endpoint_url", &written.endpoint_url)?,
            role_arn: setting("role_arn", &written.role_arn)?,
        }
        .checked()
    }

    /// An empty setting is refused, since leaving it out would lead to another endpoint or identity.
    pub fn checked(self) -> Result<Self, String> {
        if let Some(name) = self.names.iter().find(|name| name.len() > 128 || !values::is_topic_name(name)) {
            return Err(format!("stream {name:?} is no stream's name, which has up to 128 letters, digits and . _ -"));
        }
        if self.region.as_ref().is_some_and(|region| !values::is_topic_name(region)) {
            return Err("region must be a name such as \"eu-west-1\"".into());
        }
        let is_plain = |url: Url| {
            ["http", "https"].contains(&url.scheme()) && url.username().is_empty() && url.password().is_none()
        };
        if self.endpoint_url.as_ref().is_some_and(|url| !Url::parse(url).is_ok_and(is_plain)) {
            return Err("endpoint_url must be a URL such as \"http://localhost:4567\", with no user or password".into());
        }
        if self.role_arn.as_ref().is_some_and(|arn| !arn.starts_with("arn:") || !arn.contains(":role/")) {
            return Err("role_arn must be an ARN such as \"arn:aws:iam::111122223333:role/loader\"".into());
        }
        Ok(self)
    }
}
