//! Gathers chunks into a batch and makes its rows, while the batch before it commits.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, select_biased};

use super::Prepared;
use super::batch::Batch;
use super::lanes::Halt;
use super::row_maker::RowMaker;
use crate::model::{Chunk, Result, Size};

/// It bounds what is read again after a fault, when the messages may have to be kept.
const MOST_SHRINKAGE: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub limit: Size,
    pub interval: Duration,
    pub keeps_messages: bool,
    /// The limit in bytes is for the rows, where those are smaller than their messages.
    pub counts_rows: bool,
    /// How many chunks to decode side by side.
    pub width: usize,
}

pub(super) struct Batcher<'a> {
    maker: RowMaker<'a>,
    settings: Settings,
    chunks: Receiver<Chunk>,
    /// Taken into the batch, but not decoded yet.
    waiting: Vec<Chunk>,
    size: Size,
    /// What did not fit, and starts the next batch.
    left_over: Option<Chunk>,
}

impl<'a> Batcher<'a> {
    pub(super) fn new(prepared: &'a Prepared, settings: Settings, chunks: Receiver<Chunk>) -> Self {
        Self {
            maker: RowMaker::new(prepared, settings.keeps_messages),
            settings,
            chunks,
            waiting: Vec::new(),
            size: Size::default(),
            left_over: None,
        }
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
        let (mut next, mut received) = (Some(first), 0);
        while let Some(chunk) = next.take() {
            self.take(chunk);
            while !self.is_full() && self.waiting.len() < self.settings.width {
                match self.chunks.try_recv() {
                    Ok(chunk) => self.take(chunk),
                    Err(TryRecvError::Empty | TryRecvError::Disconnected) => break,
                }
            }
            received += self.waiting.iter().map(|chunk| chunk.size.bytes).sum::<usize>();
            self.maker.add_or_grow(&mut self.waiting, &mut batch)?;
            if self.settings.counts_rows {
                self.size.bytes = batch.bytes.max(received / MOST_SHRINKAGE);
            }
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
}
