//! Stores batches. A batch is one transaction, unless it holds rows that the database refuses.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crossbeam_channel::Receiver;

use super::batch::Batch;
use super::decode::Outcome;
use super::error_limit::{Breach, Guard};
use super::isolation::Search;
use crate::model::{Error, ErrorKind, Result};
use crate::observe::Status;
use crate::sink::{Ledger, Writer, Written};

pub(super) struct Committer<'a> {
    pub writer: Box<dyn Writer>,
    pub guard: &'a Mutex<Guard>,
    pub status: &'a Status,
    pub max_rows: usize,
    /// Set if batches do not keep their messages; to be raised when one is needed.
    pub needs_messages: Option<&'a AtomicBool>,
}

impl Committer<'_> {
    pub(super) fn run(mut self, batches: &Receiver<Batch>) -> Result<()> {
        for mut batch in batches {
            let mut start = 0;
            while start < batch.records.len() {
                // Split messages can give more rows than a batch may have. Each still stays whole.
                let most = batch.records.len().min(start.saturating_add(self.max_rows));
                let mut ends = (start + 1..=most).rev().chain(most..=batch.records.len());
                let end = ends.find(|end| batch.is_between_messages(*end)).unwrap_or(most);
                self.store(&mut batch, start..end)?;
                start = end;
            }
        }
        Ok(())
    }

    fn store(&mut self, batch: &mut Batch, mut rest: Range<usize>) -> Result<()> {
        let mut search = Search::new(rest.start);
        let mut verdict = Ok(());
        while !rest.is_empty() {
            let offered = rest.start..search.next_end(&batch.records, rest.end);
            let (rows, count) = batch.rows(offered.clone());
            let accepted = match self.writer.write(&rows, count)? {
                Written::Accepted(accepted) => accepted,
                Written::Refused { reason, .. } if count == 0 => return Err(Error::new(ErrorKind::Target, reason)),
                Written::Refused { reason, row } => {
                    if let Some(needs_messages) = self.needs_messages {
                        needs_messages.store(true, Ordering::Relaxed);
                        return Err(Error::new(
                            ErrorKind::Stale,
                            "the database refused a row, whose message must be read again",
                        ));
                    }
                    if let Some(bad) = search.refused(&batch.records, offered, row) {
                        batch.records[bad].outcome = Outcome::Rejected(reason.into());
                    }
                    continue;
                }
            };
            search.accepted(&batch.records, offered.end);
            if !batch.is_between_messages(offered.end) {
                self.writer.roll_back()?;
            } else if verdict.is_ok()
                && let Err(breach) = self.admit(batch, offered.clone())
            {
                self.writer.roll_back()?;
                verdict = Err(limit_error(batch, offered.start, &breach));
                rest.end = (rest.start..=rest.start + breach.keep)
                    .rfind(|end| batch.is_between_messages(*end))
                    .unwrap_or(rest.start);
            } else {
                self.commit(batch, offered.clone(), accepted)?;
                rest.start = offered.end;
            }
        }
        verdict
    }

    fn admit(&self, batch: &Batch, range: Range<usize>) -> Result<(), Breach> {
        self.guard.lock().unwrap_or_else(PoisonError::into_inner).admit(&batch.records[range])
    }

    fn commit(&mut self, batch: &Batch, range: Range<usize>, accepted: u64) -> Result<()> {
        let (mut counts, rejects) = batch.account(range.clone());
        counts.dropped = counts.loaded.saturating_sub(accepted);
        counts.loaded -= counts.dropped;
        let advances = batch.advances(range)?.into_iter().map(|advance| {
            let end = self.status.end_of(&advance.claim.partition).max(advance.to.offset);
            (advance, end)
        });
        let ledger = Ledger { advances: advances.collect(), rejects, counts, started: batch.started };
        let advances = ledger.advances.iter().map(|(advance, _)| advance);
        if let Err(error) = self.writer.commit(&ledger) {
            self.status.note_doubt(advances, counts);
            return Err(error);
        }
        self.status.note_commit(advances, counts);
        tracing::debug!("committed {} messages: {} loaded, {} rejected", counts.read, counts.loaded, counts.rejected);
        for reject in &ledger.rejects {
            tracing::debug!(
                "rejected {} offset {}: {}",
                reject.message.partition,
                reject.message.offset(),
                reject.reason
            );
        }
        Ok(())
    }
}

fn limit_error(batch: &Batch, start: usize, breach: &Breach) -> Error {
    let record = &batch.records[start + breach.at];
    let message = batch.message_of(record);
    let reason = if let Outcome::Rejected(reason) = &record.outcome { reason } else { "" };
    let text = format!(
        "{}. The last, at {} offset {}: {reason}\nNothing is lost: fix the cause or raise kafka.output.error_limit, and load again",
        breach.what,
        message.partition,
        message.offset()
    );
    Error::new(ErrorKind::ErrorLimit, text)
}
