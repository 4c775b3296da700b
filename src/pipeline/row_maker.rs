//! Adds chunks to a batch as finished rows, asking the database whatever the loader cannot tell.

use rayon::prelude::*;

use super::Prepared;
use super::batch::Batch;
use super::decode::{Decoded, decode};
use crate::mapping::Verdicts;
use crate::model::{Chunk, Error, ErrorKind, Question, Result, Type, Value};
use crate::sink::{Answer, Oracle};

/// Less is decoded sooner than another thread wakes.
const LEAST_SHARED_BYTES: usize = 32 << 10;

type Answerer = Box<dyn FnMut(&Question) -> Answer>;

pub(super) struct RowMaker<'a> {
    prepared: &'a Prepared,
    keeps_messages: bool,
    /// Connected when it is first needed, which for most jobs is never.
    oracle: Option<Box<dyn Oracle>>,
}

impl<'a> RowMaker<'a> {
    pub(super) fn new(prepared: &'a Prepared, keeps_messages: bool) -> Self {
        Self { prepared, keeps_messages, oracle: None }
    }

    pub(super) fn oracle(&mut self) -> Result<&mut dyn Oracle> {
        Ok(match &mut self.oracle {
            Some(oracle) => &mut **oracle,
            none => &mut **none.insert(self.prepared.loader.clone().oracle()?),
        })
    }

    /// Gives the columns that the table must get first. If there are any, nothing was added.
    pub(super) fn add(&mut self, chunks: &mut Vec<Chunk>, batch: &mut Batch) -> Result<Vec<(String, Type)>> {
        let (prepared, now, keeps_messages) = (self.prepared, batch.started.timestamp_micros(), self.keeps_messages);
        let decode = |chunk, verdicts: &Verdicts| {
            let mut part = decode(prepared, chunk, verdicts, now, keeps_messages);
            if !keeps_messages && part.rows.rule_questions.is_empty() {
                part.release_messages();
            }
            part
        };
        let is_little = chunks.iter().map(|chunk| chunk.size.bytes).sum::<usize>() < LEAST_SHARED_BYTES;
        let per_thread = if is_little { chunks.len() } else { 1 };
        let mut parts: Vec<Decoded> =
            chunks.par_drain(..).with_min_len(per_thread).map(|chunk| decode(chunk, &Verdicts::new())).collect();
        for part in &mut parts {
            let mut verdicts = Verdicts::new();
            while !part.rows.rule_questions.is_empty() {
                self.judge(&part.rows.rule_questions, &mut verdicts)?;
                *part = decode(part.chunk.clone(), &verdicts);
            }
        }
        let new_columns =
            prepared.plan.columns_to_add(parts.iter_mut().flat_map(|part| part.rows.new_columns.drain(..)));
        if !new_columns.is_empty() {
            return Ok(new_columns);
        }
        if parts.iter().any(|part| !part.rows.questions.is_empty()) {
            let mut answers = self.ask(parts.iter().flat_map(|part| &part.rows.questions))?;
            parts.iter_mut().for_each(|part| part.fill_in(&prepared.plan, &mut answers));
        }
        parts.into_iter().for_each(|part| batch.push(part));
        Ok(Vec::new())
    }

    /// If the table must get columns first, it does, and the error starts everything over.
    pub(super) fn add_or_grow(&mut self, chunks: &mut Vec<Chunk>, batch: &mut Batch) -> Result<()> {
        let columns = self.add(chunks, batch)?;
        if columns.is_empty() {
            return Ok(());
        }
        let list: Vec<String> = columns.iter().map(|(name, ty)| format!("{name:?} {ty}")).collect();
        self.oracle()?.add_columns(&columns)?;
        Err(Error::new(ErrorKind::Stale, format!("added the column(s) {}", list.join(", "))))
    }

    fn judge(&mut self, questions: &[Question], verdicts: &mut Verdicts) -> Result<()> {
        let mut answers = self.ask(questions.iter())?;
        let (mut truth, field) = (Vec::new(), questions[0].field);
        let encoded = self.prepared.loader.write_value(field, &Value::Bool(true), &mut truth);
        encoded.map_err(|why| Error::new(ErrorKind::Other, why))?;
        for question in questions {
            verdicts.insert((question.at, question.field), answers(question).map(|cell| cell == truth));
        }
        Ok(())
    }

    /// Asks once for each field. The result gives the answers when called with the questions in order.
    fn ask<'q>(&mut self, questions: impl Iterator<Item = &'q Question>) -> Result<Answerer> {
        let layout = &self.prepared.plan.layout;
        let mut by_field: Vec<Vec<&Question>> = vec![Vec::new(); layout.fields.len() + layout.asides.len()];
        questions.for_each(|question| by_field[question.field].push(question));
        let oracle = self.oracle()?;
        let mut answers =
            by_field.iter().map(|questions| Ok(oracle.answer(questions)?.into_iter())).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move |question| {
            answers[question.field].next().unwrap_or_else(|| Err("the database gave no value".into()))
        }))
    }
}
