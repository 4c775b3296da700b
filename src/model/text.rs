//! Users' text inside messages for people.

/// The start of a value, quoted.
pub fn excerpt(value: &str) -> String {
    match value.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &value[..end]),
        None => format!("{value:?}"),
    }
}

/// JSON that cannot steer a terminal, and means the same. Its encoder leaves DEL and the C1 controls as they are.
pub fn printable_json(json: &str) -> String {
    let is_raw = |letter: char| letter.is_control() && letter >= '\x7f';
    json.chars().map(|it| if is_raw(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() }).collect()
}

/// Text that cannot steer a terminal. Line breaks stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() && letter != '\n' {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}
