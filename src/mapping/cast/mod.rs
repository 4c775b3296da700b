//! Casts between types, and the lengths and precisions that types impose.

pub(super) mod from_json;
mod input;
mod nested;
pub(super) mod number;
pub(super) mod time;
mod wide;

use std::borrow::Cow;

use super::fault::{Context, Fault, Outcome};
use crate::format::json;
use crate::model::{Type, Value, excerpt};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cast {
    from: Type,
    to: Type,
    /// Written in the mapping, so it cuts long text where storing it would fail.
    is_explicit: bool,
}

impl Cast {
    /// `None` if SQL has no such cast or the loader does not make it.
    ///
    /// Unlike SQL, text is assigned to a column of any type, as that type's input function reads it.
    pub(super) fn new(from: &Type, to: &Type, is_explicit: bool) -> Option<Self> {
        let exists = match (from, to) {
            _ if !from.is_known() || !to.is_known() => false,
            _ if to.is_nested() => from.is_text() || from.is_json(),
            (_, Type::Wide { .. }) => from.is_text() || from.is_number(),
            (Type::Array(from), Type::Array(to)) => {
                (is_explicit || !from.is_text() || to.is_text()) && Self::new(from, to, is_explicit).is_some()
            }
            (Type::Array(_), _) => false,
            _ if from.is_text() || to.is_text() || from.unbounded() == to.unbounded() => true,
            (Type::Timestamp(_) | Type::Timestamptz(_), Type::Time(_)) => true,
            (Type::Int4 | Type::Jsonb, Type::Bool) | (Type::Bool, Type::Int4) => is_explicit,
            (Type::Jsonb, _) if to.is_number() => is_explicit,
            _ => [Type::is_number, Type::is_dated, Type::is_json].iter().any(|family| family(from) && family(to)),
        };
        exists.then(|| Self { from: from.clone(), to: to.clone(), is_explicit })
    }

    pub(super) fn target(&self) -> &Type {
        &self.to
    }

    #[inline]
    pub(super) fn apply<'a>(&self, value: Value<'a>, context: &Context<'_>) -> Outcome<'a> {
        match value {
            Value::Text(text) if matches!(self.from, Type::Text) => {
                from_text(text, &self.to, self.is_explicit, context)
            }
            other => convert(other, &self.from, &self.to, self.is_explicit, context),
        }
    }
}

fn convert<'a>(value: Value<'a>, from: &Type, to: &Type, is_explicit: bool, context: &Context<'_>) -> Outcome<'a> {
    let zone = &context.environment.zone;
    match (value, from, to) {
        (Value::Null, ..) => Ok(Value::Null),
        (Value::Array(elements), ..) => {
            let convert = |element| convert(element, from.element(), to.element(), is_explicit, context);
            elements.into_iter().map(convert).collect::<Result<_, _>>().map(Value::Array)
        }
        (Value::Text(text), Type::Char(_), Type::Text | Type::Varchar(_)) => {
            from_text(text.trim_end_matches(' ').to_owned().into(), to, is_explicit, context)
        }
        (value @ Value::Text(_), Type::Jsonb, Type::Jsonb) => Ok(value),
        (Value::Text(text), ..) if to.is_nested() => from_text(text, to, is_explicit, context),
        (Value::Text(text), Type::Jsonb, _) => {
            let text = json::normalized(&text).map_err(Fault::invalid)?;
            match to {
                Type::Bool if text == "true" || text == "false" => Ok(Value::Bool(text == "true")),
                _ if to.is_text() || *to == Type::Json => from_text(text.into(), to, is_explicit, context),
                _ if to.is_number() && text.ends_with(|it: char| it.is_ascii_digit()) => {
                    number::convert(&number::parse(&text, &Type::Numeric(None))?, to)
                }
                // Releases differ over a JSON null.
                _ => Err(Fault::Unsure),
            }
        }
        (Value::Text(text), ..) => from_text(text, to, is_explicit, context),
        (value, ..) if to.is_text() => from_text(output(&value, context)?.into(), to, is_explicit, context),
        (value, _, Type::Wide { scale, is_exact }) => {
            let number = number::convert(&value, &Type::Numeric(None))?.to_string();
            // As in SQL, a number that is assigned to an integer is rounded.
            wide::parse(&number, *scale, *is_exact && *scale > 0, to)
        }
        (Value::Bool(truth), _, Type::Int4) => Ok(Value::Int(truth.into())),
        (Value::Int(number), _, Type::Bool) => Ok(Value::Bool(number != 0)),
        (value, ..) if to.is_number() => number::convert(&value, to),
        (value @ (Value::Bool(_) | Value::Uuid(_) | Value::Bytes(_)), ..) => Ok(value),
        (value, ..) => time::convert(&value, to, zone),
    }
}

/// What the type's input function makes of `text`.
#[inline]
fn from_text<'a>(text: Cow<'a, str>, to: &Type, is_explicit: bool, context: &Context<'_>) -> Outcome<'a> {
    match to {
        Type::Text | Type::Varchar(None) | Type::Char(None) => Ok(Value::Text(text)),
        Type::Varchar(Some(length)) if text.len() <= *length => Ok(Value::Text(text)),
        Type::Varchar(Some(length)) | Type::Char(Some(length)) => fit_text(text, *length, to, is_explicit, context),
        _ if to.is_number() => match number::parse(&text, to) {
            Err(Fault::Unsure) if !context.environment.runs_sql => number::parse_rare_float(&text, to),
            outcome => outcome,
        },
        Type::Wide { scale, is_exact } => wide::parse(&text, *scale, *is_exact, to),
        _ if to.is_nested() => nested::parse(&text, to, context),
        _ => input::parse(text, to, is_explicit, context),
    }
}

fn fit_text<'a>(
    mut text: Cow<'a, str>,
    length: usize,
    to: &Type,
    is_explicit: bool,
    context: &Context<'_>,
) -> Outcome<'a> {
    if let Some((end, _)) = text.char_indices().nth(length) {
        // SQL drops surplus spaces even in assignment.
        if text[end..].bytes().any(|byte| byte != b' ') {
            if !is_explicit {
                return Err(Fault::invalid(format!("value too long for type {to}: {}", excerpt(&text))));
            }
            context.cut_values.update(|count| count + 1);
        }
        match &mut text {
            Cow::Borrowed(borrowed) => *borrowed = &borrowed[..end],
            Cow::Owned(owned) => owned.truncate(end),
        }
    } else if matches!(to, Type::Char(_)) {
        let lacking = length - text.chars().count();
        if lacking > 0 {
            text.to_mut().extend(std::iter::repeat_n(' ', lacking));
        }
    }
    Ok(Value::Text(text))
}

/// The value cast to text.
fn output(value: &Value<'_>, context: &Context<'_>) -> Result<String, Fault> {
    let environment = context.environment;
    let text = match value {
        Value::Bool(_) | Value::Int(_) | Value::Numeric(_) | Value::Uuid(_) | Value::Time(_) => Some(value.to_string()),
        Value::Float4(_) | Value::Float8(_) if environment.short_floats => number::float_text(value),
        Value::Date(_) | Value::Timestamp(_) if environment.iso_dates => Some(value.to_string()),
        Value::Timestamptz(instant) if environment.iso_dates => time::zoned_text(*instant, &environment.zone),
        _ => None,
    };
    text.ok_or(Fault::Unsure)
}
