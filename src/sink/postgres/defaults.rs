//! Rows that leave some columns to the server's defaults.
//!
//! A statement leaves a column out for all of its rows or for none. So rows go in stretches that
//! lack the same fields, in their order. If those would be many, the defaults are fetched first.

use bytes::{BufMut, Bytes};
use tokio_postgres::Client;

use super::connection::PgResult;
use super::encode::{ABSENT, Columns, for_each_row};
use super::loader::{TableLoader, named};
use super::oracle;
use crate::model::ColumnDefault;

const MAX_STRETCHES: usize = 4;

/// Rows that all have just `fields`.
pub(super) struct Stretch {
    pub fields: Vec<usize>,
    pub rows: Vec<Bytes>,
    pub count: usize,
}

impl Stretch {
    pub(super) fn columns(&self, loader: &TableLoader) -> Columns {
        let mut columns =
            Columns::new(self.fields.iter().map(|field| named(&loader.layout.fields[*field])), self.count);
        for_each_row(&self.rows, |cells| columns.ends().zip(cells).for_each(|(out, cell)| out.extend_from_slice(cell)));
        columns
    }
}

pub(super) async fn stretches(
    client: &Client,
    loader: &TableLoader,
    rows: &[Bytes],
    count: usize,
) -> PgResult<Vec<Stretch>> {
    let fields = &loader.layout.fields;
    let optional: Vec<usize> = (0..fields.len()).filter(|field| fields[*field].may_be_absent).collect();
    if optional.is_empty() {
        return Ok(vec![Stretch { fields: (0..fields.len()).collect(), rows: rows.to_vec(), count }]);
    }
    let (mut absences, mut was_absent, mut changes) = (vec![0; fields.len()], vec![false; fields.len()], 0);
    for_each_row(rows, |cells| {
        let mut is_change = false;
        for field in &optional {
            let is_absent = cells[*field] == ABSENT;
            absences[*field] += usize::from(is_absent);
            is_change |= std::mem::replace(&mut was_absent[*field], is_absent) != is_absent;
        }
        changes += usize::from(is_change);
    });
    let mut fetched = vec![Vec::new().into_iter(); fields.len()];
    for field in optional.into_iter().filter(|field| changes > MAX_STRETCHES && (1..count).contains(&absences[*field]))
    {
        if let Some(ColumnDefault::Sql(sql)) =
            loader.columns[field].map(|column| &loader.relation.table.columns[column].default)
        {
            let as_many = Columns::new(std::iter::empty(), absences[field]);
            fetched[field] = oracle::cells(client, loader, field, sql, &as_many).await?.into_iter();
        }
    }
    Ok(regrouped(rows, fetched))
}

fn regrouped(rows: &[Bytes], mut fetched: Vec<std::vec::IntoIter<Vec<u8>>>) -> Vec<Stretch> {
    let mut stretches: Vec<(Vec<usize>, Vec<u8>, usize)> = Vec::new();
    let mut present = Vec::new();
    for_each_row(rows, |cells| {
        present.clear();
        present.extend((0..cells.len()).filter(|field| cells[*field] != ABSENT || fetched[*field].len() > 0));
        if stretches.last().is_none_or(|(fields, ..)| *fields != present) {
            stretches.push((present.clone(), Vec::new(), 0));
        }
        if let Some((_, out, count)) = stretches.last_mut() {
            *count += 1;
            out.put_u16(present.len() as u16);
            for field in &present {
                match cells[*field] {
                    cell if cell == ABSENT => out.extend(fetched[*field].next().unwrap_or_default()),
                    cell => out.extend_from_slice(cell),
                }
            }
        }
    });
    stretches.into_iter().map(|(fields, rows, count)| Stretch { fields, rows: vec![rows.into()], count }).collect()
}
