//! The shape of the rows that the mappings hand to a sink.

use super::{Type, Value};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The values that the loader computes for each row, in order.
    pub fields: Vec<Field>,
    pub outputs: Vec<Output>,
    /// Values that are in no row, such as conditions. Their numbers follow those of the fields.
    pub asides: Vec<Field>,
    /// The fields by which a row replaces or deletes another; none if rows are only added.
    pub match_fields: Vec<usize>,
    pub dedup_fields: Vec<usize>,
    /// Nothing of a message may be kept with a reject, or said in an error.
    pub hides_values: bool,
    /// The rows are to be shown, not stored, and the table may be imagined.
    pub is_preview: bool,
}

impl Layout {
    #[inline]
    pub fn field(&self, index: usize) -> &Field {
        self.fields.get(index).unwrap_or_else(|| &self.asides[index - self.fields.len()])
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    /// What SQL over the rows calls it.
    pub name: String,
    pub ty: Type,
    /// How the database computes it where the loader is not sure.
    pub fallback: Option<ServerExpression>,
    /// Rows may leave it to the column's default.
    pub may_be_absent: bool,
    /// It can differ when the same message is read again.
    pub is_random: bool,
}

/// What fills one or more columns of the table.
#[derive(Clone, Debug)]
pub struct Output {
    /// Indexes into the table's columns.
    pub columns: Vec<usize>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Field(usize),
    /// SQL over the fields, for the database to run.
    Sql(String),
}

#[derive(Clone, Debug)]
pub struct ServerExpression {
    pub sql: String,
    pub inputs: Vec<Input>,
    /// It must run with the time zone set to UTC.
    pub in_utc: bool,
}

/// A value that SQL can read by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub name: String,
    pub ty: Type,
}

/// A value that the loader left to a field's fallback.
#[derive(Debug)]
pub struct Question {
    pub field: usize,
    pub inputs: Vec<Value<'static>>,
    /// Where in the encoded rows the answer goes; for a condition, the document's number.
    pub at: usize,
}

/// Writes rows in the form that its sink sends. Rows can be cut apart and joined as bytes.
pub trait Encoder: Send + Sync {
    fn start_row(&self, out: &mut Vec<u8>);
    /// Fails, writing nothing, if the column cannot hold the value.
    fn write_value(&self, field: usize, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Box<str>>;
    /// Leaves the field to its column's default.
    fn write_absent(&self, field: usize, out: &mut Vec<u8>);
    /// Sets `key` to bytes that are the same for rows whose `fields` are equal. False if one has no value.
    fn key(&self, row: &[u8], fields: &[usize], key: &mut Vec<u8>) -> bool;
}
