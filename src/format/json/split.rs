//! Finds the documents in a message.

use std::ops::Range;

use jiter::Jiter;

use super::elements;
use super::strings::with_whole_characters;

/// Where the JSON starts. A schema registry's serializer puts a zero and a schema id before it.
pub fn without_registry_prefix(message: &[u8]) -> Range<usize> {
    let start = if message.len() > 5 && message[0] == 0 { 5 } else { 0 };
    start..message.len()
}

/// The elements of a top-level array, else the lines, else the whole, as ranges of `json`.
pub fn documents(json: &[u8]) -> Vec<Range<usize>> {
    let range_of = |part: &[u8]| {
        let start = part.as_ptr().addr() - json.as_ptr().addr();
        start..start + part.len()
    };
    if let Some(elements) = str::from_utf8(json).ok().and_then(elements) {
        return elements.into_iter().map(|it| range_of(it.as_bytes())).collect();
    }
    let lines = json.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let lines: Vec<&[u8]> = lines.filter(|line| !line.is_empty()).collect();
    // The inner lines of a pretty-printed document, even a broken one, are not documents.
    match lines.first() {
        Some(first) if !is_left_open(first) => lines.into_iter().map(range_of).collect(),
        _ => vec![range_of(json)],
    }
}

/// Whether `line` starts a document and ends before that does.
fn is_left_open(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    let whole = with_whole_characters(&text);
    let outcome = Jiter::new(whole.as_bytes()).next_skip();
    outcome.is_err_and(|error| error.index >= whole.len())
}
