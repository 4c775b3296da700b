//! What expressions can read of a message besides its value.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::fault::{Fault, Outcome};
use crate::config::MessageFormat;
use crate::model::{Message, Metadata, Type, Value};

pub(super) fn metadata_of(format: Option<&MessageFormat>) -> impl Iterator<Item = (&'static str, Metadata, Type)> {
    Metadata::all(format.is_some_and(|format| format.is_from_shards)).iter().cloned()
}

impl Metadata {
    pub(super) fn of(self, message: Message<'_>) -> Outcome<'_> {
        let value = match self {
            Self::Topic => Some(Value::text(&message.partition.topic)),
            Self::Partition => message.partition.id.parse().ok().map(Value::Int),
            Self::Offset => message.offset().as_i64().map(Value::Int),
            Self::Shard => Some(Value::text(&message.partition.id)),
            Self::Sequence => Some(Value::text(message.offset().with_index(0).to_string())),
            Self::Subsequence => Some(Value::Int(message.offset().index().into())),
            Self::Key => {
                let not_text = || Fault::invalid("the message's key is not text; map it as _key::bytea");
                let key = message.key().map(|key| as_text(key).ok_or_else(not_text));
                key.transpose()?.map(Value::text)
            }
            Self::KeyBytes => message.key().map(|key| Value::Bytes(Cow::Borrowed(key))),
            Self::Timestamp => message.timestamp().map(Value::Timestamptz),
            Self::Headers => Some(Value::text(headers_json(message))),
        };
        Ok(value.unwrap_or(Value::Null))
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// Bytes that are not text are spelled as bytea is.
pub fn spelled(bytes: &[u8]) -> String {
    as_text(bytes).map_or_else(|| Value::Bytes(bytes.into()).to_string(), str::to_owned)
}

/// An object of strings.
pub fn headers_json(message: Message<'_>) -> String {
    let headers = message.headers().into_iter();
    let members = headers.map(|header| (spelled(header.name), Json::from(header.value.map(spelled))));
    Json::Object(members.collect::<Map<_, _>>()).to_string()
}
