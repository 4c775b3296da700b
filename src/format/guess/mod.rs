//! Works out a topic's format and columns from a sample of its messages.

mod delimited;
mod nested;
mod scalar;
mod sheet;

use std::collections::HashSet;

pub use sheet::{Sheet, is_total};

pub struct Guess {
    pub format: &'static str,
    pub delimiter: Option<&'static str>,
    pub split: bool,
    pub columns: Vec<Column>,
    /// What the user should look at before loading.
    pub warnings: Vec<String>,
}

pub struct Column {
    pub name: String,
    /// For JSON a mapping's expression; for CSV a type.
    pub sql: String,
    pub remark: Option<&'static str>,
}

/// What most of `messages` are decides, so that a few bad ones do not.
pub fn format(messages: &[Vec<u8>]) -> Guess {
    let binary = || Guess {
        format: "binary",
        delimiter: None,
        split: false,
        columns: vec![Column { name: "data".into(), sql: "bytea".into(), remark: None }],
        warnings: Vec::new(),
    };
    nested::guess(messages).or_else(|| delimited::guess(messages)).unwrap_or_else(binary)
}

/// A name in snake case that SQL takes with no quotes, reserved words aside.
pub fn column_name(text: &str) -> String {
    let (mut name, mut previous) = (String::new(), '_');
    for letter in text.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }) {
        if letter.is_uppercase() && (previous.is_lowercase() || previous.is_ascii_digit()) {
            name.push('_');
        }
        if letter != '_' || previous != '_' {
            name.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    // Room is left for the suffix that tells two such names apart.
    while name.len() > 56 {
        name.pop();
    }
    match name.trim_end_matches('_') {
        "" => "value".into(),
        name if name.starts_with(|it: char| it.is_ascii_digit()) || crate::model::SYSTEM_COLUMNS.contains(&name) => {
            format!("c_{name}")
        }
        name => name.into(),
    }
}

fn unique_name(text: &str, taken: &mut HashSet<String>) -> String {
    let name = column_name(text);
    let mut candidates = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
}
