//! Values in the RowBinary format. Every range is checked here, since the server wraps and clamps.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::kind::Kind;
use crate::model::{Decimal, Type, Value, Wide};

/// Why a value does not fit, in words that go on with the column's type.
type Misfit = &'static str;
const OUT_OF_RANGE: Misfit = "the value is out of range for";
const INVALID: Misfit = "the value is not valid for";

#[inline(always)]
pub(super) fn put_length(length: usize, out: &mut Vec<u8>) {
    match u8::try_from(length) {
        Ok(short @ ..0x80) => out.push(short),
        _ => prost::encoding::encode_varint(length as u64, out),
    }
}

#[inline(always)]
pub(super) fn put_bytes(bytes: impl AsRef<[u8]>, out: &mut Vec<u8>) {
    put_length(bytes.as_ref().len(), out);
    out.extend_from_slice(bytes.as_ref());
}

#[inline(always)]
fn put_integer(number: i64, width: usize, out: &mut Vec<u8>) {
    let end = out.len() + width;
    out.extend(number.to_le_bytes());
    out.resize(end, (number >> 63) as u8);
}

#[inline(always)]
pub(super) fn put_value(kind: &Kind, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let kind = match kind {
        Kind::Nullable(inner) => {
            out.push(value.is_null().into());
            if value.is_null() {
                return Ok(());
            }
            inner
        }
        other => other,
    };
    match (kind, value) {
        (Kind::String, Value::Text(text)) => put_bytes(text.as_bytes(), out),
        (Kind::Integer { width, range, .. }, Value::Int(number)) if range.contains(number) => {
            put_integer(*number, *width, out)
        }
        (Kind::Float(8), Value::Float8(number)) => out.extend(number.to_le_bytes()),
        _ => put_other(kind, value, out)?,
    }
    Ok(())
}

fn put_other(kind: &Kind, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Misfit> {
    match (kind, value) {
        (Kind::Time { width, decimals, seconds, .. }, Value::Timestamptz(micros)) => {
            let ticks = match *decimals {
                ..=6 => Some(micros / 10i64.pow(6 - decimals)),
                _ => micros.checked_mul(10i64.pow(decimals - 6)),
            };
            let fits = seconds.contains(&micros.div_euclid(1_000_000));
            put_integer(ticks.filter(|_| fits).ok_or(OUT_OF_RANGE)?, *width, out);
        }
        (Kind::Time { width, decimals, seconds, .. }, Value::Numeric(moment)) => {
            let ticks = moment.rescale(*decimals as i32).and_then(|it| i64::try_from(it.digits).ok());
            let fits = |ticks: &i64| seconds.contains(&ticks.div_euclid(10i64.pow(*decimals)));
            put_integer(ticks.filter(fits).ok_or(OUT_OF_RANGE)?, *width, out);
        }
        (Kind::Date { width, days }, Value::Date(day)) if days.contains(day) => put_integer(*day, *width, out),
        (Kind::Integer { width, ty: Type::Numeric(_), .. }, Value::Numeric(Decimal { digits, .. })) => {
            out.extend_from_slice(&digits.to_le_bytes()[..*width])
        }
        (Kind::Integer { width, wide_range, .. }, Value::Bytes(bytes)) => {
            Wide::from_le_slice(bytes).filter(|number| wide_range.contains(number)).ok_or(OUT_OF_RANGE)?;
            out.extend_from_slice(&bytes[..*width]);
        }
        (Kind::Integer { width, .. }, Value::Bool(truth)) => put_integer((*truth).into(), *width, out),
        (Kind::Integer { .. }, Value::Int(_)) | (Kind::Date { .. }, Value::Date(_)) => return Err(OUT_OF_RANGE),
        (Kind::Float(4), Value::Float4(number)) => out.extend(number.to_le_bytes()),
        (Kind::String, Value::Bytes(bytes)) => put_bytes(bytes, out),
        (Kind::FixedString(length), Value::Text(text)) => put_padded(text.as_bytes(), *length, out)?,
        (Kind::FixedString(length), Value::Bytes(bytes)) => put_padded(bytes, *length, out)?,
        (Kind::Uuid, Value::Uuid(bytes)) => out.extend(u128::from_be_bytes(*bytes).rotate_left(64).to_le_bytes()),
        (Kind::Enum { width, values }, Value::Text(label)) => {
            let by_number = || label.parse().ok().filter(|number| values.values().any(|it| it == number));
            put_integer(values.get(&**label).copied().or_else(by_number).ok_or(INVALID)?.into(), *width, out);
        }
        (Kind::Ipv4, Value::Text(text)) => {
            out.extend(text.parse::<Ipv4Addr>().map_err(|_| INVALID)?.to_bits().to_le_bytes())
        }
        (Kind::Ipv6, Value::Text(text)) => {
            let address = text.parse::<Ipv6Addr>().or_else(|_| text.parse().map(|it: Ipv4Addr| it.to_ipv6_mapped()));
            out.extend(address.map_err(|_| INVALID)?.octets());
        }
        (Kind::Json, Value::Text(json)) if json.trim_ascii_start().starts_with('{') => put_bytes(json.as_bytes(), out),
        (Kind::Array(element) | Kind::Map(element), Value::Array(elements)) => {
            put_length(elements.len(), out);
            elements.iter().try_for_each(|value| put_value(element, value, out))?;
        }
        (Kind::Tuple(members), Value::Array(values)) => {
            members.iter().zip(values).try_for_each(|((_, kind), value)| put_value(kind, value, out))?
        }
        (_, Value::Null) => return Err("a part of the value is null or missing, but is not Nullable in"),
        _ => return Err(INVALID),
    }
    Ok(())
}

fn put_padded(bytes: &[u8], length: usize, out: &mut Vec<u8>) -> Result<(), Misfit> {
    let lacking = length.checked_sub(bytes.len()).ok_or("the value is too long for")?;
    out.extend(bytes.iter().copied().chain(std::iter::repeat_n(0, lacking)));
    Ok(())
}

/// The value of a column that has no default. `None` if that is no value of the type.
pub(super) fn zero(kind: &Kind) -> Option<Vec<u8>> {
    match kind {
        Kind::Enum { values, .. } if values.values().all(|value| *value != 0) => None,
        Kind::Nullable(_) => Some(vec![1]),
        Kind::Json => Some(b"\x02{}".to_vec()),
        Kind::Tuple(members) => {
            members.iter().map(|(_, kind)| zero(kind)).collect::<Option<Vec<_>>>().map(|it| it.concat())
        }
        other => Some(vec![0; other.width().unwrap_or(1)]),
    }
}

#[inline(always)]
pub(super) fn take<'a>(count: usize, bytes: &mut &'a [u8]) -> &'a [u8] {
    let taken;
    (taken, *bytes) = bytes.split_at(count);
    taken
}

#[inline(always)]
pub(super) fn take_length(bytes: &mut &[u8]) -> usize {
    match bytes[0] {
        ..0x80 => take(1, bytes)[0].into(),
        _ => prost::encoding::decode_varint(bytes).unwrap_or_default() as usize,
    }
}

/// Takes a value that `put_value` wrote off the front of `bytes`.
pub(super) fn take_value<'a>(kind: &Kind, bytes: &mut &'a [u8]) -> &'a [u8] {
    let all = *bytes;
    let (times, parts) = match kind {
        Kind::Nullable(_) => (usize::from(take(1, bytes) == [0]), kind.parts()),
        Kind::Array(_) | Kind::Map(_) => (take_length(bytes), kind.parts()),
        Kind::Tuple(_) => (1, kind.parts()),
        _ => {
            take(kind.width().unwrap_or_else(|| take_length(bytes)), bytes);
            (0, Vec::new())
        }
    };
    for part in std::iter::repeat_n(&parts, times).flatten() {
        take_value(part, bytes);
    }
    &all[..all.len() - bytes.len()]
}
