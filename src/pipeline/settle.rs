//! Finishes the batches that a sink without transactions was left in the middle of.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::batch::Batch;
use super::committer::Committer;
use super::error_limit::Guard;
use super::lanes::{CHUNK, Lanes};
use super::remains::Remains;
use super::row_maker::RowMaker;
use crate::config::ErrorLimit;
use crate::model::{Chunk, Claim, Error, ErrorKind, Extent, Offset, Partition, Position, Result, Run, Size};
use crate::sink::Unsettled;
use crate::source::Assignment;

const LONGEST_SILENCE: Duration = Duration::from_secs(30);

impl Lanes<'_> {
    /// Stores the batch again from just the same messages, and moves `claims` past it.
    pub(super) fn settle(
        &self,
        unsettled: &Unsettled,
        claims: &mut [Claim],
        extents: &[Extent],
        accepts_loss: bool,
    ) -> Result<()> {
        let ends: HashMap<&Partition, Position> = unsettled.ends.iter().map(|(it, end)| (it, *end)).collect();
        // For each partition, what is still to be read.
        let mut rest: HashMap<Partition, Run> = HashMap::new();
        for claim in claims.iter_mut() {
            let Some(&to) = ends.get(&claim.partition) else { continue };
            let run = Run { claim: Arc::new(claim.clone()), from: claim.position, to, messages: 0..0 };
            rest.insert(claim.partition.clone(), run);
            claim.position = to;
        }
        let keeps_messages = self.needs_messages.load(Ordering::Relaxed);
        let (mut maker, mut batch) = (RowMaker::new(self.prepared, keeps_messages), Batch::new());
        batch.started = unsettled.started;
        // A truncated log can end within the batch.
        let limits: HashMap<&Partition, Offset> = extents.iter().map(|it| (&it.partition, it.until())).collect();
        let assignment = |run: &Run| Assignment {
            claim: run.claim.clone(),
            until: limits.get(&run.claim.partition).copied().into_iter().chain([run.to.offset]).min(),
        };
        let mut reader = self.source.reader(rest.values().map(assignment).collect(), 1)?;
        let (mut read, mut heard) = (0, Instant::now());
        while !reader.is_finished() {
            if heard.elapsed() > LONGEST_SILENCE || self.stop.load(Ordering::Relaxed) {
                return Err(Error::new(ErrorKind::SourceDown, "the messages of an unsettled batch have not come"));
            }
            let Some(chunk) = reader.read(CHUNK)? else { continue };
            (read, heard) = (read + chunk.size.messages as u64, Instant::now());
            for run in &chunk.runs {
                rest.entry(run.claim.partition.clone()).and_modify(|rest| rest.from = run.to);
            }
            maker.add_or_grow(&mut vec![chunk], &mut batch)?;
        }
        if let Some(sent) = unsettled.messages.filter(|sent| *sent != read && !accepts_loss) {
            return Err(Error::new(
                ErrorKind::DataLost,
                format!(
                    "an unsettled batch had {sent} messages, but the source now has {read} in its place, so the others may never have been stored\n\
                    To accept that and go on, run `dgkafka load --skip-lost`"
                ),
            ));
        }
        let last =
            Chunk { messages: Arc::new(Remains::default()), runs: rest.into_values().collect(), size: Size::default() };
        maker.add_or_grow(&mut vec![last], &mut batch)?;
        tracing::info!("settling a batch of {read} messages that may not have been stored");
        Committer {
            writer: &mut *self.prepared.loader.clone().writer()?,
            prepared: self.prepared,
            // It passed the limit before it was first sent.
            guard: &Mutex::new(Guard::new(Some(ErrorLimit::Count(u64::MAX)), 0)),
            status: self.status,
            max_rows: usize::MAX,
            least_rejects: if accepts_loss { 0 } else { unsettled.least_rejects(read) },
            needs_messages: (!keeps_messages).then_some(self.needs_messages),
        }
        .store_all(&mut batch)?;
        match ends.iter().find(|(partition, end)| limits.get(*partition).is_some_and(|limit| *limit < end.offset)) {
            Some((partition, _)) => Err(Error::new(ErrorKind::Stale, format!("{partition} ends within the batch"))),
            None => Ok(()),
        }
    }
}
