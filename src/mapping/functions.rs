//! Functions and operators of one operand.

use std::borrow::Cow;

use md5::{Digest, Md5};
use sha2::Sha256;

use super::cast::number::fit_integer;
use super::cast::time::checked_micros;
use super::fault::{Context, Fault, Outcome};
use super::operators::compare;
use crate::model::{Decimal, MICROS_PER_SECOND, POSTGRES_EPOCH_MICROS, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Function {
    Not,
    Negate(Type),
    In(Vec<Value<'static>>),
    Lower,
    Upper,
    Md5,
    Sha256,
    /// `convert_to(text, 'UTF8')`
    Utf8Bytes,
    /// `encode(bytes, 'hex')`
    Hex,
    ToTimestamp,
}

impl Function {
    pub(super) fn apply<'a>(&self, operand: Value<'a>, context: &Context<'_>) -> Outcome<'a> {
        let has_plain_case = |text: &str| context.environment.plain_ascii_case && text.is_ascii();
        Ok(match (self, operand) {
            (_, Value::Null) => Value::Null,
            (Self::Not, Value::Bool(truth)) => Value::Bool(!truth),
            (Self::Negate(ty), Value::Int(number)) => fit_integer(-i128::from(number), ty)?,
            (Self::Negate(_), Value::Numeric(number)) => {
                Value::Numeric(Decimal::from(0).checked_sub(number).ok_or(Fault::Unsure)?)
            }
            (Self::Negate(_), Value::Float4(number)) => Value::Float4(-number),
            (Self::Negate(_), Value::Float8(number)) => Value::Float8(-number),
            (Self::In(list), value) => is_in(&value, list)?,
            (Self::Lower, Value::Text(text)) if has_plain_case(&text) => Value::text(text.to_ascii_lowercase()),
            (Self::Upper, Value::Text(text)) if has_plain_case(&text) => Value::text(text.to_ascii_uppercase()),
            (Self::Lower, Value::Text(text)) if !context.environment.runs_sql => in_case(&text, char::to_lowercase),
            (Self::Upper, Value::Text(text)) if !context.environment.runs_sql => in_case(&text, char::to_uppercase),
            (Self::Md5, Value::Text(text)) => in_hex(&Md5::digest(text.as_bytes())),
            (Self::Md5, Value::Bytes(bytes)) => in_hex(&Md5::digest(bytes)),
            (Self::Sha256, Value::Bytes(bytes)) => Value::Bytes(Sha256::digest(bytes).to_vec().into()),
            (Self::Utf8Bytes, Value::Text(text)) => Value::Bytes(into_bytes(text)),
            (Self::Hex, Value::Bytes(bytes)) => in_hex(&bytes),
            (Self::ToTimestamp, Value::Float8(seconds)) if seconds.abs() < 1e12 => {
                // The server moves to its own epoch before it rounds.
                let shifted = seconds - (POSTGRES_EPOCH_MICROS / MICROS_PER_SECOND) as f64;
                let micros = (shifted * 1e6).round_ties_even() as i64 + POSTGRES_EPOCH_MICROS;
                Value::Timestamptz(checked_micros(micros)?)
            }
            _ => return Err(Fault::Unsure),
        })
    }
}

pub(super) fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    }
}

/// Letter by letter, as PostgreSQL does with C.UTF-8: one that would turn into several stays.
fn in_case<'a, L: ExactSizeIterator<Item = char>>(text: &str, change: fn(char) -> L) -> Value<'a> {
    let changed =
        |letter| Some(change(letter)).filter(|it| it.len() == 1).and_then(|mut it| it.next()).unwrap_or(letter);
    Value::text(text.chars().map(changed).collect::<String>())
}

fn is_in(value: &Value<'_>, list: &[Value<'_>]) -> Outcome<'static> {
    let mut otherwise = Value::Bool(false);
    for item in list {
        if item.is_null() {
            otherwise = Value::Null;
        } else if compare(value, item)?.is_eq() {
            return Ok(Value::Bool(true));
        }
    }
    Ok(otherwise)
}

/// `hex::encode` goes letter by letter, and takes nearly half as long as an md5.
fn in_hex<'a>(bytes: &[u8]) -> Value<'a> {
    let mut digits = vec![0; 2 * bytes.len()];
    hex::encode_to_slice(bytes, &mut digits).expect("there are two digits for each byte");
    Value::text(String::from_utf8(digits).expect("digits are ASCII"))
}
