//! Compares the stored positions with what the source holds, and decides where reading starts.

use std::collections::HashMap;

use super::lineage::{Lineage, unlisted};
use crate::config::Job;
use crate::model::{Error, ErrorKind, Extent, Partition, Position, Progress, Result, Start};
use crate::sink::{ClaimRequest, Sink};
use crate::source::{Loss, Source};

/// How the user lets stored positions be moved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moves {
    pub reset: Option<Start>,
    pub skip_lost: bool,
}

/// A request for each of `extents`, then for any shard that is gone and must be moved. Changes nothing.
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
        let (names, words) = (sink.names(), job.input.origin.words());
        let group = if extents.iter().any(|it| it.shard().is_some()) { "" } else { ", \"group\"" };
        return Err(Error::config(format!(
            "table {} has rows already, but group {} has never loaded this {} into it, so messages could be loaded twice; \
            if the group was renamed, name it as before, else say where to begin with start_from = \"earliest\", \"latest\"{group} or a time under [{}.input]",
            names.output_table, names.group, words.topic, words.section
        )));
    }
    let start = start.filter(|_| has_new_topic || moves.reset.is_some());
    let starts = source.locate(start.unwrap_or(Start::Earliest), extents)?;
    let progress_of = |extent: &Extent| by_partition.get(&extent.partition).copied();
    let replaced = |extent: &Extent| replacement(progress_of(extent)?, extent);
    let (mut requests, mut places) = (Vec::new(), Vec::new());
    for (extent, start) in extents.iter().zip(starts) {
        // A partition that was added to a known topic is new from its first offset on.
        let is_started_here = moves.reset.is_some() || is_new_topic(extent);
        let progress = progress_of(extent);
        let position = if is_started_here { start } else { progress.map_or(Position::FIRST, |it| it.position) };
        places.push((extent, position));
        requests.push(request(extent, progress, (is_started_here || progress.is_none()).then_some(position)));
    }
    if moves.reset.is_some() {
        for (request, first) in requests.iter_mut().zip(source.upcoming(&places)?) {
            let same_log = progress_of(&request.extent).filter(|_| replaced(&request.extent).is_none());
            let repeats = first.zip(same_log).map(|(first, progress)| first.offset..progress.position.offset);
            request.repeats = repeats.filter(|offsets| !offsets.is_empty());
        }
    }
    let still_stored = stored.iter().filter(|_| moves.reset.is_none()).map(|it| (&it.partition, it.position));
    let lineage = Lineage::new(extents, still_stored);
    let mut losses = Vec::new();
    let mut give_up = |request: &mut ClaimRequest, at: Position, Loss { what, resume }| {
        losses.push(format!("{}: {what}", request.extent.partition));
        (request.move_to, request.gap) = (Some(resume), Some((at.offset, what)));
    };
    let (mut doubtful, mut questions) = (Vec::new(), Vec::new());
    for (request, (extent, position)) in requests.iter_mut().zip(places) {
        if let Some(loss) = replaced(extent).filter(|_| moves.reset.is_none()) {
            give_up(request, position, loss);
        } else if lineage.is_due(&extent.partition) {
            doubtful.push(request);
            questions.push((extent, lineage.inherited(&extent.partition, position)));
        }
    }
    for ((request, (_, position)), loss) in doubtful.into_iter().zip(&questions).zip(source.losses(&questions)?) {
        loss.into_iter().for_each(|loss| give_up(request, *position, loss));
    }
    // Such a row is put back to its beginning, not marked finished: a recreated stream can get a shard of that name.
    for extent in &unlisted(extents, stored) {
        let Some(progress) = progress_of(extent) else { continue };
        let mut request = request(extent, Some(progress), Some(Position::FIRST));
        match replaced(extent).or_else(|| expiry(progress.position, extent)) {
            _ if moves.reset.is_some() => {}
            Some(loss) => give_up(&mut request, progress.position, loss),
            None => continue,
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

fn request(extent: &Extent, progress: Option<&Progress>, move_to: Option<Position>) -> ClaimRequest {
    let (seen_epoch, seen_offset) = progress.map(|it| (it.owner_epoch, it.position.offset)).unzip();
    ClaimRequest { extent: extent.clone(), seen_epoch, seen_offset, move_to, gap: None, repeats: None }
}

/// Says so if the partition is not the one that the position was stored for.
fn replacement(progress: &Progress, extent: &Extent) -> Option<Loss> {
    let differs = |stored: &str, found: &str| !stored.is_empty() && !found.is_empty() && stored != found;
    let earliest = extent.offsets().start;
    let (elsewhere, recreated, sequel) = match extent.shard() {
        Some(_) => ("the stream is in another account or region", "the stream was recreated", String::new()),
        None => (
            "the brokers are of another cluster",
            "the topic was recreated",
            format!(", and the new log starts at {earliest}"),
        ),
    };
    let (what, stored, found) = if differs(&progress.cluster_id, &extent.cluster_id) {
        (elsewhere, &progress.cluster_id, &extent.cluster_id)
    } else if differs(&progress.topic_id, &extent.topic_id) {
        (recreated, &progress.topic_id, &extent.topic_id)
    } else {
        return None;
    };
    let what = format!(
        "{what} (id {stored}, now {found}), so the stored offset {} does not apply; whatever followed it is gone{sequel}",
        progress.position.offset
    );
    Some(Loss { what, resume: Position::at(earliest) })
}

/// For a shard that is no longer listed.
fn expiry(position: Position, extent: &Extent) -> Option<Loss> {
    let read_to = position.read_to.filter(|_| extent.shard().is_some_and(|shard| shard.may_have_trimmed(position)))?;
    let what = format!("the shard expired before it was read to its end, so any records after {read_to} are gone");
    Some(Loss { what, resume: Position::FIRST })
}
