//! The spellings of single config values. Errors leave out the key, which the caller knows.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use bytesize::ByteSize;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use toml::{Table, Value};

use super::{ErrorLimit, Sharing};
use crate::model::Start;

type Parsed<T> = Result<T, String>;

fn scalar(value: &Value) -> Parsed<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Datetime(time) => Ok(time.to_string()),
        Value::Array(_) | Value::Table(_) => Err("must be a single value".into()),
        other => Ok(other.to_string()),
    }
}

/// A connection setting, with each `${VARIABLE}` filled in. `$${` stands for `${`.
pub(super) fn expanded(value: &Value) -> Parsed<String> {
    expand(&scalar(value)?)
}

pub fn expand(text: &str) -> Parsed<String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        done += before;
        if before.ends_with('$') {
            done.push('{');
            rest = after;
            continue;
        }
        let (variable, after) =
            after.split_once('}').ok_or("has a `${` with no `}`; write `$${` to mean those characters")?;
        // Anything but a name may be a part of a secret.
        let is_name = variable.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        done += &env::var(variable).map_err(|_| match is_name {
            true => format!("needs the environment variable {variable}, which is not set"),
            false => "has a `${` with no variable's name; write `$${` to mean those characters".into(),
        })?;
        rest = after;
    }
    Ok(done + rest)
}

/// A list, or one text with commas.
pub(super) fn list(value: &Value) -> Parsed<Vec<String>> {
    let written = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut items: Vec<String> = Vec::new();
    for text in written {
        for item in expanded(text)?.split(',').map(str::trim) {
            if !item.is_empty() && !items.iter().any(|other| other == item) {
                items.push(item.to_owned());
            }
        }
    }
    if items.is_empty() { Err("is empty".into()) } else { Ok(items) }
}

pub(super) fn is_topic_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
}

/// TOML reads an unquoted `security.protocol` as nested tables; this undoes that.
pub(super) fn flattened(table: &Table) -> Parsed<BTreeMap<String, String>> {
    let mut settings = BTreeMap::new();
    for (key, value) in table {
        if let Value::Table(inner) = value {
            let inner = flattened(inner)?.into_iter();
            settings.extend(inner.map(|(rest, value)| (format!("{key}.{rest}"), value)));
        } else {
            settings.insert(key.clone(), expanded(value).map_err(|why| format!("{key} {why}"))?);
        }
    }
    Ok(settings)
}

pub(super) fn count(value: &Value) -> Parsed<usize> {
    let number = scalar(value)?.trim().parse().ok().filter(|number| *number > 0);
    number.ok_or_else(|| format!("must be a whole number above 0, not {value}"))
}

pub(super) fn size(value: &Value) -> Parsed<usize> {
    const MAX: u64 = 512 << 20;
    let bytes = scalar(value)?.trim().parse::<ByteSize>().ok().map(|size| size.0);
    let bytes = bytes.filter(|bytes| (1..=MAX).contains(bytes));
    bytes
        .map(|bytes| bytes as usize)
        .ok_or_else(|| format!("must be a size up to 512 MiB, such as 1000000 or \"8MB\", not {value}"))
}

/// Seconds, where a negative number means no wait, or a span such as "500ms".
pub(super) fn interval(value: &Value) -> Parsed<Duration> {
    let text = scalar(value)?;
    let span = match text.trim().parse::<f64>() {
        Ok(seconds) if seconds < 0.0 => Some(Duration::ZERO),
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    span.filter(|span| span.as_secs() <= 86_400)
        .ok_or_else(|| format!("must be seconds up to a day, a span such as \"500ms\", or -1, not {value}"))
}

pub(super) fn error_limit(value: &Value) -> Parsed<ErrorLimit> {
    let text = scalar(value)?;
    let limit = match text.trim().strip_suffix('%') {
        Some(percent) => {
            let percent = percent.trim().parse().ok();
            percent.filter(|it| (0.0..=100.0).contains(it)).map(ErrorLimit::Percent)
        }
        None => text.trim().parse().ok().map(ErrorLimit::Count),
    };
    limit.ok_or_else(|| format!("must be a count such as 100 or a share such as \"5%\", not {value}"))
}

pub(super) fn sharing(text: &str) -> Parsed<Sharing> {
    match text.trim().to_lowercase().as_str() {
        "all" => Ok(Sharing::All),
        "group" => Ok(Sharing::Group),
        _ => Err(format!("must be \"all\" or \"group\", not {text:?}")),
    }
}

pub(super) fn start(value: &Value) -> Parsed<Start> {
    let text = scalar(value)?;
    match text.trim().to_lowercase().as_str() {
        "earliest" => Ok(Start::Earliest),
        "latest" => Ok(Start::Latest),
        "group" => Ok(Start::Group),
        _ => parse_time(&text)
            .map(Start::Time)
            .map_err(|why| format!("must be earliest, latest, group or a time: {why}")),
    }
}

/// An ISO date or time, in UTC unless it has an offset, or the seconds or milliseconds since 1970.
pub fn parse_time(text: &str) -> Parsed<DateTime<Utc>> {
    let text = text.trim();
    let iso = text.to_uppercase().replacen(' ', "T", 1);
    let clocks = ["%FT%T%.f", "%FT%R"].into_iter();
    let zoned = clocks.clone().find_map(|clock| DateTime::parse_from_str(&iso, &format!("{clock} %#z")).ok());
    let plain = clocks.clone().find_map(|clock| NaiveDateTime::parse_from_str(&iso, clock).ok());
    let day = NaiveDate::parse_from_str(text, "%F").ok().map(|day| day.and_time(NaiveTime::MIN));
    // Eight digits could as well be a date, so only lengths that fit the years from 1973 on count.
    let epoch = text.parse().ok().and_then(|number| match text.len() {
        9 | 10 => DateTime::from_timestamp(number, 0),
        12 | 13 => DateTime::from_timestamp_millis(number),
        _ => (number == 0).then_some(DateTime::UNIX_EPOCH),
    });
    let time = zoned.map(|it| it.to_utc()).or(plain.or(day).map(|it| it.and_utc())).or(epoch);
    time.filter(|time| time.timestamp() >= 0).ok_or_else(|| {
        format!(
            "{text:?} is not a time from 1970 on such as 2024-05-06T07:08:09Z, nor seconds or milliseconds since then"
        )
    })
}
