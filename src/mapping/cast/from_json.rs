//! A JSON value as a column's value, where no cast says how: the rules of matching by name.

use super::input::checked_json;
use super::time::{self, Written};
use super::{from_text, nested};
use crate::format::json;
use crate::mapping::fault::{Context, Fault, Outcome};
use crate::mapping::operators::json_result;
use crate::model::{Decimal, MICROS_PER_DAY, MICROS_PER_SECOND, Type, Value};

/// PostgreSQL's own limit.
const MAX_DIMENSIONS: usize = 6;

pub(in crate::mapping) fn convert<'a>(json: &'a str, ty: &Type, context: &Context<'_>) -> Outcome<'a> {
    let is_temporal = ty.is_dated() || matches!(ty, Type::Time(_));
    match (json.as_bytes().first(), ty) {
        (Some(b'n'), _) => Ok(Value::Null),
        (_, Type::Json | Type::Jsonb) => checked_json(json.into(), ty),
        (_, Type::Map(_) | Type::Tuple(_)) => nested::convert(json, ty, context),
        // Where integers stand for truth.
        (Some(first @ (b't' | b'f')), Type::Int8) if !context.environment.runs_sql => {
            Ok(Value::Int((*first == b't').into()))
        }
        (Some(b'['), Type::Array(element)) => {
            let elements = json::elements(json).unwrap_or_default().into_iter();
            let convert = |json: &'a str| {
                if is_dimension(json, element) { Err(Fault::Unsure) } else { convert(json, element, context) }
            };
            elements.map(convert).collect::<Result<_, _>>().map(Value::Array)
        }
        (Some(b'-' | b'0'..=b'9'), _) if is_temporal => from_epoch(json, ty),
        // Many writers spell a whole number as 7.0.
        (Some(b'-' | b'0'..=b'9'), _) if ty.is_integer() => {
            let whole = json.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
            from_text(whole.map_or(json, |(whole, _)| whole).into(), ty, false, context)
        }
        // As text, an empty object would pass for an empty array.
        (Some(b'{'), Type::Array(_)) => Err(Fault::invalid(format!("a JSON object cannot fill a column of type {ty}"))),
        _ if ty.is_nested() => Err(nested::misfit(json, "an array")),
        _ => match as_text(json)? {
            Value::Text(text) if is_temporal => match Written::parse(&text, ty) {
                Some(written) if written.has_offset() => written.as_instant(ty),
                Some(written) => written.into_value(ty, &context.environment.zone),
                None => from_text(text, ty, false, context),
            },
            Value::Text(text) => from_text(text, ty, false, context),
            other => Ok(other),
        },
    }
}

/// Text from which the database gets the value that `convert` means.
pub(in crate::mapping) fn spell<'a>(json: &'a str, ty: &Type) -> Outcome<'a> {
    Ok(match spelled_parts(json, ty, 0)? {
        text @ (Value::Null | Value::Text(_)) => text,
        other => Value::text(other.to_string()),
    })
}

fn spelled_parts<'a>(json: &'a str, ty: &Type, depth: usize) -> Outcome<'a> {
    let element = ty.element();
    let is_temporal = element.is_dated() || matches!(element, Type::Time(_));
    match json.as_bytes().first() {
        Some(b'n') => Ok(Value::Null),
        Some(b'[') if matches!(ty, Type::Array(_)) && (depth == 0 || is_dimension(json, element)) => {
            if depth == MAX_DIMENSIONS {
                return Err(Fault::invalid("an array has more than 6 dimensions"));
            }
            let elements = json::elements(json).unwrap_or_default().into_iter();
            elements.map(|json| spelled_parts(json, ty, depth + 1)).collect::<Result<_, _>>().map(Value::Array)
        }
        _ if element.is_json() && depth > 0 => Ok(Value::text(json)),
        Some(b'-' | b'0'..=b'9') if is_temporal => from_epoch(json, element),
        _ => as_text(json),
    }
}

fn is_dimension(json: &str, element: &Type) -> bool {
    json.starts_with('[') && !element.is_json() && !matches!(element, Type::Array(_) | Type::Tuple(_) | Type::Map(_))
}

#[inline]
fn as_text(json: &str) -> Outcome<'_> {
    if json.starts_with(['{', '[']) {
        json::check_strings(json).map_err(Fault::invalid)?;
    }
    json_result(json, false, true)
}

fn from_epoch(number: &str, ty: &Type) -> Outcome<'static> {
    const YEAR_1: i128 = -62_135_596_800 * MICROS_PER_SECOND as i128;
    const YEAR_3001: i128 = 32_535_216_000 * MICROS_PER_SECOND as i128;
    /// Up to here a number is more likely a count of days, or a date such as 20240506.
    const DOUBTFUL_AS_DATE: i128 = 100_000_000 * MICROS_PER_SECOND as i128;
    let micros = Decimal::parse(number).and_then(|seconds| seconds.rescale(6)).map(|it| it.digits);
    match micros {
        Some(micros @ ..DOUBTFUL_AS_DATE)
            if *ty == Type::Date && micros > -DOUBTFUL_AS_DATE && micros % i128::from(MICROS_PER_DAY) != 0 =>
        {
            Err(Fault::invalid(format!(
                "{number} could be seconds, days or a date; say which in a mapping, such as (jdata->>'KEY')::date or date '1970-01-01' + (jdata->>'KEY')::integer"
            )))
        }
        Some(YEAR_1..YEAR_3001) if time::has_nanoseconds(ty) => {
            Decimal::parse(number).map(Value::Numeric).ok_or(Fault::Unsure)
        }
        Some(micros @ YEAR_1..YEAR_3001) => time::from_utc(micros as i64, ty),
        Some(micros @ YEAR_3001..) => {
            let unit = [1_000, 1_000_000].into_iter().find(|unit| micros / unit < YEAR_3001).unwrap_or(1_000_000_000);
            Err(Fault::invalid(format!(
                "{number} as epoch seconds is past the year 3000; if it has a finer unit, map it as to_timestamp((jdata->>'KEY')::numeric / {unit})"
            )))
        }
        _ => Err(Fault::range(number, ty)),
    }
}
