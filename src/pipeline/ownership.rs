//! Which partitions are this process's to load.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use crate::config::{Job, Sharing};
use crate::model::{Claim, Error, ErrorKind, Partition, Position, Progress, Result};
use crate::sink::{ClaimRequest, Sink};
use crate::source::{Membership, Share, Source};

/// Long enough for a heartbeat to tell a copy that it is no member any more.
const HEARTBEAT_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Ownership {
    /// This process's name in the offset table.
    name: String,
    /// The epochs of the last claim.
    held: HashMap<Partition, i64>,
    membership: Option<Box<dyn Membership>>,
    /// The share that the session works on.
    share: Share,
}

impl Ownership {
    pub(super) fn new() -> Self {
        let host = whoami::hostname().unwrap_or_default();
        let name = format!("{host} pid {} run {:08x}", std::process::id(), uuid::Uuid::new_v4().as_fields().0);
        Self { name, held: HashMap::new(), membership: None, share: Share::default() }
    }

    /// Joins the group if the job has one, and takes the share of the moment.
    pub(super) fn refresh(
        &mut self,
        job: &Job,
        sink: &dyn Sink,
        source: &dyn Source,
        stored: &[Progress],
    ) -> Result<()> {
        if job.input.sharing == Sharing::All {
            return self.check(stored);
        }
        if self.check(stored).is_err() && !self.is_outdated()? {
            thread::sleep(HEARTBEAT_WAIT);
        }
        let membership = match &self.membership {
            Some(membership) => membership,
            None => {
                sink.check_group_is_ours()?;
                self.membership.insert(source.join(&sink.names().job_id)?)
            }
        };
        self.share = membership.share()?;
        // Two jobs that start together both find the group empty at first.
        if self.share.partitions.is_some() && self.held.is_empty() {
            membership.check_company()?;
        }
        Ok(())
    }

    pub(super) fn is_shared(&self) -> bool {
        self.membership.is_some()
    }

    pub(super) fn is_outdated(&self) -> Result<bool> {
        self.membership.as_ref().map_or(Ok(false), |membership| Ok(membership.share()?.round != self.share.round))
    }

    fn includes(&self, partition: &Partition) -> bool {
        !self.is_shared() || self.share.partitions.as_ref().is_some_and(|share| share.contains(partition))
    }

    /// Claims this process's partitions. Those of other copies are touched only to move or create them.
    pub(super) fn claim(&mut self, sink: &dyn Sink, requests: &[ClaimRequest]) -> Result<Vec<Claim>> {
        let is_due = |request: &&ClaimRequest| request.move_to.is_some() || self.includes(&request.extent.partition);
        let mut claims = sink.claim(&self.name, &requests.iter().filter(is_due).collect::<Vec<_>>())?;
        claims.retain(|claim| self.includes(&claim.partition));
        self.held = claims.iter().map(|claim| (claim.partition.clone(), claim.owner_epoch)).collect();
        Ok(claims)
    }

    /// Fails if another loader has claimed one of the partitions since this one did.
    pub(super) fn check(&self, stored: &[Progress]) -> Result<()> {
        // A lower epoch is no rival: a standby has taken over that had not seen this claim.
        let is_taken = |it: &&Progress| {
            it.owner != self.name && self.held.get(&it.partition).is_some_and(|held| it.owner_epoch >= *held)
        };
        let Some(Progress { partition, owner, .. }) = stored.iter().find(is_taken) else {
            return Ok(());
        };
        let what = format!("another loader ({owner}) has taken over {partition}");
        Err(if self.is_shared() {
            Error::new(ErrorKind::Stale, what)
        } else {
            Error::new(ErrorKind::Fenced, format!("fenced: {what}, so this one stops"))
        })
    }

    /// While a group has members, it takes offsets only from them.
    pub(super) fn publish(&self, source: &dyn Source, positions: Vec<(Partition, Position)>) {
        let offsets: &Vec<_> = &positions.into_iter().filter_map(|(it, at)| Some((it, at.offset.as_i64()?))).collect();
        match &self.membership {
            _ if offsets.is_empty() => {}
            Some(membership) => membership.publish(offsets),
            None => source.publish(offsets),
        }
    }
}
