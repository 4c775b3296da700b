//! Looks inside JSON text that is known to be valid, for what a scan has not already noted.

use jiter::Jiter;

use super::strings::with_whole_characters;

/// The right side of one of the operators `->` and `#>`.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(i64),
    /// Each is a key in an object and an index in an array.
    Path(Vec<String>),
}

impl Step {
    /// Whether the type json may find something else than `apply` does.
    ///
    /// It counts a negative index from the end of the first array at that depth, even one off the path.
    pub fn may_miscount(&self) -> bool {
        let is_negative = |key: &String| key.trim_ascii_start().parse::<i32>().is_ok_and(i32::is_negative);
        matches!(self, Self::Path(path) if path.iter().skip(1).any(is_negative))
    }

    pub fn apply<'a>(&self, json: &'a str, is_jsonb: bool) -> Option<&'a str> {
        let json = json.trim_ascii();
        match self {
            Self::Key(key) => values_of(json, key).pop(),
            // jsonb keeps a scalar as an array of one, and lets that show.
            Self::Index(0 | -1) if is_jsonb && !json.starts_with(['{', '[']) => Some(json),
            Self::Index(index) => element(json, *index),
            Self::Path(path) => follow(json, path, is_jsonb),
        }
    }
}

fn follow<'a>(json: &'a str, path: &[String], is_jsonb: bool) -> Option<&'a str> {
    let Some((first, rest)) = path.split_first() else {
        return Some(json);
    };
    if json.starts_with('[') {
        let index: i32 = first.trim_ascii_start().parse().ok()?;
        return follow(element(json, index.into())?, rest, is_jsonb);
    }
    // json keeps repeated keys, and finds the path under an earlier one too.
    let tried = if is_jsonb { 1 } else { usize::MAX };
    let values = values_of(json, first).into_iter().rev().take(tried);
    values.filter_map(|value| follow(value, rest, is_jsonb)).next()
}

fn values_of<'a>(json: &'a str, key: &str) -> Vec<&'a str> {
    let members = members(json).unwrap_or_default().into_iter();
    members.filter(|(name, _)| name == key).map(|(_, value)| value).collect()
}

fn element(json: &str, index: i64) -> Option<&str> {
    let elements = elements(json)?;
    let index = if index < 0 { index + elements.len() as i64 } else { index };
    elements.get(usize::try_from(index).ok()?).copied()
}

fn next_value<'a>(parser: &mut Jiter<'_>, json: &'a str) -> Option<&'a str> {
    let peek = parser.peek().ok()?;
    let start = parser.current_index();
    parser.known_skip(peek).ok()?;
    json.get(start..parser.current_index())
}

/// The text of each element, if `json` is an array.
pub fn elements(json: &str) -> Option<Vec<&str>> {
    let whole = with_whole_characters(json);
    let mut parser = Jiter::new(whole.as_bytes());
    let mut elements = Vec::new();
    let mut more = parser.next_array().ok()?;
    while more.is_some() {
        elements.push(next_value(&mut parser, json)?);
        more = parser.array_step().ok()?;
    }
    parser.finish().ok().map(|()| elements)
}

/// Each key with the text of its value, if `json` is an object.
pub fn members(json: &str) -> Option<Vec<(String, &str)>> {
    let whole = with_whole_characters(json);
    let mut parser = Jiter::new(whole.as_bytes());
    let mut members = Vec::new();
    let mut key = parser.next_object().ok()?.map(str::to_owned);
    while let Some(name) = key {
        members.push((name, next_value(&mut parser, json)?));
        key = parser.next_key().ok()?.map(str::to_owned);
    }
    Some(members)
}
