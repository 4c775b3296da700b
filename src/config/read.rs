//! Reads a TOML file. Errors give the line's number but never its text, which may hold a secret.

use std::fs::File;
use std::io::{Read, read_to_string};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::model::{Error, Result};

const MAX_BYTES: u64 = 4 << 20;

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let name = path.display();
    let text = File::open(path)
        .and_then(|file| read_to_string(file.take(MAX_BYTES + 1)))
        .map_err(|error| Error::config(format!("cannot read {name} as a UTF-8 config file: {error}")))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(Error::config(format!("{name} is larger than 4 MiB; is it the config file?")));
    }
    toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|byte| *byte == b'\n').count();
        let hint = pasted(text.lines().nth(line - 1).unwrap_or_default());
        Error::config(format!("{name}, line {line}: {}{hint}", explain(error.message())))
    })
}

/// What a web page or a word processor leaves in a line, and the eye misses.
fn pasted(line: &str) -> &'static str {
    match line {
        _ if line.starts_with("```") => "; remove the code fence",
        _ if line.contains('\u{a0}') => "; the line has a no-break space, where TOML takes only a plain one",
        _ if line.contains(['“', '”', '‘', '’']) => {
            "; the line has curly quotes, where TOML takes only straight ones"
        }
        _ => "",
    }
}

fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => {
            let known: Vec<&str> = quoted.collect();
            let likeness = |other: &str| strsim::jaro_winkler(&key.to_lowercase(), other);
            let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            format!(
                "unknown key `{key}`; did you mean `{}`? This section takes: {}",
                nearest.unwrap_or(&key),
                known.join(", ")
            )
        }
        Some(key) if message.starts_with("missing field") => format!("this section needs `{key}`"),
        // The rest of such a message quotes the value.
        _ if message.starts_with("invalid ") && message.contains(", expected ") => match message
            .rsplit(", expected ")
            .next()
        {
            Some("u16") => "the value must be a whole number up to 65535, with no quotes".into(),
            Some("u32" | "usize") => "the value must be a whole number, with no sign or quotes".into(),
            Some(wanted) if !wanted.starts_with("struct") && wanted != "a map" => format!("the value must be {wanted}"),
            _ => "this must be a [section] with keys beneath it, not a single value".into(),
        },
        _ => message.trim().to_owned(),
    }
}
