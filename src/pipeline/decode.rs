//! Turns a chunk into encoded rows, with a record of what became of each document.

use std::ops::Range;

use super::Prepared;
use crate::format::{Place, for_each_document};
use crate::mapping::{Plan, RowOutput};
use crate::model::{Chunk, Message, Question};
use crate::sink::Answer;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Row,
    Rejected(Box<str>),
    Tombstone,
    /// Stands for a run that only moves its partition's position.
    NoMessage,
}

/// One document. Unless messages are split, that is one message.
pub(super) struct Record {
    /// Its chunk's place in the batch.
    pub chunk: u32,
    pub run: u32,
    pub message: u32,
    /// Its place among the documents of its message.
    pub part: u32,
    /// Within the message's value.
    pub payload: Range<u32>,
    /// Within the chunk's encoded rows.
    pub row: Range<usize>,
    pub cut_values: u32,
    pub asked_values: u32,
    pub outcome: Outcome,
}

pub(super) struct Decoded {
    pub chunk: Chunk,
    pub rows: RowOutput,
    pub records: Vec<Record>,
}

pub(super) fn decode(prepared: &Prepared, chunk: Chunk, now: i64) -> Decoded {
    let mut builder = prepared.plan.row_builder(&*prepared.loader, now);
    let mut rows = RowOutput { bytes: Vec::with_capacity(chunk.size.bytes), questions: Vec::new() };
    let mut records = Vec::with_capacity(chunk.size.messages);
    for (run_index, run) in chunk.runs.iter().enumerate() {
        let blank = |message: usize, outcome| Record {
            chunk: 0,
            run: run_index as u32,
            message: message as u32,
            part: 0,
            payload: 0..0,
            row: 0..0,
            cut_values: 0,
            asked_values: 0,
            outcome,
        };
        if run.messages.is_empty() {
            records.push(blank(run.messages.start, Outcome::NoMessage));
        }
        for index in run.messages.clone() {
            let message = Message { partition: &run.claim.partition, messages: &*chunk.messages, index };
            let value = message.value().unwrap_or_default();
            let mut part = 0;
            for_each_document(&prepared.plan.format, value, |Place { document, payload }| {
                let (start, asked) = (rows.bytes.len(), rows.questions.len());
                let (outcome, cut_values) = match builder.build(&value[document], message, &mut rows) {
                    Ok(cut_values) => (Outcome::Row, cut_values),
                    Err(reason) => (Outcome::Rejected(reason.into()), 0),
                };
                let (payload, asked_values) =
                    (payload.start as u32..payload.end as u32, (rows.questions.len() - asked) as u32);
                records.push(Record {
                    part,
                    payload,
                    row: start..rows.bytes.len(),
                    cut_values,
                    asked_values,
                    ..blank(index, outcome)
                });
                part += 1;
            });
            if part == 0 {
                records.push(blank(index, Outcome::Tombstone));
            }
        }
    }
    Decoded { chunk, rows, records }
}

impl Decoded {
    /// Puts the database's answers into the holes of the rows, or rejects the rows that it refused.
    pub(super) fn fill_in(&mut self, plan: &Plan, mut answer: impl FnMut(&Question) -> Option<Answer>) {
        let RowOutput { bytes: holed, questions } = std::mem::take(&mut self.rows);
        let (whole, mut questions) = (&mut self.rows.bytes, questions.iter());
        whole.reserve(holed.len() + 16 * questions.len());
        for record in &mut self.records {
            let (start, mut copied) = (whole.len(), record.row.start);
            for question in questions.by_ref().take(record.asked_values as usize) {
                whole.extend_from_slice(&holed[copied..question.at]);
                copied = question.at;
                match answer(question).unwrap_or_else(|| Err("the database gave no value".into())) {
                    Ok(cell) => whole.extend_from_slice(&cell),
                    Err(problem) if record.outcome == Outcome::Row => {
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
