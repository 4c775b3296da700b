//! The SQL types that the loader knows.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Int2,
    Int4,
    Int8,
    /// Precision and scale.
    Numeric(Option<(i32, i32)>),
    Float4,
    Float8,
    Text,
    Varchar(Option<usize>),
    Char(Option<usize>),
    Date,
    /// The three of these hold the decimals of a second. With more than six, a value can be `Numeric` seconds.
    Time(Option<u32>),
    Timestamp(Option<u32>),
    Timestamptz(Option<u32>),
    Uuid,
    Bytea,
    Json,
    Jsonb,
    Enum(Arc<EnumType>),
    Array(Box<Type>),
    /// A number that `bigint` and 38 digits may not hold. Its value counts units of the last decimal:
    /// an `Int` if it fits one, else the `Bytes` of a [`super::Wide`].
    Wide {
        scale: u32,
        /// More decimals are an error, and are not rounded.
        is_exact: bool,
    },
    /// Of keys and values. Its value is an array of pairs.
    Map(Box<[Type; 2]>),
    /// Its members may have names. Its value is an array of them.
    Tuple(Vec<(Option<String>, Type)>),
    /// A type that only the database can read, by its SQL name.
    Other(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct EnumType {
    pub name: String,
    pub labels: HashSet<String>,
}

impl Type {
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Json | Self::Jsonb)
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int2 | Self::Int4 | Self::Int8)
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Numeric(_) | Self::Float4 | Self::Float8)
    }

    /// Whether only JSON can spell it: SQL's casts know no such type.
    pub fn is_nested(&self) -> bool {
        match self {
            Self::Array(element) => matches!(**element, Self::Array(_)) || element.is_nested(),
            other => matches!(other, Self::Map(_) | Self::Tuple(_)),
        }
    }

    /// Whether it names a day or a moment on the calendar.
    pub fn is_dated(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp(_) | Self::Timestamptz(_))
    }

    /// Whether the loader can make values of it.
    pub fn is_known(&self) -> bool {
        !matches!(self.element(), Self::Other(_))
    }

    /// The type of an array's elements; any other type itself.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element) => element,
            other => other,
        }
    }

    /// The type with no length or precision.
    pub fn unbounded(&self) -> Self {
        match self {
            Self::Numeric(_) => Self::Numeric(None),
            Self::Varchar(_) => Self::Varchar(None),
            Self::Char(_) => Self::Char(None),
            Self::Time(_) => Self::Time(None),
            Self::Timestamp(_) => Self::Timestamp(None),
            Self::Timestamptz(_) => Self::Timestamptz(None),
            Self::Array(element) => Self::Array(Box::new(element.unbounded())),
            other => other.clone(),
        }
    }
}

/// The type as SQL.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Bool => "boolean",
            Self::Int2 => "smallint",
            Self::Int4 => "integer",
            Self::Int8 => "bigint",
            Self::Numeric(_) => "numeric",
            Self::Float4 => "real",
            Self::Float8 => "double precision",
            Self::Text => "text",
            Self::Varchar(_) => "varchar",
            // A bare `char` would mean char(1).
            Self::Char(None) => "bpchar",
            Self::Char(_) => "char",
            Self::Date => "date",
            Self::Time(_) => "time",
            Self::Timestamp(_) => "timestamp",
            Self::Timestamptz(_) => "timestamptz",
            Self::Uuid => "uuid",
            Self::Bytea => "bytea",
            Self::Json => "json",
            Self::Jsonb => "jsonb",
            Self::Enum(labelled) => &labelled.name,
            Self::Array(element) => return write!(out, "{element}[]"),
            Self::Wide { scale: 0, .. } => "integer",
            Self::Wide { scale, .. } => return write!(out, "numeric with {scale} decimals"),
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Other(name) => name,
        })?;
        match self {
            Self::Numeric(Some((precision, scale))) => write!(out, "({precision},{scale})"),
            Self::Varchar(Some(length)) | Self::Char(Some(length)) => write!(out, "({length})"),
            Self::Time(Some(decimals)) | Self::Timestamp(Some(decimals)) | Self::Timestamptz(Some(decimals)) => {
                write!(out, "({decimals})")
            }
            _ => Ok(()),
        }
    }
}

impl Type {
    /// Reads the name of a built-in type, in any of SQL's spellings.
    pub fn built_in(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        if let Some(element) = name.strip_suffix("[]") {
            let element = Self::built_in(element)?.element().clone();
            return Some(Self::Array(Box::new(element)));
        }
        let (words, numbers) = match name.split_once('(') {
            None => (name.clone(), Vec::new()),
            Some((before, rest)) => {
                let (inside, after) = rest.split_once(')')?;
                let numbers = inside.split(',').map(|number| number.trim().parse::<i32>().ok());
                (format!("{before} {after}"), numbers.collect::<Option<_>>()?)
            }
        };
        let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
        let length = numbers.first().map(|it| it.unsigned_abs() as usize);
        let decimals = numbers.first().map(|it| it.unsigned_abs().min(6));
        Some(match (words.as_str(), numbers.as_slice()) {
            ("boolean" | "bool", []) => Self::Bool,
            ("smallint" | "int2", []) => Self::Int2,
            ("integer" | "int" | "int4", []) => Self::Int4,
            ("bigint" | "int8", []) => Self::Int8,
            ("numeric" | "decimal" | "dec", []) => Self::Numeric(None),
            ("numeric" | "decimal" | "dec", [precision @ 1..=1000]) => Self::Numeric(Some((*precision, 0))),
            ("numeric" | "decimal" | "dec", [precision @ 1..=1000, scale @ -1000..=1000]) => {
                Self::Numeric(Some((*precision, *scale)))
            }
            ("real" | "float4", []) | ("float", [..=24]) => Self::Float4,
            ("double precision" | "float8", []) | ("float", _) => Self::Float8,
            ("text", []) => Self::Text,
            ("varchar" | "character varying" | "char varying", _) => Self::Varchar(length),
            ("char" | "character", _) => Self::Char(length.or(Some(1))),
            ("bpchar", _) => Self::Char(length),
            ("date", []) => Self::Date,
            ("time" | "time without time zone", _) => Self::Time(decimals),
            ("timestamp" | "timestamp without time zone", _) => Self::Timestamp(decimals),
            ("timestamptz" | "timestamp with time zone", _) => Self::Timestamptz(decimals),
            ("uuid", []) => Self::Uuid,
            ("bytea", []) => Self::Bytea,
            ("json", []) => Self::Json,
            ("jsonb", []) => Self::Jsonb,
            _ => return None,
        })
    }
}
