//! The output table, as its database describes it.

use super::{Environment, Type};

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// For a domain, the type beneath it.
    pub ty: Type,
    /// The database's own id for the declared type.
    pub type_id: u32,
    /// A NULL is sure to be refused: no trigger can replace it first.
    pub refuses_null: bool,
    pub default: ColumnDefault,
    /// By `add_columns`.
    pub was_added: bool,
    /// In place of the database's, for a column with a time zone of its own.
    pub environment: Option<Environment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnDefault {
    None,
    /// None is declared, so the column takes its type's zero.
    Zero,
    Sql(String),
    /// The database may have one, which takes effect only if the column is left out.
    Hidden,
    /// The database computes every value, and takes none.
    Generated,
}

/// An enum, a domain or another name that only the database knows.
#[derive(Clone, Debug)]
pub struct NamedType {
    pub ty: Type,
    pub type_id: u32,
    /// The SQL name of the type, or of one beneath it, that has no length.
    pub unbounded_name: String,
    /// A domain whose constraints only the database checks.
    pub is_constrained: bool,
}
