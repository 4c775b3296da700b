//! Each column's density, range and most frequent values, from one sample of rows.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;

use serde::Serialize;

use super::secrecy::Secrecy;
use crate::model::{Decimal, Error, Result};
use crate::sink::{Coverage, InspectedColumn, Inspector, LONGEST_VALUE, Order};

const MOST_ROWS: usize = 10_000;
/// A wide table gives fewer rows, so that a sample's memory has a bound.
const MOST_VALUES: usize = 200_000;
const LISTED: usize = 5;
const LISTED_OF_ONE: usize = 25;

#[derive(Serialize)]
pub struct Columns {
    pub sampled_rows: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The two above, in words.
    pub basis: String,
    pub columns: Vec<ColumnStats>,
}

/// Every share is of the sampled rows.
#[derive(Serialize)]
pub struct ColumnStats {
    pub name: String,
    #[serde(rename = "type")]
    pub declared_type: String,
    /// The share that is not NULL.
    pub density: f64,
    pub distinct: usize,
    pub min: Option<String>,
    pub max: Option<String>,
    pub frequent: Vec<Frequency>,
    /// Values that count in the density alone, by the reason.
    pub unlisted: Vec<Frequency>,
}

#[derive(Serialize)]
pub struct Frequency {
    pub value: String,
    pub count: usize,
    pub share: f64,
}

impl Columns {
    pub(super) fn all(inspector: &dyn Inspector, secrecy: &Secrecy) -> Result<Self> {
        Self::gather(inspector, secrecy, &inspector.columns()?, LISTED)
    }

    pub(super) fn one(inspector: &dyn Inspector, secrecy: &Secrecy, name: &str) -> Result<Self> {
        let columns = inspector.columns()?;
        let exact = columns.iter().find(|it| it.name == name);
        let Some(column) = exact.or_else(|| columns.iter().find(|it| it.name.eq_ignore_ascii_case(name))) else {
            let names: Vec<&str> = columns.iter().map(|it| &*it.name).collect();
            return Err(Error::config(format!("the table has no column {name}; it has {}", names.join(", "))));
        };
        Self::gather(inspector, secrecy, std::slice::from_ref(column), LISTED_OF_ONE)
    }

    fn gather(
        inspector: &dyn Inspector,
        secrecy: &Secrecy,
        columns: &[InspectedColumn],
        listed: usize,
    ) -> Result<Self> {
        let sample = inspector.sample_rows(columns, (MOST_VALUES / columns.len().max(1)).clamp(1, MOST_ROWS))?;
        let (sampled_rows, coverage) = (sample.rows.len(), sample.coverage);
        let summary = |(index, column)| {
            let values = sample.rows.iter().filter_map(|row: &Vec<Option<String>>| row.get::<usize>(index)?.as_deref());
            ColumnStats::new(column, values, sampled_rows, secrecy, listed)
        };
        let columns = columns.iter().enumerate().map(summary).collect();
        Ok(Self { sampled_rows, coverage, basis: super::describe(coverage, sampled_rows, "rows"), columns })
    }
}

impl ColumnStats {
    fn new<'a>(
        column: &InspectedColumn,
        values: impl Iterator<Item = &'a str>,
        rows: usize,
        secrecy: &Secrecy,
        listed: usize,
    ) -> Self {
        let (mut counts, mut unlisted) = (HashMap::<&str, usize>::new(), HashMap::<&str, usize>::new());
        let (is_secret, long) = (secrecy.covers_column(&column.name), format!("over {LONGEST_VALUE} characters"));
        let mut present = 0;
        for value in values {
            present += 1;
            let count = if is_secret || secrecy.covers_value(value) {
                unlisted.entry("may hold an excluded field")
            } else if value.len() > LONGEST_VALUE && value.chars().count() > LONGEST_VALUE {
                unlisted.entry(&long)
            } else {
                counts.entry(value)
            };
            *count.or_default() += 1;
        }
        let share = |count: usize| count as f64 / rows.max(1) as f64;
        let most_frequent = |counts: HashMap<&str, usize>| {
            let mut counts = Vec::from_iter(counts);
            let rank = |(value, count): &(&str, usize)| (Reverse(*count), value.len());
            counts.sort_unstable_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.0.cmp(b.0)));
            let frequency =
                |(value, count): (&str, usize)| Frequency { value: value.into(), count, share: share(count) };
            counts.into_iter().take(listed).map(frequency).collect()
        };
        let (min, max) = column.order.and_then(|order| range(order, counts.keys().copied())).unzip();
        Self {
            name: column.name.clone(),
            declared_type: column.declared_type.clone(),
            density: share(present),
            distinct: counts.len(),
            min,
            max,
            frequent: most_frequent(counts),
            unlisted: most_frequent(unlisted),
        }
    }
}

/// A number that orders values roughly; `None` for one that has no place, such as NaN.
fn magnitude(order: Order, value: &str) -> Option<f64> {
    let number = match (order, value.split_once('-')) {
        (Order::Text, _) => 0.0,
        (Order::Time, Some((year, _))) if !year.is_empty() => {
            year.parse::<f64>().ok()? * if value.ends_with(" BC") { -1.0 } else { 1.0 }
        }
        _ => value.parse().ok()?,
    };
    (!number.is_nan()).then_some(number)
}

fn range<'a>(order: Order, values: impl Iterator<Item = &'a str>) -> Option<(String, String)> {
    let placed: Vec<(f64, &str)> = values.filter_map(|value| Some((magnitude(order, value)?, value))).collect();
    // A float cannot tell large numbers apart.
    let exactly = |a: &str, b: &str| Decimal::parse(a).filter(|_| order == Order::Number)?.compare(Decimal::parse(b)?);
    let compare = |a: &&(f64, &str), b: &&(f64, &str)| -> Ordering {
        a.0.total_cmp(&b.0).then_with(|| exactly(a.1, b.1).unwrap_or_else(|| a.1.cmp(b.1)))
    };
    Some((placed.iter().min_by(compare)?.1.into(), placed.iter().max_by(compare)?.1.into()))
}
