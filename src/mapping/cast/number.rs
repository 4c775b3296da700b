//! Integers, decimals and floats: reading them, and turning one into another.

use std::num::IntErrorKind;

use crate::mapping::fault::{Fault, Outcome};
use crate::model::{Decimal, Type, Value};

/// Without the white space that C's `isspace` knows.
pub(super) fn trimmed(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\n', '\r', '\x0b', '\x0c'])
}

#[inline]
pub(super) fn parse(text: &str, ty: &Type) -> Outcome<'static> {
    match ty {
        Type::Numeric(_) => match Decimal::parse(text) {
            Some(number) => fit_decimal(number, ty),
            None => parse_unusual(text, ty),
        },
        Type::Float8 => match text.parse::<f64>() {
            Ok(number) if number.is_normal() || is_zero(text) => Ok(Value::Float8(number)),
            _ => parse_unusual(text, ty),
        },
        Type::Float4 => match text.parse::<f32>() {
            Ok(number) if number.is_normal() || is_zero(text) => Ok(Value::Float4(number)),
            _ => parse_unusual(text, ty),
        },
        _ => match text.parse::<i64>() {
            Ok(number) => fit_integer(number.into(), ty),
            Err(error) if matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) => {
                Err(Fault::range(text, ty))
            }
            Err(_) => parse_unusual(text, ty),
        },
    }
}

/// Plain digits with a point. With at most 15, they and the power of ten are exact, and so one division is.
#[inline(always)]
pub(in crate::mapping) fn short_float(text: &str) -> Option<f64> {
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (mut digits, mut point) = (0, None);
    (unsigned.len() <= POWERS.len() && unsigned.first()?.is_ascii_digit()).then_some(())?;
    for (at, byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(at + 1),
            _ => return None,
        }
    }
    let size = digits as f64 / POWERS[point.map_or(0, |point| unsigned.len() - point)];
    Some(if unsigned.len() < text.len() { -size } else { size })
}

fn is_zero(text: &str) -> bool {
    text.bytes().all(|byte| b"+-0.".contains(&byte))
}

/// Tells text that no release reads as a number from text that some release might.
#[cold]
fn parse_unusual(text: &str, ty: &Type) -> Outcome<'static> {
    if trimmed(text).len() < text.len() {
        return parse(trimmed(text), ty);
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| unsigned.starts_with(start));
    let consists_of = |others: &str| {
        unsigned.contains(|it: char| it.is_ascii_digit())
            && unsigned.chars().all(|it| it.is_ascii_digit() || others.contains(it))
    };
    let may_be_number = starts_with_any(&["0x", "0o", "0b"])
        || if ty.is_integer() {
            consists_of("_")
        } else {
            starts_with_any(&["nan", "inf"]) || consists_of("_.e+- \t\n\r\x0b\x0c")
        };
    Err(if may_be_number { Fault::Unsure } else { Fault::syntax(text, ty) })
}

/// NaN, the infinities and the tiniest floats, as today's PostgreSQL reads them.
#[cold]
pub(super) fn parse_rare_float(text: &str, ty: &Type) -> Outcome<'static> {
    let text = trimmed(text);
    let (value, number) = match (ty, text.parse::<f32>(), text.parse::<f64>()) {
        (Type::Float4, Ok(number), _) => (Value::Float4(number), number.into()),
        (Type::Float8, _, Ok(number)) => (Value::Float8(number), number),
        _ => return Err(Fault::Unsure),
    };
    let has_digits = text.split(['e', 'E']).next().is_some_and(|digits| digits.contains(|it| matches!(it, '1'..='9')));
    if has_digits && (number == 0.0 || number.is_infinite()) { Err(Fault::range(text, ty)) } else { Ok(value) }
}

#[inline]
pub(in crate::mapping) fn fit_integer(number: i128, ty: &Type) -> Outcome<'static> {
    let fits = match ty {
        Type::Int2 => i16::try_from(number).is_ok(),
        Type::Int4 => i32::try_from(number).is_ok(),
        _ => i64::try_from(number).is_ok(),
    };
    if fits { Ok(Value::Int(number as i64)) } else { Err(Fault::range(number, ty)) }
}

fn fit_decimal(number: Decimal, ty: &Type) -> Outcome<'static> {
    let Type::Numeric(Some((precision, scale))) = *ty else {
        return Ok(Value::Numeric(number));
    };
    let rounded = number.rescale(scale).ok_or(Fault::Unsure)?;
    if rounded.whole_digits().is_some_and(|digits| digits > precision - scale) {
        return Err(Fault::range(number, ty));
    }
    Ok(Value::Numeric(rounded))
}

pub(in crate::mapping) fn narrow_float(wide: f64) -> Outcome<'static> {
    let narrow = wide as f32;
    if narrow.is_infinite() && wide.is_finite() || narrow == 0.0 && wide != 0.0 {
        return Err(Fault::range(Value::Float8(wide), &Type::Float4));
    }
    Ok(Value::Float4(narrow))
}

pub(super) fn convert(value: &Value<'_>, to: &Type) -> Outcome<'static> {
    match (value, to) {
        (Value::Int(number), Type::Numeric(_)) => fit_decimal((*number).into(), to),
        (Value::Int(number), Type::Float4) => Ok(Value::Float4(*number as f32)),
        (Value::Int(number), Type::Float8) => Ok(Value::Float8(*number as f64)),
        (Value::Int(number), _) => fit_integer((*number).into(), to),
        (Value::Numeric(number), Type::Numeric(_)) => fit_decimal(*number, to),
        (Value::Numeric(number), Type::Float4 | Type::Float8) => parse(&number.to_string(), to),
        (Value::Numeric(number), _) => fit_integer(number.rescale(0).ok_or(Fault::Unsure)?.digits, to),
        (Value::Float4(number), _) => convert_float((*number).into(), f32::DIGITS, to),
        (Value::Float8(number), _) => convert_float(*number, f64::DIGITS, to),
        _ => Err(Fault::Unsure),
    }
}

fn convert_float(number: f64, digits: u32, to: &Type) -> Outcome<'static> {
    match to {
        Type::Float8 => Ok(Value::Float8(number)),
        Type::Float4 => narrow_float(number),
        Type::Numeric(_) => {
            // The server keeps only the digits that the float type guarantees.
            let rounded = Decimal::parse(&format!("{number:.*e}", digits as usize - 1));
            fit_decimal(rounded.ok_or(Fault::Unsure)?.without_trailing_zeros(), to)
        }
        _ if number.abs() < 1e30 => fit_integer(number.round_ties_even() as i128, to),
        _ => Err(Fault::range(Value::Float8(number), to)),
    }
}

/// The server's spelling, where all its releases and settings agree: few digits and no exponent.
pub(super) fn float_text(value: &Value<'_>) -> Option<String> {
    let (text, size, digits) = match value {
        Value::Float4(number) => (number.to_string(), f64::from(number.abs()), f32::DIGITS),
        Value::Float8(number) => (number.to_string(), number.abs(), f64::DIGITS),
        _ => return None,
    };
    let significant = text.trim_start_matches(['-', '0', '.']).replace('.', "").len();
    let is_plain = size == 0.0 || size.is_finite() && size > 1e-4;
    (is_plain && significant <= digits as usize).then_some(text)
}
