//! One stretch of loading: from the stored positions to the end, a stop, or the first fault.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::lanes::Lanes;
use super::lineage::Lineage;
use super::ownership::Ownership;
use super::watch::{Ending, Watch};
use super::{LoadOptions, Moves, Prepared, Purpose, prepare, reconcile};
use crate::config::Job;
use crate::model::{Contents, Offset, Partition, Progress, Result};
use crate::observe::Status;
use crate::sink::{self, ClaimRequest, Sink};
use crate::source;

/// `skip_lost` is consent to a loss that the user knows of. Some losses show only on reading.
const SKIP_LOST_LASTS: Duration = Duration::from_secs(60);

/// What lasts from one session to the next.
pub(super) struct Run<'a> {
    job: &'a Job,
    options: LoadOptions,
    status: &'a Status,
    stop: &'a AtomicBool,
    ownership: Ownership,
    first_claim: Option<Instant>,
    /// For `quit_at_eof`: the ends at the start.
    ends: Option<HashMap<Partition, Offset>>,
    /// Logs that readers found cut back and grown again, and the offset from which they differ.
    diverged: HashMap<Partition, i64>,
    needs_messages: AtomicBool,
}

impl<'a> Run<'a> {
    pub(super) fn new(job: &'a Job, options: LoadOptions, status: &'a Status, stop: &'a AtomicBool) -> Self {
        Self {
            job,
            options,
            status,
            stop,
            ownership: Ownership::new(),
            first_claim: None,
            ends: None,
            diverged: HashMap::new(),
            needs_messages: AtomicBool::new(false),
        }
    }

    pub(super) fn has_claimed(&self) -> bool {
        self.first_claim.is_some()
    }

    pub(super) fn session(&mut self) -> Result<Ending> {
        let (job, status, stop) = (self.job, self.status, self.stop);
        let sink = &*sink::open(job)?;
        let source = &*source::open(&job.input.origin, &sink.names().group)?;
        sink.end_abandoned()?;
        let prepared = &prepare(job, sink, Purpose::Load)?;
        sink.check_access()?;
        source.greet()?;
        let found = sink.progress()?;
        status.note_stored(&found);
        self.ownership.refresh(job, sink, source, &found)?;
        // In this order, another copy's progress cannot seem to be past the end.
        let stored = if self.ownership.is_shared() { sink.progress()? } else { found };
        let mut extents = source.survey()?;
        for extent in &mut extents {
            if let Contents::Log(log) = &mut extent.contents {
                log.diverged_at = self.diverged.get(&extent.partition).copied();
            }
        }
        let moves = match self.first_claim {
            Some(claimed) => {
                Moves { reset: None, skip_lost: self.options.moves.skip_lost && claimed.elapsed() < SKIP_LOST_LASTS }
            }
            None => self.options.moves,
        };
        let requests = reconcile(job, sink, source, &extents, &stored, moves)?;
        // Keys of rows that are gone would keep a reload from filling the table again. They go first,
        // since after the claim no later run can tell that this was a reset.
        if let Some(dedup) = &prepared.dedup
            && (moves.reset.is_some() || stored.is_empty())
            && !sink.may_have_rows()?
        {
            dedup.forget_all(sink)?;
        }
        let mut claims = self.ownership.claim(sink, &requests)?;
        self.announce(sink, prepared, &requests, &stored, claims.len());
        self.first_claim.get_or_insert_with(Instant::now);
        self.diverged.clear();
        if self.options.quit_at_eof {
            self.ends.get_or_insert_with(|| extents.iter().map(|it| (it.partition.clone(), it.until())).collect());
        }
        status.note_claims(&claims);
        status.note_ends(&extents);
        let (ends, ownership) = (self.ends.as_ref(), &self.ownership);
        let lanes = Lanes { needs_messages: &self.needs_messages, job, prepared, source, status, stop, ends };
        for batch in &sink.unsettled() {
            let settled = lanes.settle(batch, &mut claims, &extents, moves.skip_lost);
            settled.inspect_err(|error| self.diverged.extend(error.divergence.as_deref().cloned()))?;
        }
        let (dedup, finished) = (prepared.dedup.as_ref(), status.finished_shards());
        let watch = Watch { dedup, sink, source, ownership, status, stop, extents: &extents, finished, ends };
        let lineage = Lineage::new(&extents, claims.iter().map(|claim| (&claim.partition, claim.position)));
        let due = claims.iter().filter(|claim| lineage.is_due(&claim.partition)).cloned().collect();
        let ending = lanes.run(due, |faults| watch.run(faults));
        match &ending {
            Ok(_) => ownership.publish(source, status.committed()),
            Err(error) => self.diverged.extend(error.divergence.as_deref().cloned()),
        }
        ending
    }

    fn announce(
        &self,
        sink: &dyn Sink,
        prepared: &Prepared,
        requests: &[ClaimRequest],
        stored: &[Progress],
        claimed: usize,
    ) {
        let (names, partitions) = (sink.names(), requests.len());
        for ClaimRequest { extent, gap, .. } in requests {
            if let Some((_, what)) = gap {
                tracing::warn!("{}: lost: {what}; this is recorded in {}", extent.partition, names.reject_table);
            }
        }
        if self.ownership.is_shared() && claimed > 0 {
            tracing::info!("this copy has {claimed} of the {partitions} partitions");
        }
        if self.first_claim.is_some() {
            return;
        }
        let (topics, method) = (self.job.input.topics().join(", "), prepared.loader.method());
        let words = self.job.input.origin.words();
        tracing::info!(
            "loading {topics} ({partitions} {}s) into {} as group {}, by {method}",
            words.partition,
            names.output_table,
            names.group
        );
        if let Some(expected) = self.job.input.expected_partitions.filter(|expected| *expected != partitions) {
            tracing::warn!(
                "partition_num is {expected}, but there are {partitions} partitions; all of them are loaded"
            );
        }
        if self.options.moves.reset.is_some() {
            match requests.iter().map(|request| distance(request, stored)).collect::<Option<Vec<i64>>>() {
                Some(distances) => {
                    let (back, on) =
                        distances.iter().fold((0, 0), |(back, on), it| (back - it.min(&0), on + it.max(&0)));
                    tracing::warn!("the reset will repeat {back} messages and skip {on}");
                }
                None => tracing::warn!(
                    "the reset moves every {}; {} cannot count the messages that it will repeat or skip",
                    words.partition,
                    words.product
                ),
            }
        }
    }
}

/// By how many messages a request moves its partition, where they can be counted.
fn distance(ClaimRequest { extent, move_to, .. }: &ClaimRequest, stored: &[Progress]) -> Option<i64> {
    let was = stored.iter().find(|it| it.partition == extent.partition && it.topic_id == extent.topic_id);
    let from = was.map_or(Some(extent.offsets().start), |it| it.position.offset.as_i64());
    Some(move_to.as_ref()?.offset.as_i64()? - from.filter(|_| extent.shard().is_none())?)
}
