//! Writing ClickHouse's SQL, and taking apart the SQL by which it describes types and tables.

use sqlparser::dialect::ClickHouseDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}")).replace('\0', "\\0"))
}

pub(super) fn literal(text: &str) -> String {
    quoted(text, '\'')
}

pub(super) fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_plain { name.to_owned() } else { column(name) }
}

/// Always in quotes, since a column may be named like a keyword.
pub(super) fn column(name: &str) -> String {
    quoted(name, '`')
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// A table's place on the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub database: String,
    pub name: String,
}

impl Place {
    /// Picks its rows in a system table that has its name in `name_column`.
    pub(super) fn condition(&self, name_column: &str) -> String {
        format!("database = {} AND {name_column} = {}", literal(&self.database), literal(&self.name))
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}.{}", identifier(&self.database), identifier(&self.name))
    }
}

/// The name, quoted or not, or the string that `text` starts with, and what follows it.
pub(super) fn take_name(text: &str) -> (String, &str) {
    let Some(quote) = text.chars().next().filter(|first| matches!(first, '\'' | '`')) else {
        let (name, rest) = text.split_at(text.find([' ', '(', '.']).unwrap_or(text.len()));
        return (name.to_owned(), rest);
    };
    let (mut name, mut letters) = (String::new(), text[1..].chars());
    while let Some(letter) = letters.next().filter(|letter| *letter != quote) {
        name.extend(match letter {
            '\\' => letters.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'b' => '\x08',
                'f' => '\x0c',
                '0' => '\0',
                other => other,
            }),
            other => Some(other),
        });
    }
    (name, letters.as_str())
}

/// Takes `Name(a, B(c, d)) ...` apart into its name and its arguments.
pub(super) fn call(text: &str) -> (String, Vec<&str>) {
    let (name, rest) = take_name(text);
    let (mut arguments, mut depth) = (Vec::new(), 0);
    let Some(inside) = rest.strip_prefix('(') else { return (name, arguments) };
    let (mut start, mut at) = (0, 0);
    while let Some(byte) = inside.as_bytes().get(at) {
        match byte {
            b'\'' | b'`' => at = inside.len() - take_name(&inside[at..]).1.len() - 1,
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 => {
                arguments.extend(Some(inside[start..at].trim()).filter(|it| !it.is_empty()));
                if *byte == b')' {
                    break;
                }
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    (name, arguments)
}

/// The names in an expression, each with whether it is called.
pub(super) fn names_in(expression: &str) -> Vec<(String, bool)> {
    let tokens = Tokenizer::new(&ClickHouseDialect {}, expression).tokenize().unwrap_or_default();
    let name = |(at, token): (usize, &Token)| match token {
        Token::Word(word) => Some((word.value.clone(), tokens.get(at + 1) == Some(&Token::LParen))),
        _ => None,
    };
    tokens.iter().enumerate().filter_map(name).collect()
}
