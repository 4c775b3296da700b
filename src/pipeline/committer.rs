//! Stores batches. A batch is one transaction, unless it holds rows that the database refuses.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::Prepared;
use super::batch::Batch;
use super::decode::Record;
use super::error_limit::{Breach, Guard};
use super::isolation::Search;
use super::steps::steps;
use crate::mapping::Outcome;
use crate::model::{Advance, Counts, Error, ErrorKind, Reject, Result};
use crate::observe::Status;
use crate::sink::{Changes, Ledger, Writer, Written};

/// After so many, what is sifted is stored, so that the error limit can stop a load that is all bad.
const MOST_SIFTED_OUT: usize = 1000;

pub(super) struct Committer<'a> {
    pub writer: &'a mut dyn Writer,
    pub prepared: &'a Prepared,
    pub guard: &'a Mutex<Guard>,
    pub status: &'a Status,
    pub max_rows: usize,
    /// For a repeat. A table that has the batch drops it whole, so a reject must not turn into a row.
    pub least_rejects: u64,
    /// Set if batches do not keep their messages; to be raised when one is needed.
    pub needs_messages: Option<&'a AtomicBool>,
}

impl Committer<'_> {
    pub(super) fn store_all(&mut self, batch: &mut Batch) -> Result<()> {
        let (mut start, started) = (0, Instant::now());
        while start < batch.records.len() {
            // Split messages can give more rows than a batch may have. Each still stays whole.
            let most = batch.records.len().min(start.saturating_add(self.max_rows));
            let mut ends = (start + 1..=most).rev().chain(most..=batch.records.len());
            let end = ends.find(|end| batch.is_between_messages(*end)).unwrap_or(most);
            let must_sift = self.needs_messages.is_none() && !self.prepared.loader.has_transactions();
            let end = if must_sift { self.sift(batch, start..end)? } else { end };
            self.store(batch, start..end)?;
            start = end;
        }
        self.status.vitals.note_batch(started.elapsed(), batch.time_spans());
        Ok(())
    }

    /// Rejects the rows that a table without transactions would refuse. Gives how far it got.
    fn sift(&mut self, batch: &mut Batch, mut rest: Range<usize>) -> Result<usize> {
        let (mut search, mut found) = (Search::new(rest.start), 0);
        // A batch with no limit of rows is one that must stay whole.
        let may_stop = self.max_rows < usize::MAX;
        while !(rest.is_empty() || may_stop && found >= MOST_SIFTED_OUT && batch.is_between_messages(rest.start)) {
            let offered = rest.start..search.next_end(&batch.records, rest.end);
            let rows = batch.step(batch.records[offered.clone()].iter().filter(|record| record.is_row()), false);
            if let Written::Refused { reason, row } =
                self.writer.try_out(&Changes { keys: Vec::new(), steps: vec![rows] })?
            {
                if let Some(bad) = search.refused(&batch.records, offered, row) {
                    batch.records[bad].outcome = Outcome::Rejected(reason.into());
                    (rest.start, found) = (bad + 1, found + 1);
                }
            } else {
                search.accepted(&batch.records, offered.end);
                rest.start = offered.end;
            }
        }
        Ok(rest.start)
    }

    /// The error by which the batch is read again, and this time keeps its messages.
    fn read_again(&self) -> Error {
        self.needs_messages.inspect(|needs_messages| needs_messages.store(true, Ordering::Relaxed));
        Error::new(ErrorKind::Stale, "the database refused a row, whose message must be read again")
    }

    /// Which rows are repeats depends on which were rejected, so each offer works that out anew.
    fn changes(&mut self, batch: &mut Batch, range: Range<usize>, cuts: &[usize]) -> Result<Changes> {
        let dedup = self.prepared.dedup.as_ref();
        let keys =
            dedup.map(|dedup| dedup.judge(self.prepared, batch, range.clone(), |keys| self.writer.known_keys(keys)));
        Ok(Changes { keys: keys.transpose()?.unwrap_or_default(), steps: steps(self.prepared, batch, range, cuts) })
    }

    fn store(&mut self, batch: &mut Batch, mut rest: Range<usize>) -> Result<()> {
        let mut search = Search::new(rest.start);
        let (mut verdict, mut cuts) = (Ok(()), Vec::new());
        while !rest.is_empty() {
            let offered = rest.start..search.next_end(&batch.records, rest.end);
            let changes = self.changes(batch, offered.clone(), &cuts)?;
            let kept_out = match self.writer.write(&changes)? {
                Written::Accepted { kept_out } => kept_out,
                Written::Contended => continue,
                Written::Refused { reason, .. } if changes.steps.iter().all(|step| step.count == 0) => {
                    return Err(Error::new(ErrorKind::Target, reason));
                }
                Written::Refused { .. } if self.needs_messages.is_some() => return Err(self.read_again()),
                Written::Refused { reason, row } => {
                    if let Some(bad) = search.refused(&batch.records, offered, row) {
                        batch.records[bad].outcome = Outcome::Rejected(reason.into());
                    }
                    continue;
                }
            };
            search.accepted(&batch.records, offered.end);
            cuts.retain(|cut| (offered.start..offered.end).contains(cut));
            cuts.push(offered.end);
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
                drop(changes);
                if offered.end == batch.records.len() {
                    batch.release_rows();
                }
                self.commit(batch, offered.clone(), kept_out)?;
                rest.start = offered.end;
            }
        }
        verdict
    }

    fn admit(&self, batch: &Batch, range: Range<usize>) -> Result<(), Breach> {
        self.guard.lock().unwrap_or_else(PoisonError::into_inner).admit(&batch.records[range])
    }

    fn commit(&mut self, batch: &Batch, range: Range<usize>, kept_out: u64) -> Result<()> {
        let (mut counts, rejects) = batch.account(range.clone());
        if counts.rejected < self.least_rejects {
            // Only a batch that keeps its messages is searched for the rows that the database refuses.
            if self.needs_messages.is_some() {
                return Err(self.read_again());
            }
            return Err(Error::new(
                ErrorKind::Target,
                format!(
                    "an unsettled batch had {} reject(s) and would now have {}, so the table has changed, and may drop the new rows as a repeat\n\
                Undo the change and run this command again, which settles the batch; then redo the change and run `dgkafka replay`",
                    self.least_rejects, counts.rejected
                ),
            ));
        }
        (counts.dropped, counts.loaded) = (counts.dropped + kept_out, counts.loaded - kept_out);
        let counters = self.counters(&batch.records[range.clone()], &mut counts);
        let advances = batch.advances(range)?;
        let with_end =
            |advance: &Advance| (advance.clone(), self.status.end_of(&advance.claim.partition).max(advance.to.offset));
        let ledger = Ledger {
            advances: advances.iter().map(with_end).collect(),
            rejects: rejects.clone(),
            counters,
            started: batch.started,
            replayed: None,
        };
        if let Err(error) = self.writer.commit(ledger) {
            self.status.note_doubt(advances.iter(), counts);
            return Err(if error.kind == ErrorKind::Refused { self.read_again() } else { error });
        }
        self.status.note_commit(advances.iter(), counts);
        tracing::debug!("committed {} messages: {} loaded, {} rejected", counts.read, counts.loaded, counts.rejected);
        for Reject { message, reason, .. } in rejects {
            tracing::debug!("rejected {} offset {}: {reason}", message.partition, message.offset());
        }
        Ok(())
    }

    fn counters(&self, records: &[Record], counts: &mut Counts) -> Vec<(String, i64)> {
        let mut counters = Vec::from(counts.named().map(|(name, count)| (name.to_owned(), count as i64)));
        counters.extend(counts.of_this_minute());
        for (index, rule) in
            self.prepared.plan.shaping.rules.iter().enumerate().filter(|(_, rule)| rule.is_expectation())
        {
            let violations = records.iter().filter(|record| record.violations >> index & 1 == 1).count();
            counts.violations[index] = violations as u64;
            counters.extend(Counts::violation_names(&rule.name).map(|name| (name, violations as i64)));
        }
        counters
    }
}

fn limit_error(batch: &Batch, start: usize, breach: &Breach) -> Error {
    let record = &batch.records[start + breach.at];
    let message = batch.message_of(record);
    let reason = if let Outcome::Rejected(reason) = &record.outcome { reason } else { "" };
    let text = format!(
        "{}. The last, at {} offset {}: {reason}\nNothing is lost: fix the cause or raise error_limit, and load again",
        breach.what,
        message.partition,
        message.offset()
    );
    Error::new(ErrorKind::ErrorLimit, text)
}
