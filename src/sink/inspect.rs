//! What a database does for statistics. It only fetches text; the sums are worked out elsewhere.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::model::{Partition, Result, Type};

/// Of a value, in characters, and of a reject's payload, in bytes. A sink gives a little more of a
/// longer one, or any text of that length.
pub const LONGEST_VALUE: usize = 200;

/// No call changes anything, and none takes much longer on a larger table.
pub trait Inspector {
    fn columns(&self) -> Result<Vec<InspectedColumn>>;
    /// About `rows` rows from all over the output table, with times in UTC.
    fn sample_rows(&self, columns: &[InspectedColumn], rows: usize) -> Result<Sample<Vec<Option<String>>>>;
    /// The reasons of about `rows` of the job's rejects, and whether each has a payload.
    fn sample_reasons(&self, rows: usize) -> Result<Sample<(String, bool)>>;
    /// The newest first.
    fn latest_rejects(&self, count: usize) -> Result<Vec<InspectedReject>>;
}

#[derive(Clone)]
pub struct InspectedColumn {
    pub name: String,
    /// As the database spells it.
    pub declared_type: String,
    pub order: Option<Order>,
}

/// How values compare, given their text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Number,
    /// ISO dates and times.
    Time,
    Text,
}

impl Order {
    pub(super) fn of(ty: &Type) -> Option<Self> {
        match ty {
            _ if ty.is_number() => Some(Self::Number),
            _ if ty.is_dated() => Some(Self::Time),
            _ if ty.is_text() || matches!(ty, Type::Time(_)) => Some(Self::Text),
            _ => None,
        }
    }
}

pub struct Sample<T> {
    pub rows: Vec<T>,
    pub coverage: Coverage,
}

impl<T> Sample<T> {
    /// From a query that was limited to one row more than `wanted`.
    pub(super) fn first(mut rows: Vec<T>, wanted: usize) -> Self {
        let coverage = if rows.len() > wanted { Coverage::First } else { Coverage::All };
        rows.truncate(wanted);
        Self { rows, coverage }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum Coverage {
    All,
    Random {
        estimated_total: u64,
    },
    /// Stretches of rows, at even distances.
    Spread {
        estimated_total: u64,
    },
    /// There are more, but the database cannot pick among them cheaply.
    First,
}

pub struct InspectedReject {
    pub rejected_at: DateTime<Utc>,
    pub partition: Partition,
    pub offset: String,
    pub reason: String,
    /// Empty where none was kept.
    pub payload: Vec<u8>,
}
