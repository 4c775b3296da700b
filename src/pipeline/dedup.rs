//! Drops repeats of a key within a window of message time.
//!
//! The keys are in the database and commit with the rows, so restarts and other copies see them,
//! and memory holds only those of the batch in hand. Each partition's time is stored as a key too.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use md5::Md5;
use sha2::{Digest, Sha256};

use super::Prepared;
use super::batch::Batch;
use crate::config::Dedup as Settings;
use crate::mapping::Outcome;
use crate::model::{Extent, Partition, Progress, Result};
use crate::sink::{KeyChange, KnownKey, Sink};

/// A key remembers this many of the times at which it was loaded, for messages that come late.
const MAX_TIMES: usize = 8;
const MAX_KEY_BYTES: usize = 32;
const PLAIN: u8 = 0;
const HASHED: u8 = 1;
const CLOCK: u8 = 2;

pub(super) struct Dedup {
    /// Keeps apart the keys of jobs that load one table.
    prefix: Vec<u8>,
    window: i64,
}

impl Dedup {
    pub(super) fn new(settings: &Settings, group: &str) -> Self {
        let columns: Vec<&str> = settings.columns.iter().map(|column| column.name.as_str()).collect();
        let prefix = Md5::digest(format!("{group}\0{}", columns.join("\0")))[..4].to_vec();
        Self { prefix, window: settings.window.as_micros() as i64 }
    }

    fn stored_key(&self, key: &[u8]) -> Vec<u8> {
        match key.len() {
            ..=MAX_KEY_BYTES => [&self.prefix, &[PLAIN][..], key].concat(),
            _ => [&self.prefix, &[HASHED][..], &Sha256::digest(key)[..20]].concat(),
        }
    }

    fn clock_key(&self, partition: &Partition) -> Vec<u8> {
        [&self.prefix, &[CLOCK][..], format!("{} {}", partition.topic, partition.id).as_bytes()].concat()
    }

    /// Marks the repeats in `range`, and gives the keys that its other rows claim, in order.
    pub(super) fn judge(
        &self,
        prepared: &Prepared,
        batch: &mut Batch,
        range: Range<usize>,
        look_up: impl FnOnce(&[&[u8]]) -> Result<Vec<KnownKey>>,
    ) -> Result<Vec<KeyChange>> {
        let (mut keyed, mut key) = (Vec::with_capacity(range.len()), Vec::new());
        for (index, record) in
            range.clone().zip(&batch.records[range.clone()]).filter(|(_, it)| it.outcome == Outcome::Row)
        {
            if prepared.loader.key(batch.row_of(record), &prepared.plan.layout.dedup_fields, &mut key) {
                keyed.push((self.stored_key(&key), index));
            }
        }
        keyed.sort_unstable();
        let clocks = self.clocks(batch, range);
        let groups = || keyed.chunk_by(|(a, _), (b, _)| a == b);
        let wanted: Vec<&[u8]> =
            groups().map(|group| &group[0].0[..]).chain(clocks.keys().map(Vec::as_slice)).collect();
        let mut known: HashMap<Vec<u8>, KnownKey> =
            look_up(&wanted)?.into_iter().map(|it| (it.key.clone(), it)).collect();
        let mut stored = |key: &Vec<u8>| if known.is_empty() { None } else { known.remove(key) };
        let mut changes = Vec::with_capacity(wanted.len());
        for group in groups() {
            let (version, mut times) =
                stored(&group[0].0).map_or((None, Vec::new()), |it| (Some(it.version), it.times));
            let before = times.len();
            for (_, index) in group {
                let record = &mut batch.records[*index];
                record.is_duplicate = times.iter().any(|time| (record.time - time).abs() <= self.window);
                times.extend((!record.is_duplicate).then_some(record.time));
            }
            if times.len() > before {
                times.sort_unstable();
                times.drain(..times.len().saturating_sub(MAX_TIMES));
                changes.push(KeyChange { key: group[0].0.clone(), replaces: version, times });
            }
        }
        // A last time that never comes keeps a clock from being pruned.
        let clock =
            |(key, time)| KeyChange { replaces: stored(&key).map(|it| it.version), key, times: vec![time, i64::MAX] };
        changes.extend(clocks.into_iter().map(clock));
        Ok(changes)
    }

    /// The earliest time of each partition in `range`, which one stray timestamp cannot move forward.
    fn clocks(&self, batch: &Batch, range: Range<usize>) -> BTreeMap<Vec<u8>, i64> {
        let mut clocks = BTreeMap::new();
        for run in batch.records[range].chunk_by(|a, b| (a.chunk, a.run) == (b.chunk, b.run)) {
            if let Some(earliest) = run.iter().filter(|it| it.outcome != Outcome::NoMessage).map(|it| it.time).min() {
                let time = clocks.entry(self.clock_key(batch.message_of(&run[0]).partition)).or_insert(earliest);
                *time = earliest.min(*time);
            }
        }
        clocks
    }

    /// Forgets the keys that no unread message can repeat. `pruned` is how far that was done before.
    pub(super) fn prune(
        &self,
        sink: &dyn Sink,
        stored: &[Progress],
        extents: &[Extent],
        pruned: &mut Option<i64>,
    ) -> Result<()> {
        let keys: Vec<Vec<u8>> = extents.iter().map(|extent| self.clock_key(&extent.partition)).collect();
        let known = sink.known_keys(&keys.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let clocks: HashMap<&[u8], i64> =
            known.iter().filter_map(|it| Some((&it.key[..], *it.times.first()?))).collect();
        let positions: HashMap<&Partition, _> = stored.iter().map(|it| (&it.partition, it.position)).collect();
        let is_behind = |extent: &Extent| positions.get(&extent.partition).is_none_or(|at| extent.may_have_unread(*at));
        // One that has unread messages and no time yet could be anywhere.
        let slowest = extents
            .iter()
            .zip(&keys)
            .filter(|(extent, _)| is_behind(extent))
            .map(|(_, key)| clocks.get(&key[..]).copied())
            .min();
        let Some(time) = slowest.unwrap_or(clocks.values().copied().max()) else {
            return Ok(());
        };
        let before = time.min(chrono::Utc::now().timestamp_micros()) - self.window;
        if pruned.is_none_or(|pruned| before - pruned > self.window / 10)
            && sink.forget_keys(&self.prefix, Some(before))?
        {
            *pruned = Some(before);
        }
        Ok(())
    }

    pub(super) fn forget_all(&self, sink: &dyn Sink) -> Result<()> {
        while !sink.forget_keys(&self.prefix, None)? {}
        Ok(())
    }
}
