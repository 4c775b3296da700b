//! The input functions of the types that are neither text nor numbers.

use std::borrow::Cow;

use super::from_text;
use super::number::trimmed;
use super::time::Written;
use crate::format::json;
use crate::mapping::fault::{Context, Fault, Outcome};
use crate::mapping::functions::into_bytes;
use crate::model::{Type, Value};

pub(super) fn parse<'a>(text: Cow<'a, str>, ty: &Type, is_explicit: bool, context: &Context<'_>) -> Outcome<'a> {
    match ty {
        Type::Bool => boolean(&text).map(Value::Bool).ok_or_else(|| Fault::syntax(&text, ty)),
        Type::Date | Type::Time(_) | Type::Timestamp(_) | Type::Timestamptz(_) => match Written::parse(&text, ty) {
            Some(written) => written.into_value(ty, &context.environment.zone),
            None if may_be_time(&text) => Err(Fault::Unsure),
            None => Err(Fault::syntax(&text, ty)),
        },
        Type::Uuid => uuid(&text),
        Type::Bytea if !text.contains('\\') => Ok(Value::Bytes(into_bytes(text))),
        Type::Bytea => {
            let bytes = text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok());
            bytes.map(|bytes| Value::Bytes(bytes.into())).ok_or(Fault::Unsure)
        }
        Type::Json | Type::Jsonb => {
            json::validate(&text).map_err(|_| Fault::syntax(&text, ty))?;
            checked_json(text, ty)
        }
        // A label may have been added since the type was looked up.
        Type::Enum(labelled) if labelled.labels.contains(&*text) => Ok(Value::Text(text)),
        Type::Array(element) => {
            let convert = |spelled: Option<String>| {
                spelled.map_or(Ok(Value::Null), |it| from_text(it.into(), element, is_explicit, context))
            };
            array_elements(&text, ty)?.into_iter().map(convert).collect::<Result<_, _>>().map(Value::Array)
        }
        _ => Err(Fault::Unsure),
    }
}

/// Valid JSON text as a value of `ty`.
pub(super) fn checked_json<'a>(text: Cow<'a, str>, ty: &Type) -> Outcome<'a> {
    if *ty == Type::Jsonb {
        json::check_strings(&text).and_then(|()| json::check_numbers(&text)).map_err(Fault::invalid)?;
    }
    Ok(Value::Text(text))
}

/// Without a digit, only a few words can name a time.
fn may_be_time(text: &str) -> bool {
    const WORDS: [&str; 7] = ["now", "today", "tomorrow", "yesterday", "epoch", "infinity", "allballs"];
    let lower = text.to_ascii_lowercase();
    text.bytes().any(|byte| byte.is_ascii_digit()) || WORDS.iter().any(|word| lower.contains(word))
}

fn boolean(text: &str) -> Option<bool> {
    const WORDS: [(&str, bool); 8] = [
        ("true", true),
        ("false", false),
        ("yes", true),
        ("no", false),
        ("on", true),
        ("off", false),
        ("1", true),
        ("0", false),
    ];
    let text = trimmed(text);
    let is_ambiguous = text.is_empty() || text.eq_ignore_ascii_case("o");
    let starts = |word: &str| word.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    WORDS.iter().find(|(word, _)| !is_ambiguous && starts(word)).map(|(_, truth)| *truth)
}

fn uuid(text: &str) -> Outcome<'static> {
    let is_plausible =
        || text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"-{}".contains(&byte));
    match uuid::Uuid::try_parse(text) {
        Ok(uuid) if !text.contains(':') => Ok(Value::Uuid(uuid.into_bytes())),
        _ if is_plausible() => Err(Fault::Unsure),
        _ => Err(Fault::syntax(text, &Type::Uuid)),
    }
}

/// The elements of a plain array literal of one dimension; `None` for each NULL.
fn array_elements(text: &str, ty: &Type) -> Result<Vec<Option<String>>, Fault> {
    let text = trimmed(text);
    if !text.starts_with('{') && !text.contains('=') {
        let hint = if text.starts_with('[') { "; to load a JSON array, map it with -> and no cast" } else { "" };
        return Err(Fault::invalid(format!("malformed array literal for type {ty}{hint}")));
    }
    let inside = text.strip_circumfix('{', '}');
    let inside = inside.filter(|inside| !inside.contains('\\')).ok_or(Fault::Unsure)?;
    if trimmed(inside).is_empty() {
        return Ok(Vec::new());
    }
    let mut in_quotes = false;
    let items = inside.split(|letter| {
        in_quotes ^= letter == '"';
        letter == ',' && !in_quotes
    });
    let element = |item: &str| match item.strip_circumfix('"', '"') {
        Some(quoted) if !quoted.contains('"') => Ok(Some(quoted.to_owned())),
        _ if item.is_empty() || item.contains(['"', '{', '}']) => Err(Fault::Unsure),
        _ => Ok((!item.eq_ignore_ascii_case("null")).then(|| item.to_owned())),
    };
    items
        .map(|item| item.trim_matches(' '))
        .map(|item| if trimmed(item) == item { element(item) } else { Err(Fault::Unsure) })
        .collect()
}
