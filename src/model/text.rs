//! Users' text inside messages for people.

/// The start of a value, quoted.
pub fn excerpt(value: &str) -> String {
    match value.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &value[..end]),
        None => format!("{value:?}"),
    }
}

/// Control characters, and those that break a line or turn its direction.
fn is_steering(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON that cannot steer a terminal, and means the same. Its encoder escapes only the controls below DEL.
pub fn printable_json(json: &str) -> String {
    let is_raw = |letter: char| is_steering(letter) && letter >= '\x7f';
    json.chars().map(|it| if is_raw(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() }).collect()
}

/// Text that cannot steer a terminal. Line breaks stay.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_steering(letter) && letter != '\n' {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}
