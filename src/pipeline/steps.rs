//! A stretch of a batch as the statements that leave the table as its messages would, one by one.

use std::ops::Range;

use super::Prepared;
use super::batch::Batch;
use super::decode::Record;
use crate::mapping::Outcome;
use crate::model::Type;
use crate::sink::Step;

pub(super) fn steps(prepared: &Prepared, batch: &Batch, range: Range<usize>) -> Vec<Step> {
    let layout = &prepared.plan.layout;
    let rows = batch.records[range].iter().filter(|record| record.is_row() && !record.is_duplicate);
    let deletes = |record: &Record| record.outcome != Outcome::Row;
    if layout.match_fields.is_empty() {
        return vec![batch.step(rows, false)];
    }
    let is_plain =
        |field: &usize| prepared.plan.is_stored_as_is(*field) && !matches!(layout.fields[*field].ty, Type::Array(_));
    // Only the database knows which such keys are equal, so their rows keep their order.
    if !layout.match_fields.iter().all(is_plain) {
        let rows: Vec<&Record> = rows.collect();
        return rows
            .chunk_by(|a, b| deletes(a) == deletes(b))
            .map(|run| batch.step(run.iter().copied(), deletes(run[0])))
            .collect();
    }
    let (mut all_keys, mut key, mut keyed) = (Vec::new(), Vec::new(), Vec::new());
    for record in rows {
        prepared.loader.key(batch.row_of(record), &layout.match_fields, &mut key);
        keyed.push((all_keys.len()..all_keys.len() + key.len(), record));
        all_keys.extend_from_slice(&key);
    }
    // Writers that take their rows' locks in one order do not deadlock.
    keyed.sort_by_key(|(key, _)| &all_keys[key.clone()]);
    let last_of_each = || {
        keyed.chunk_by(|(a, _), (b, _)| all_keys[a.clone()] == all_keys[b.clone()]).map(|same| same[same.len() - 1].1)
    };
    [true, false]
        .map(|is_deletion| batch.step(last_of_each().filter(|record| deletes(record) == is_deletion), is_deletion))
        .into()
}
