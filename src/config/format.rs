//! How a message's bytes divide into the input columns.

use serde::{Deserialize, Serialize};

use super::{Words, file};
use crate::model::{Identifier, Metadata, Type};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MessageFormat {
    pub encoding: Encoding,
    pub columns: Vec<InputColumn>,
    /// A message may hold several documents.
    pub split: bool,
    /// Matching by name goes by the keys of the JSON, not by the input columns.
    pub matches_keys: bool,
    /// Its metadata is that of Kinesis.
    #[serde(default)]
    pub is_from_shards: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Json,
    Csv { delimiter: String },
    Binary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputColumn {
    pub name: String,
    /// As SQL.
    pub type_name: String,
    pub is_ignored: bool,
}

impl InputColumn {
    pub fn ty(&self) -> Type {
        Type::built_in(&self.type_name).unwrap_or_else(|| Type::Other(self.type_name.clone()))
    }
}

impl MessageFormat {
    pub(super) fn new(written: &file::Input, words: Words) -> Result<Self, String> {
        let name = written.format.as_deref().unwrap_or("json").trim().to_lowercase();
        let mut columns = written.columns.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        if let Some((_, twice)) =
            columns.iter().enumerate().find(|(index, it)| columns[..*index].iter().any(|other| other.name == it.name))
        {
            return Err(format!("lists the column {} twice", twice.name));
        }
        let is_from_shards = words == Words::KINESIS;
        if let Some(column) = columns.iter().find(|column| Metadata::is_named(&column.name, is_from_shards)) {
            return Err(reserved(&column.name));
        }
        let mut whole = |name: &str, type_name: &str, fits: fn(&Type) -> bool| match columns.as_slice() {
            [] => {
                columns.push(InputColumn { name: name.into(), type_name: type_name.into(), is_ignored: false });
                Ok(())
            }
            [only] if fits(&only.ty()) && !only.is_ignored => Ok(()),
            _ => Err(format!(
                "needs just one column, of type {type_name}, since the format takes a message whole; for fields, set format = \"csv\""
            )),
        };
        let encoding = match name.as_str() {
            "json" => whole("jdata", "json", Type::is_json).map(|()| Encoding::Json)?,
            "binary" => whole("data", "bytea", |ty| *ty == Type::Bytea).map(|()| Encoding::Binary)?,
            "csv" => match columns.as_slice() {
                [] => {
                    return Err(format!(
                        "needs [[{}.input.columns]] with a name and a type for each field of the CSV",
                        words.section
                    ));
                }
                [only] if only.ty().is_json() && !only.is_ignored => Encoding::Json,
                _ => Encoding::Csv { delimiter: delimiter(written.delimiter.as_deref())? },
            },
            _ => return Err(format!("has format {name:?}; it must be \"json\", \"csv\" or \"binary\"")),
        };
        if written.split && encoding == Encoding::Binary {
            return Err("cannot split binary messages; remove split".into());
        }
        Ok(Self { encoding, columns, split: written.split, matches_keys: name == "json", is_from_shards })
    }

    /// The columns that mappings can read, each with its place in the message.
    pub fn used_columns(&self) -> impl Iterator<Item = (usize, &InputColumn)> {
        self.columns.iter().enumerate().filter(|(_, column)| !column.is_ignored)
    }
}

fn reserved(name: &str) -> String {
    format!("cannot have a column named {name}, which stands for a message's metadata")
}

fn column(written: &file::Column) -> Result<InputColumn, String> {
    let name = Identifier::parse(written.name.trim())?.name;
    if Metadata::is_named(&name, false) || ["_error", "_raw"].contains(&name.as_str()) {
        return Err(reserved(&name));
    }
    let type_name = written.type_name.trim();
    let is_type = |letter: char| letter.is_alphanumeric() || "_ .,()[]\"".contains(letter);
    if type_name.is_empty()
        || !type_name.chars().all(is_type)
        || type_name.matches('(').count() != type_name.matches(')').count()
    {
        return Err(format!("gives the column {name} the type {type_name:?}, which is no type's name"));
    }
    Ok(InputColumn { name, type_name: type_name.to_owned(), is_ignored: written.ignored })
}

fn delimiter(written: Option<&str>) -> Result<String, String> {
    match written.unwrap_or(",") {
        // Single quotes in TOML keep the backslash.
        "\\t" => Ok("\t".into()),
        text if text.is_empty() || text.contains(['"', '\n', '\r', '\0']) => {
            Err(format!("cannot have {text:?} as its delimiter"))
        }
        text => Ok(text.into()),
    }
}
