//! Columns for JSON: nested objects are flattened, and arrays kept as jsonb.

use std::collections::{HashMap, HashSet};

use super::scalar::{Kind, names_a_time};
use super::{Column, Guess, unique_name};
use crate::format::json;

/// An object with more keys than this is a map, whose keys are data.
const MAX_KEYS: usize = 100;
const MAX_DEPTH: usize = 5;
const MAX_COLUMNS: usize = 1000;

/// All that was seen at one path.
#[derive(Default)]
struct Node {
    kind: Option<Kind>,
    /// In the order in which they first came.
    children: Vec<(String, Node)>,
    places: HashMap<String, usize>,
    has_objects: bool,
}

impl Node {
    fn see(&mut self, value: &str, depth: usize) {
        let kind = match value.as_bytes().first() {
            Some(b'n') | None => return,
            Some(b'{') if depth < MAX_DEPTH => return self.see_object(value, depth),
            Some(b'{' | b'[') => Kind::Json,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'"') => json::unquote(value).map_or(Kind::Text, |text| Kind::of_text(&text)),
            _ => Kind::of_number(value),
        };
        self.kind = Some(self.kind.map_or(kind, |seen| seen.join(kind)));
    }

    fn see_object(&mut self, object: &str, depth: usize) {
        self.has_objects = true;
        for (key, value) in json::members(object).unwrap_or_default().into_iter().filter(|(key, _)| !key.contains('\0'))
        {
            if self.children.len() > if depth == 0 { MAX_COLUMNS } else { MAX_KEYS } {
                self.kind = Some(Kind::Json);
                return;
            }
            let place = *self.places.entry(key.clone()).or_insert(self.children.len());
            if place == self.children.len() {
                self.children.push((key, Self::default()));
            }
            self.children[place].1.see(value, depth + 1);
        }
    }

    fn add_columns<'a>(&'a self, path: &mut Vec<&'a str>, taken: &mut HashSet<String>, columns: &mut Vec<Column>) {
        if self.kind.is_none() && !self.children.is_empty() {
            for (key, child) in &self.children {
                path.push(key);
                child.add_columns(path, taken, columns);
                path.pop();
            }
            return;
        }
        let name = unique_name(&path.join("_"), taken);
        let keys: Vec<String> = path.iter().map(|key| format!("'{}'", key.replace('\'', "''"))).collect();
        let (as_json, as_text) = match keys.split_last() {
            Some((last, parents)) => {
                let parent: String = parents.iter().map(|key| format!("->{key}")).collect();
                (format!("jdata{parent}->{last}"), format!("jdata{parent}->>{last}"))
            }
            None => ("jdata".into(), String::new()),
        };
        let (sql, remark) = match self.kind.filter(|_| !self.has_objects && !path.is_empty()) {
            None if !self.has_objects && !path.is_empty() => {
                (as_text, Some("It was always null, so its type is a guess."))
            }
            None | Some(Kind::Json) => (format!("NULLIF(({as_json})::text, 'null')::jsonb"), None),
            Some(Kind::Seconds | Kind::FractionalSeconds) if names_a_time(&name) => {
                (format!("to_timestamp(({as_text})::double precision)"), Some("Seconds since 1970."))
            }
            Some(Kind::Millis) if names_a_time(&name) => {
                (format!("to_timestamp(({as_text})::double precision / 1000)"), Some("Milliseconds since 1970."))
            }
            Some(Kind::Text) => (as_text, None),
            Some(kind) => (format!("({as_text})::{}", kind.sql_type()), None),
        };
        columns.push(Column { name, sql, remark });
    }
}

pub(super) fn guess(messages: &[Vec<u8>]) -> Option<Guess> {
    let is_container = |text: &&str| text.starts_with(['{', '[']) && json::validate(text).is_ok();
    let (mut whole, mut parts, mut is_json, mut holds_several) = (Vec::new(), Vec::new(), 0, 0);
    for message in messages {
        let body = &message[json::without_registry_prefix(message)];
        let text_of = |bytes| str::from_utf8(bytes).ok().map(str::trim_ascii).filter(is_container);
        let objects: Vec<&str> = json::documents(body)
            .into_iter()
            .filter_map(|part| text_of(&body[part]))
            .filter(|it| it.starts_with('{'))
            .collect();
        whole.extend(text_of(body));
        is_json += usize::from(text_of(body).is_some() || !objects.is_empty());
        holds_several += usize::from(!objects.is_empty() && text_of(body).is_none_or(|text| text.starts_with('[')));
        parts.extend(objects);
    }
    (2 * is_json > messages.len()).then_some(())?;
    let mut documents = if holds_several > 0 { parts } else { whole };
    if 2 * documents.iter().filter(|it| it.starts_with('{')).count() > documents.len() {
        documents.retain(|it| it.starts_with('{'));
    }
    let (mut root, mut columns) = (Node::default(), Vec::new());
    documents.iter().for_each(|document| root.see(document, 0));
    root.add_columns(&mut Vec::new(), &mut HashSet::new(), &mut columns);
    if columns.len() > MAX_COLUMNS {
        columns = vec![Column {
            name: "value".into(),
            sql: "jdata::jsonb".into(),
            remark: Some("There are too many keys for a column each."),
        }];
    }
    Some(Guess { format: "json", delimiter: None, split: holds_several > 0, columns, warnings: Vec::new() })
}
