//! Maps and tuples, which are filled from JSON objects and arrays.

use std::collections::HashSet;

use super::{from_json, from_text};
use crate::format::json;
use crate::mapping::fault::{Context, Fault, Outcome};
use crate::model::{Type, Value, excerpt};

pub(super) fn parse(text: &str, ty: &Type, context: &Context<'_>) -> Outcome<'static> {
    json::validate(text).map_err(|_| Fault::syntax(text, ty))?;
    from_json::convert(text.trim_ascii(), ty, context).map(Value::into_owned)
}

pub(super) fn misfit(json: &str, wanted: &str) -> Fault {
    Fault::invalid(format!("the column needs {wanted}: {}", excerpt(json)))
}

pub(super) fn convert<'a>(json: &'a str, ty: &Type, context: &Context<'_>) -> Outcome<'a> {
    let parts: Result<Vec<Value<'a>>, Fault> = match (ty, json::members(json)) {
        (Type::Map(types), Some(mut members)) => {
            json::check_strings(json).map_err(Fault::invalid)?;
            // As everywhere in a message, the last of a repeated key counts.
            let mut seen = HashSet::new();
            members.reverse();
            members.retain(|(key, _)| seen.insert(key.clone()));
            let pair = |(key, value): (String, &'a str)| {
                let key = from_text(key.into(), &types[0], false, context)?;
                Ok(Value::Array(vec![key, from_json::convert(value, &types[1], context)?]))
            };
            members.into_iter().rev().map(pair).collect()
        }
        (Type::Tuple(types), Some(members)) if types.iter().all(|(name, _)| name.is_some()) => {
            let member = |(name, ty): &(Option<String>, Type)| {
                let found = members.iter().rfind(|(key, _)| Some(key) == name.as_ref());
                from_json::convert(found.map_or("null", |(_, value)| value), ty, context)
            };
            types.iter().map(member).collect()
        }
        (Type::Tuple(types), _) => {
            let elements = json::elements(json).filter(|elements| elements.len() == types.len());
            let elements = elements.ok_or_else(|| misfit(json, &format!("a tuple of {} values", types.len())))?;
            elements.into_iter().zip(types).map(|(json, (_, ty))| from_json::convert(json, ty, context)).collect()
        }
        _ => Err(misfit(json, "a JSON object")),
    };
    parts.map(Value::Array)
}
