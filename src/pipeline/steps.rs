//! A stretch of a batch as the statements that leave the table as its messages would, one by one.

use std::ops::Range;

use super::Prepared;
use super::batch::Batch;
use super::decode::Record;
use crate::mapping::Outcome;
use crate::model::Type;
use crate::sink::Step;

/// `cuts` are the rising ends of earlier offers that the database took.
pub(super) fn steps(prepared: &Prepared, batch: &Batch, range: Range<usize>, cuts: &[usize]) -> Vec<Step> {
    let layout = &prepared.plan.layout;
    let is_sent = |record: &Record| record.is_row() && !record.is_duplicate;
    let rows = batch.records[range.clone()].iter().filter(|record| is_sent(record));
    let deletes = |record: &Record| record.outcome != Outcome::Row;
    if layout.match_fields.is_empty() {
        return vec![batch.step(rows, false)];
    }
    let is_plain =
        |field: &usize| prepared.plan.is_stored_as_is(*field) && !matches!(layout.fields[*field].ty, Type::Array(_));
    // Only the database knows which such keys are equal, so their rows keep their order. It refuses a
    // statement with two equal keys, so what it took apart must stay apart.
    if !layout.match_fields.iter().all(is_plain) {
        let rows = range.map(|index| (cuts.partition_point(|cut| *cut <= index), &batch.records[index]));
        let rows: Vec<(usize, &Record)> = rows.filter(|(_, record)| is_sent(record)).collect();
        return rows
            .chunk_by(|a, b| (a.0, deletes(a.1)) == (b.0, deletes(b.1)))
            .map(|run| batch.step(run.iter().map(|(_, record)| *record), deletes(run[0].1)))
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
