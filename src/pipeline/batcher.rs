//! Gathers chunks into a batch and makes its rows, while the batch before it commits.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, select_biased};
use rayon::prelude::*;

use super::Prepared;
use super::batch::Batch;
use super::decode::{Decoded, decode};
use super::lanes::Halt;
use crate::model::{Chunk, Question, Result, Size};
use crate::sink::{Answer, Oracle};

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub limit: Size,
    pub interval: Duration,
    pub keeps_messages: bool,
    /// How many chunks to decode side by side.
    pub width: usize,
}

pub(super) struct Batcher<'a> {
    prepared: &'a Prepared,
    settings: Settings,
    chunks: Receiver<Chunk>,
    /// Connected when it is first needed, which for most jobs is never.
    oracle: Option<Box<dyn Oracle>>,
    /// Taken into the batch, but not decoded yet.
    waiting: Vec<Chunk>,
    size: Size,
    /// What did not fit, and starts the next batch.
    left_over: Option<Chunk>,
}

impl<'a> Batcher<'a> {
    pub(super) fn new(prepared: &'a Prepared, settings: Settings, chunks: Receiver<Chunk>) -> Self {
        Self { prepared, settings, chunks, oracle: None, waiting: Vec::new(), size: Size::default(), left_over: None }
    }

    pub(super) fn run(mut self, committer: &Sender<Batch>, halt: &Halt<'_>) -> Result<()> {
        while !halt.is_set() {
            let Some(first) = self.left_over.take().or_else(|| self.chunks.recv().ok()) else { break };
            if !self.deliver_batch(first, committer)? {
                break;
            }
        }
        Ok(())
    }

    /// A batch grows until it is full, or its time is up and the committer is free. So it is as
    /// small as can be when little arrives, and as large as allowed under a backlog.
    fn deliver_batch(&mut self, first: Chunk, committer: &Sender<Batch>) -> Result<bool> {
        let (mut batch, deadline) = (Batch::new(), Instant::now() + self.settings.interval);
        self.size = Size::default();
        let mut next = Some(first);
        while let Some(chunk) = next.take() {
            self.take(chunk);
            while !self.is_full() && self.waiting.len() < self.settings.width {
                match self.chunks.try_recv() {
                    Ok(chunk) => self.take(chunk),
                    Err(TryRecvError::Empty | TryRecvError::Disconnected) => break,
                }
            }
            self.decode_waiting(&mut batch)?;
            if self.is_full() {
                break;
            }
            match self.chunks.recv_deadline(deadline) {
                Ok(chunk) => next = Some(chunk),
                Err(RecvTimeoutError::Disconnected) => {}
                Err(RecvTimeoutError::Timeout) => select_biased! {
                    recv(self.chunks) -> chunk => next = chunk.ok(),
                    send(committer, batch) -> sent => return Ok(sent.is_ok()),
                },
            }
        }
        Ok(committer.send(batch).is_ok())
    }

    fn is_full(&self) -> bool {
        self.left_over.is_some() || self.size.reaches(self.settings.limit)
    }

    fn take(&mut self, mut chunk: Chunk) {
        self.left_over = chunk.split_off(self.settings.limit.minus(self.size), usize::from(self.size.messages == 0));
        self.size = self.size.plus(chunk.size);
        self.waiting.push(chunk);
    }

    fn decode_waiting(&mut self, batch: &mut Batch) -> Result<()> {
        let (prepared, now) = (self.prepared, batch.started.timestamp_micros());
        let keeps_messages = self.settings.keeps_messages;
        let decode = |chunk| {
            let mut part = decode(prepared, chunk, now);
            if !keeps_messages {
                part.release_messages();
            }
            part
        };
        let mut parts: Vec<Decoded> = self.waiting.par_drain(..).map(decode).collect();
        if parts.iter().any(|part| !part.rows.questions.is_empty()) {
            let mut answers = self.ask(&parts)?;
            parts.iter_mut().for_each(|part| part.fill_in(&prepared.plan, |question| answers[question.field].next()));
        }
        parts.into_iter().for_each(|part| batch.push(part));
        Ok(())
    }

    /// For each field, the answers to its questions in their order.
    fn ask(&mut self, parts: &[Decoded]) -> Result<Vec<std::vec::IntoIter<Answer>>> {
        let oracle = match &mut self.oracle {
            Some(oracle) => oracle,
            none => none.insert(self.prepared.loader.clone().oracle()?),
        };
        let mut by_field: Vec<Vec<&Question>> = vec![Vec::new(); self.prepared.plan.layout.fields.len()];
        for question in parts.iter().flat_map(|part| &part.rows.questions) {
            by_field[question.field].push(question);
        }
        by_field.iter().map(|questions| Ok(oracle.answer(questions)?.into_iter())).collect()
    }
}
