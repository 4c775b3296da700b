//! Values on their way to a column. Text is borrowed from the message wherever it can be.

use std::borrow::Cow;
use std::fmt;

use chrono::DateTime;

use super::Decimal;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
/// 2000-01-01, from which PostgreSQL counts and towards which it rounds.
pub const POSTGRES_EPOCH_DAYS: i64 = 10_957;
pub const POSTGRES_EPOCH_MICROS: i64 = POSTGRES_EPOCH_DAYS * MICROS_PER_DAY;

/// Holds any integer of 256 bits, signed or not.
pub type Wide = bnum::Int<40>;

/// Dates count days, and timestamps microseconds, from 1970. They stay within the years 1 to 9999.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Numeric(Decimal),
    Float4(f32),
    Float8(f64),
    /// Also an enum's label, and the text of a json or jsonb value.
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Date(i64),
    Time(i64),
    Timestamp(i64),
    Timestamptz(i64),
    Uuid([u8; 16]),
    /// Of one dimension.
    Array(Vec<Value<'a>>),
}

impl<'a> Value<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(it) => Value::Bool(it),
            Self::Int(it) => Value::Int(it),
            Self::Numeric(it) => Value::Numeric(it),
            Self::Float4(it) => Value::Float4(it),
            Self::Float8(it) => Value::Float8(it),
            Self::Text(it) => Value::Text(it.into_owned().into()),
            Self::Bytes(it) => Value::Bytes(it.into_owned().into()),
            Self::Date(it) => Value::Date(it),
            Self::Time(it) => Value::Time(it),
            Self::Timestamp(it) => Value::Timestamp(it),
            Self::Timestamptz(it) => Value::Timestamptz(it),
            Self::Uuid(it) => Value::Uuid(it),
            Self::Array(it) => Value::Array(it.into_iter().map(Value::into_owned).collect()),
        }
    }
}

/// A spelling that PostgreSQL reads back as the same value under any settings.
impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => out.write_str("NULL"),
            Self::Bool(it) => write!(out, "{it}"),
            Self::Int(it) => write!(out, "{it}"),
            Self::Numeric(it) => write!(out, "{it}"),
            Self::Float4(it) => write!(out, "{it:e}"),
            Self::Float8(it) => write!(out, "{it:e}"),
            Self::Text(it) => out.write_str(it),
            Self::Bytes(it) => write!(out, "\\x{}", hex::encode(it)),
            Self::Date(days) => {
                let midnight = DateTime::from_timestamp_micros(days * MICROS_PER_DAY);
                write!(out, "{}", midnight.unwrap_or_default().date_naive())
            }
            Self::Time(micros) => {
                let (seconds, fraction) = (micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND);
                let fraction = format!(".{fraction:06}");
                let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
                write!(out, "{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            }
            Self::Timestamp(micros) => {
                let date = Self::Date(micros.div_euclid(MICROS_PER_DAY));
                write!(out, "{date} {}", Self::Time(micros.rem_euclid(MICROS_PER_DAY)))
            }
            Self::Timestamptz(micros) => write!(out, "{}+00", Self::Timestamp(*micros)),
            Self::Uuid(it) => write!(out, "{}", uuid::Uuid::from_bytes(*it)),
            Self::Array(elements) => {
                let spelled: Vec<String> = elements.iter().map(Value::as_element).collect();
                write!(out, "{{{}}}", spelled.join(","))
            }
        }
    }
}

impl Value<'_> {
    /// The spelling inside an array literal. An array there is a further dimension.
    fn as_element(&self) -> String {
        match self {
            Self::Null | Self::Array(_) => self.to_string(),
            _ => format!("\"{}\"", self.to_string().replace('\\', "\\\\").replace('"', "\\\"")),
        }
    }
}
