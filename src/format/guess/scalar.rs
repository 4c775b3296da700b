//! The narrowest type that holds every value seen, with room for those to come.

use chrono::{DateTime, NaiveDate, NaiveDateTime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bool,
    Integer,
    /// Exact, whatever its size or decimals.
    Decimal,
    /// Numbers that would be times from 1990 to 2100.
    Seconds,
    FractionalSeconds,
    Millis,
    Date,
    Timestamp,
    Timestamptz,
    Uuid,
    Text,
    Json,
}

impl Kind {
    pub(super) fn of_number(text: &str) -> Self {
        const YEARS: std::ops::Range<i64> = 631_152_000..4_102_444_800;
        match (text.parse::<i64>(), text.parse::<f64>()) {
            (Ok(number), _) if YEARS.contains(&number) => Self::Seconds,
            (Ok(number), _) if YEARS.contains(&(number / 1000)) => Self::Millis,
            (Ok(_), _) => Self::Integer,
            (_, Ok(number)) if YEARS.contains(&(number as i64)) => Self::FractionalSeconds,
            _ => Self::Decimal,
        }
    }

    /// Only spellings that cannot be read in two ways count as times.
    pub(super) fn of_text(text: &str) -> Self {
        let is_iso =
            text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-' && !text.starts_with("0000");
        let iso = text.replacen(' ', "T", 1);
        match text {
            _ if text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() => Self::Uuid,
            _ if !is_iso => Self::Text,
            _ if NaiveDate::parse_from_str(text, "%F").is_ok() => Self::Date,
            _ if NaiveDateTime::parse_from_str(&iso, "%FT%T%.f").is_ok() => Self::Timestamp,
            _ if DateTime::parse_from_str(&iso, "%FT%T%.f %#z").is_ok() => Self::Timestamptz,
            _ => Self::Text,
        }
    }

    /// In CSV, leading zeros and signs mark codes, which a number would change.
    pub(super) fn of_field(text: &str) -> Self {
        match text {
            _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Self::Bool,
            _ if text.starts_with(|it: char| it == '-' || it.is_ascii_digit())
                && !text.contains(['e', 'E'])
                && crate::format::json::validate(text).is_ok() =>
            {
                Self::of_number(text)
            }
            _ => Self::of_text(text),
        }
    }

    pub(super) fn join(self, other: Self) -> Self {
        use Kind::{Date, Decimal, FractionalSeconds, Integer, Json, Millis, Seconds, Text, Timestamp, Timestamptz};
        match (self, other) {
            _ if self == other => self,
            (Json, _) | (_, Json) => Json,
            (Seconds | FractionalSeconds, Seconds | FractionalSeconds) => FractionalSeconds,
            (Integer | Seconds | Millis, Integer | Seconds | Millis) => Integer,
            (
                Integer | Seconds | Millis | Decimal | FractionalSeconds,
                Integer | Seconds | Millis | Decimal | FractionalSeconds,
            ) => Decimal,
            (Date | Timestamp, Date | Timestamp) => Timestamp,
            (Date | Timestamp | Timestamptz, Date | Timestamp | Timestamptz) => Timestamptz,
            _ => Text,
        }
    }

    pub(super) fn sql_type(self) -> &'static str {
        match self {
            Self::Bool => "boolean",
            Self::Integer | Self::Seconds | Self::Millis => "bigint",
            Self::Decimal | Self::FractionalSeconds => "numeric",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Timestamptz => "timestamptz",
            Self::Uuid => "uuid",
            Self::Text => "text",
            Self::Json => "jsonb",
        }
    }
}

/// An id or a phone number can look like an epoch, so the name must speak of time too.
pub(super) fn names_a_time(column: &str) -> bool {
    const WORDS: [&str; 16] = [
        "t",
        "ts",
        "at",
        "on",
        "time",
        "timestamp",
        "date",
        "datetime",
        "epoch",
        "created",
        "updated",
        "modified",
        "expires",
        "since",
        "start",
        "end",
    ];
    !column.ends_with("id") && column.split('_').any(|word| WORDS.contains(&word) || word.ends_with("time"))
}
