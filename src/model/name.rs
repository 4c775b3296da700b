//! SQL names as users write them. They reach a query only in quotes.

use std::fmt;

/// PostgreSQL cuts longer names.
const MAX_BYTES: usize = 63;

/// PostgreSQL gives every table these.
pub const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

pub fn quote_identifier(name: &str) -> String {
    postgres_protocol::escape::escape_identifier(name)
}

pub fn quote_literal(text: &str) -> String {
    postgres_protocol::escape::escape_literal(text)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identifier {
    /// The name that SQL means: in lower case unless it was quoted.
    pub name: String,
    pub as_written: String,
}

impl Identifier {
    pub fn exactly(name: String) -> Self {
        Self { as_written: name.clone(), name }
    }

    /// Reads names with `separator` between them.
    pub fn parse_list(text: &str, separator: char) -> Result<Vec<Self>, String> {
        let mut in_quotes = false;
        let parts = text.split(|letter| {
            in_quotes ^= letter == '"';
            letter == separator && !in_quotes
        });
        parts.map(|part| Self::parse(part.trim())).collect()
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let quoted = text.strip_circumfix('"', '"');
        if quoted.unwrap_or(text).replace("\"\"", "").contains(['"', '\0']) {
            return Err(format!("{text} has a stray quote or NUL"));
        }
        let as_written = quoted.map_or(text.to_owned(), |inner| inner.replace("\"\"", "\""));
        if as_written.is_empty() || as_written.len() > MAX_BYTES {
            return Err(format!("a name needs 1 to {MAX_BYTES} bytes, and \"{as_written}\" has {}", as_written.len()));
        }
        let name = match quoted {
            Some(_) => as_written.clone(),
            None => as_written.to_ascii_lowercase(),
        };
        Ok(Self { name, as_written })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    pub schema: Option<Identifier>,
    pub table: Identifier,
}

impl TableName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = Identifier::parse_list(text, '.')?;
        match (parts.pop(), parts.pop(), parts.is_empty()) {
            (Some(table), schema, true) => Ok(Self { schema, table }),
            _ => Err(format!("{text} is neither table nor schema.table")),
        }
    }

    /// A companion table in the same schema. Too long a name loses its end, not the suffix.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let mut name = self.table.name.clone();
        while name.len() + suffix.len() > MAX_BYTES {
            name.pop();
        }
        self.sibling(name + suffix)
    }

    pub fn sibling(&self, name: String) -> Self {
        Self { schema: self.schema.clone(), table: Identifier::exactly(name) }
    }
}

/// The name as SQL.
impl fmt::Display for TableName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(schema) = &self.schema {
            write!(out, "{}.", quote_identifier(&schema.name))?;
        }
        out.write_str(&quote_identifier(&self.table.name))
    }
}
