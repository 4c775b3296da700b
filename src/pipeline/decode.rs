//! Turns a chunk into encoded rows, with a record of what became of each document.

use std::ops::Range;

use super::Prepared;
use crate::format::{Place, for_each_document};
use crate::mapping::{Built, Outcome, Plan, RowOutput, Verdicts};
use crate::model::{Chunk, Message, PACKED, Question};
use crate::sink::Answer;

/// One document. Unless messages are split, that is one message, or several that fared alike.
pub(super) struct Record {
    /// Its chunk's place in the batch.
    pub chunk: u32,
    pub run: u32,
    pub message: u32,
    /// How many it stands for.
    pub documents: u32,
    /// Its place among the documents of its message.
    pub part: u32,
    /// Within the message's value. For several, only its length counts.
    pub payload: Range<u32>,
    /// Within the chunk's encoded rows.
    pub row: Range<usize>,
    pub cut_values: u16,
    pub asked_values: u16,
    pub violations: u32,
    /// The message's timestamp, in a job that drops duplicates.
    pub time: i64,
    /// As of the last offer to the database.
    pub is_duplicate: bool,
    pub outcome: Outcome,
}

impl Record {
    pub(super) fn last_message(&self) -> usize {
        (self.message + self.documents - 1) as usize
    }

    /// Whether there is nothing to say of it but its outcome.
    fn is_plain(&self) -> bool {
        (self.cut_values, self.asked_values, self.violations) == (0, 0, 0)
            && !matches!(self.outcome, Outcome::Rejected(_))
    }

    /// Whether it has a row for the database to judge.
    pub(super) fn is_row(&self) -> bool {
        matches!(self.outcome, Outcome::Row | Outcome::Deletion | Outcome::DeletingTombstone)
    }
}

pub(super) struct Decoded {
    pub chunk: Chunk,
    pub rows: RowOutput,
    pub records: Vec<Record>,
}

pub(super) fn decode(
    prepared: &Prepared,
    chunk: Chunk,
    verdicts: &Verdicts,
    now: i64,
    keeps_messages: bool,
) -> Decoded {
    let mut builder = prepared.plan.row_builder(&*prepared.loader, verdicts, now);
    let mut rows = RowOutput { bytes: Vec::with_capacity(chunk.size.bytes), ..RowOutput::default() };
    let (plan, mut records) = (&prepared.plan, Vec::<Record>::new());
    let needs_times = plan.shaping.dedup.is_some();
    // In all other cases, something later looks at the rows one by one.
    let merges = !(keeps_messages || needs_times || plan.format.split) && plan.layout.match_fields.is_empty();
    records.reserve(if merges { 0 } else { chunk.size.messages });
    let (mut written, mut asked, defects) = (0, 0, chunk.messages.defects());
    for (run_index, run) in chunk.runs.iter().enumerate() {
        let mut note = |message: usize, part, payload: Range<usize>, time, built: Built, rows: &RowOutput| {
            let record = Record {
                chunk: 0,
                documents: 1,
                run: run_index as u32,
                message: message as u32,
                part,
                payload: payload.start as u32..payload.end as u32,
                row: std::mem::replace(&mut written, rows.bytes.len())..rows.bytes.len(),
                cut_values: built.cut_values.try_into().unwrap_or(u16::MAX),
                asked_values: (rows.questions.len() - std::mem::replace(&mut asked, rows.questions.len())) as u16,
                violations: built.violations,
                time,
                is_duplicate: false,
                outcome: built.outcome,
            };
            match records.last_mut().filter(|last| merges && last.run == record.run && last.is_plain()) {
                Some(last) if record.is_plain() && last.outcome == record.outcome => {
                    (last.documents, last.row.end) = (last.documents + 1, record.row.end);
                    last.payload.end += record.payload.len() as u32;
                }
                _ => records.push(record),
            }
        };
        if run.messages.is_empty() {
            note(run.messages.start, 0, 0..0, now, Outcome::NoMessage.into(), &rows);
        }
        for index in run.messages.clone() {
            let message = Message { partition: &run.claim.partition, messages: &*chunk.messages, index };
            let (value, time) = (
                message.value().unwrap_or_default(),
                needs_times.then(|| message.timestamp()).flatten().unwrap_or(now),
            );
            if let Ok(found) = defects.binary_search_by_key(&index, |(index, _)| *index) {
                note(
                    index,
                    0,
                    0..value.len(),
                    time,
                    Outcome::Rejected(format!("{PACKED}{}", defects[found].1).into()).into(),
                    &rows,
                );
                continue;
            }
            let mut part = 0;
            for_each_document(&prepared.plan.format, value, |Place { document, payload }| {
                let built = builder.build(&value[document], message, &mut rows);
                note(index, part, payload, time, built, &rows);
                part += 1;
            });
            if part == 0 {
                let built = if value.is_empty() {
                    builder.build_tombstone(message, &mut rows)
                } else {
                    Outcome::Tombstone.into()
                };
                note(index, 0, 0..0, time, built, &rows);
            }
        }
    }
    // Rows are smaller than their messages, and the allocator shrinks nothing by less than half.
    rows.bytes = rows.bytes.clone();
    Decoded { chunk, rows, records }
}

impl Decoded {
    /// Puts the database's answers into the holes of the rows, or rejects the rows that it refused.
    pub(super) fn fill_in(&mut self, plan: &Plan, mut answer: impl FnMut(&Question) -> Answer) {
        let RowOutput { bytes: holed, questions, .. } = std::mem::take(&mut self.rows);
        let (whole, mut questions) = (&mut self.rows.bytes, questions.iter());
        whole.reserve(holed.len() + 16 * questions.len());
        for record in &mut self.records {
            let (start, mut copied) = (whole.len(), record.row.start);
            for question in questions.by_ref().take(record.asked_values.into()) {
                whole.extend_from_slice(&holed[copied..question.at]);
                copied = question.at;
                match answer(question) {
                    Ok(cell) => whole.extend_from_slice(&cell),
                    Err(problem) if record.is_row() => {
                        record.outcome = Outcome::Rejected(plan.reason(question.field, &problem).into())
                    }
                    Err(_) => {}
                }
            }
            whole.extend_from_slice(&holed[copied..record.row.end]);
            record.row = start..whole.len();
        }
    }
}
