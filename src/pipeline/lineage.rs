//! Shards close and have children. A child is read only once its parents are stored to their ends,
//! so each key keeps its order.

use std::collections::HashMap;

use crate::model::{Contents, Extent, Partition, Position, Progress, Shard};

pub(super) struct Lineage<'a> {
    listed: HashMap<&'a Partition, &'a Extent>,
    positions: HashMap<&'a Partition, Position>,
}

impl<'a> Lineage<'a> {
    pub(super) fn new(extents: &'a [Extent], positions: impl Iterator<Item = (&'a Partition, Position)>) -> Self {
        Self { listed: extents.iter().map(|it| (&it.partition, it)).collect(), positions: positions.collect() }
    }

    fn is_finished(&self, partition: &Partition) -> bool {
        self.positions.get(partition).is_some_and(|position| position.is_finished)
    }

    fn parents(&self, partition: &Partition) -> impl Iterator<Item = &'a Partition> {
        self.listed.get(partition).and_then(|extent| extent.shard()).into_iter().flat_map(|shard| &shard.parents)
    }

    /// A parent that has expired holds nobody up.
    pub(super) fn is_due(&self, partition: &Partition) -> bool {
        let is_over = |partition: &Partition| self.is_finished(partition) || !self.listed.contains_key(partition);
        !is_over(partition) && self.parents(partition).all(is_over)
    }

    /// A child that was never read has no message older than the last of its parents'.
    pub(super) fn inherited(&self, partition: &Partition, position: Position) -> Position {
        let times = self.parents(partition).filter_map(|parent| self.positions.get(parent)?.read_to);
        Position { read_to: position.read_to.or(times.max_by_key(|mark| mark.time)), ..position }
    }
}

/// The shards that have a stored position but are no longer listed, as if they were.
pub(super) fn unlisted(extents: &[Extent], stored: &[Progress]) -> Vec<Extent> {
    let listed = Lineage::new(extents, std::iter::empty()).listed;
    let stand_in = |progress: &Progress| {
        let sibling = extents.iter().find(|it| it.partition.topic == progress.partition.topic)?;
        let shard = Shard { parents: Vec::new(), tip: None, ..*sibling.shard()? };
        Some(Extent { partition: progress.partition.clone(), contents: Contents::Shard(shard), ..sibling.clone() })
    };
    stored.iter().filter(|it| !listed.contains_key(&it.partition)).filter_map(stand_in).collect()
}
