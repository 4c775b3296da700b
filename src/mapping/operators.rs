//! Operators of two operands.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::cast::number::{fit_integer, narrow_float};
use super::cast::time::checked_date;
use super::fault::{Fault, Outcome};
use crate::format::json::{self, Step};
use crate::model::{Decimal, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operator {
    /// With the type of the result.
    Arithmetic(Arithmetic, Type),
    /// True for the listed orders.
    Comparison(&'static [Ordering]),
    Concat,
    Trim {
        start: bool,
        end: bool,
    },
    /// `->` and its kin, on JSON or by a key that is not fixed.
    Json {
        is_jsonb: bool,
        as_text: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub(super) fn apply<'a>(&self, left: Value<'a>, right: Value<'a>) -> Outcome<'a> {
        match (self, left, right) {
            (_, Value::Null, _) | (_, _, Value::Null) => Ok(Value::Null),
            (Self::Arithmetic(operation, ty), left, right) => operation.apply(&left, &right, ty),
            (Self::Comparison(orders), left, right) => Ok(Value::Bool(orders.contains(&compare(&left, &right)?))),
            (Self::Concat, Value::Text(left), Value::Text(right)) => Ok(Value::Text(left + right)),
            (Self::Trim { start, end }, Value::Text(text), Value::Text(letters)) => {
                let is_listed = |letter| letters.contains(letter);
                let kept = if *start { text.trim_start_matches(is_listed) } else { &text };
                let kept = if *end { kept.trim_end_matches(is_listed) } else { kept };
                Ok(Value::text(kept.to_owned()))
            }
            (Self::Json { is_jsonb, as_text }, Value::Text(json), key) => {
                let step = step_of(&key).ok_or(Fault::Unsure)?;
                json::check_strings(&json).map_err(Fault::invalid)?;
                if !is_jsonb && step.may_miscount() && json.matches('[').nth(1).is_some() {
                    return Err(Fault::Unsure);
                }
                let found = step.apply(&json, *is_jsonb);
                found.map_or(Ok(Value::Null), |found| Ok(json_result(found, *is_jsonb, *as_text)?.into_owned()))
            }
            _ => Err(Fault::Unsure),
        }
    }
}

pub(super) fn step_of(key: &Value<'_>) -> Option<Step> {
    let name = |value: &Value<'_>| matches!(value, Value::Text(_)).then(|| value.to_string());
    match key {
        Value::Int(index) => Some(Step::Index(*index)),
        Value::Array(path) => path.iter().map(name).collect::<Option<_>>().map(Step::Path),
        other => name(other).map(Step::Key),
    }
}

/// What `->`, or with `as_text` what `->>`, gives for the JSON text that it found.
#[inline]
pub(super) fn json_result(json: &str, is_jsonb: bool, as_text: bool) -> Outcome<'_> {
    let text = match json.as_bytes().first() {
        _ if !as_text => Ok(Cow::Borrowed(json)),
        Some(b'n') => return Ok(Value::Null),
        Some(b'"') => json::unquote(json),
        _ if is_jsonb => json::normalized(json).map(Cow::Owned),
        _ => Ok(Cow::Borrowed(json)),
    };
    text.map(Value::Text).map_err(Fault::invalid)
}

/// Orders two values of one type, neither of them NULL.
pub(super) fn compare(left: &Value<'_>, right: &Value<'_>) -> Result<Ordering, Fault> {
    use Value::{Bool, Bytes, Date, Float4, Float8, Int, Numeric, Text, Time, Timestamp, Timestamptz, Uuid};
    let order = match (left, right) {
        (Int(a), Int(b))
        | (Date(a), Date(b))
        | (Time(a), Time(b))
        | (Timestamp(a), Timestamp(b))
        | (Timestamptz(a), Timestamptz(b)) => a.partial_cmp(b),
        (Bool(a), Bool(b)) => a.partial_cmp(b),
        (Numeric(a), Numeric(b)) => a.compare(*b),
        (Float4(a), Float4(b)) => a.partial_cmp(b),
        (Float8(a), Float8(b)) => a.partial_cmp(b),
        (Text(a), Text(b)) => a.partial_cmp(b),
        (Bytes(a), Bytes(b)) => a.partial_cmp(b),
        (Uuid(a), Uuid(b)) => a.partial_cmp(b),
        _ => None,
    };
    order.ok_or(Fault::Unsure)
}

impl Arithmetic {
    fn apply(self, left: &Value<'_>, right: &Value<'_>, ty: &Type) -> Outcome<'static> {
        match (left, right) {
            (Value::Int(a) | Value::Date(a), Value::Int(b) | Value::Date(b)) => {
                let result = self.on_integers((*a).into(), (*b).into())?;
                if *ty == Type::Date { checked_date(result as i64) } else { fit_integer(result, ty) }
            }
            (Value::Numeric(a), Value::Numeric(b)) => self.on_decimals(*a, *b).map(Value::Numeric),
            // A float8 has digits enough that rounding twice changes no float4.
            (Value::Float4(a), Value::Float4(b)) => narrow_float(self.on_floats((*a).into(), (*b).into())?),
            (Value::Float8(a), Value::Float8(b)) => self.on_floats(*a, *b).map(Value::Float8),
            _ => Err(Fault::Unsure),
        }
    }

    fn check_divisor(self, is_zero: bool) -> Result<(), Fault> {
        if is_zero && matches!(self, Self::Divide | Self::Remainder) {
            return Err(Fault::invalid("division by zero"));
        }
        Ok(())
    }

    fn on_integers(self, a: i128, b: i128) -> Result<i128, Fault> {
        self.check_divisor(b == 0)?;
        Ok(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
        })
    }

    fn on_decimals(self, a: Decimal, b: Decimal) -> Result<Decimal, Fault> {
        self.check_divisor(b.digits == 0)?;
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
        };
        result.ok_or(Fault::Unsure)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<f64, Fault> {
        // Releases differ over infinities and NaN.
        if !a.is_finite() || !b.is_finite() {
            return Err(Fault::Unsure);
        }
        self.check_divisor(b == 0.0)?;
        let (result, may_be_zero) = match self {
            Self::Add => (a + b, true),
            Self::Subtract => (a - b, true),
            Self::Multiply => (a * b, a == 0.0 || b == 0.0),
            Self::Divide => (a / b, a == 0.0),
            Self::Remainder => return Err(Fault::Unsure),
        };
        if result.is_infinite() || result == 0.0 && !may_be_zero {
            return Err(Fault::invalid("the result is out of range for a float"));
        }
        Ok(result)
    }
}
