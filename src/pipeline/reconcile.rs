//! Compares the stored positions with what the source holds, and decides where reading starts.

use std::collections::HashMap;

use crate::config::Job;
use crate::model::{Error, ErrorKind, Extent, Partition, Progress, Result, Start};
use crate::sink::{ClaimRequest, Sink};
use crate::source::Source;

/// How the user lets stored positions be moved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moves {
    pub reset: Option<Start>,
    pub skip_lost: bool,
}

/// A request for each of `extents`. Changes nothing.
pub fn reconcile(
    job: &Job,
    sink: &dyn Sink,
    source: &dyn Source,
    extents: &[Extent],
    stored: &[Progress],
    moves: Moves,
) -> Result<Vec<ClaimRequest>> {
    let by_partition: HashMap<&Partition, &Progress> =
        stored.iter().map(|progress| (&progress.partition, progress)).collect();
    let is_new_topic =
        |extent: &Extent| stored.iter().all(|progress| progress.partition.topic != extent.partition.topic);
    let has_new_topic = extents.iter().any(is_new_topic);
    let start = moves.reset.or(job.input.start_from);
    if has_new_topic && start.is_none() && sink.may_have_rows()? {
        let names = sink.names();
        return Err(Error::config(format!(
            "table {} has rows already, but group {} has never loaded this topic into it, so messages could be loaded twice; \
            if the group was renamed, name it as before, else say where to begin with start_from = \"earliest\", \"latest\", \"group\" or a time under [kafka.input]",
            names.output_table, names.group
        )));
    }
    let start = start.filter(|_| has_new_topic || moves.reset.is_some());
    let starts = source.locate(start.unwrap_or(Start::Earliest), extents)?;
    let (mut requests, mut losses) = (Vec::new(), Vec::new());
    for (extent, start) in extents.iter().zip(starts) {
        let progress = by_partition.get(&extent.partition);
        let mut request = ClaimRequest {
            extent: extent.clone(),
            seen_epoch: progress.map(|it| it.owner_epoch),
            move_to: None,
            gap: None,
            repeats: None,
        };
        // A partition that was added to a known topic is new from its first offset on.
        let is_started_here = moves.reset.is_some() || is_new_topic(extent);
        let offset = if is_started_here { start } else { progress.map_or(0, |it| it.position.offset) };
        if is_started_here || progress.is_none() {
            request.move_to = Some(offset);
        }
        let same_log = progress.filter(|progress| moves.reset.is_some() && replacement(progress, extent).is_none());
        request.repeats =
            same_log.map(|progress| offset..progress.position.offset).filter(|offsets| !offsets.is_empty());
        let replaced = progress.filter(|_| moves.reset.is_none()).and_then(|progress| replacement(progress, extent));
        if let Some((what, resume)) = replaced.map(|what| (what, extent.earliest)).or_else(|| shortfall(offset, extent))
        {
            losses.push(format!("{}: {what}", extent.partition));
            (request.move_to, request.gap) = (Some(resume), Some((offset, what)));
        }
        requests.push(request);
    }
    if losses.is_empty() || moves.skip_lost {
        return Ok(requests);
    }
    let listed = Error::listing(ErrorKind::DataLost, &losses);
    Err(Error::new(
        ErrorKind::DataLost,
        format!("{listed}\nTo accept the loss and go on, run `dgkafka load --skip-lost`"),
    ))
}

/// Says so if the partition is not the one that the position was stored for.
fn replacement(progress: &Progress, extent: &Extent) -> Option<String> {
    let differs = |stored: &str, found: &str| !stored.is_empty() && !found.is_empty() && stored != found;
    let (what, stored, found) = if differs(&progress.cluster_id, &extent.cluster_id) {
        ("the brokers are of another cluster", &progress.cluster_id, &extent.cluster_id)
    } else if differs(&progress.topic_id, &extent.topic_id) {
        ("the topic was recreated", &progress.topic_id, &extent.topic_id)
    } else {
        return None;
    };
    Some(format!(
        "{what} (id {stored}, now {found}), so the stored offset {} does not apply; whatever followed it is gone, and the new log starts at {}",
        progress.position.offset, extent.earliest
    ))
}

/// Says so if the log does not reach to `offset`, and where reading could go on.
fn shortfall(offset: i64, extent: &Extent) -> Option<(String, i64)> {
    if offset < extent.earliest {
        return Some((
            format!("offsets {offset} to {} were deleted before they were loaded", extent.earliest - 1),
            extent.earliest,
        ));
    }
    if let Some(diverged) = extent.diverged_at.map(|at| at.clamp(extent.earliest, extent.end)) {
        return Some((
            format!("the log was truncated at offset {diverged} and has grown again, but the job is at {offset}"),
            diverged,
        ));
    }
    let what = format!("the log was truncated: it ends at offset {}, but the job is at {offset}", extent.end);
    (offset > extent.end).then_some((what, extent.end))
}
