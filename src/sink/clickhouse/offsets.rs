//! The job's progress: reading it, claiming partitions, and what a claim inherits unsettled.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use md5::{Digest, Md5};
use serde_json::json;

use super::connection::Connection;
use super::journal::{Journal, Row};
use super::schema::Books;
use crate::config::Job;
use crate::model::{Claim, Error, ErrorKind, Identifier, Partition, Position, Progress, Result};
use crate::sink::{ClaimRequest, Unsettled};

/// How long to try for a moment between the entries, or the batches, of a loader that is running.
const CLAIM_PATIENCE: Duration = Duration::from_secs(3);

/// Stands for all of the config that decides what a message's row is. It is stored, so it must not change.
pub(super) fn mapping_id(job: &Job) -> String {
    let names = |names: &[Identifier]| names.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    let (output, shaping, format) = (&job.output, &job.output.shaping, &job.input.format);
    let columns: Vec<_> = format.columns.iter().map(|it| json!([it.name, it.type_name, it.is_ignored])).collect();
    let mappings: Vec<_> = output.mappings.iter().map(|it| json!([names(&it.columns), it.sql])).collect();
    let rules: Vec<_> = shaping.rules.iter().map(|it| json!([it.sql, it.action])).collect();
    let dedup = shaping.dedup.as_ref().map(|it| json!([names(&it.columns), it.window.as_secs()]));
    let input = json!([job.input.topics(), format.encoding, format.split, columns]);
    hex::encode(Md5::digest(json!([input, mappings, output.match_by_name, rules, shaping.exclude, dedup]).to_string()))
}

pub(super) fn progress(journal: Journal) -> Vec<Progress> {
    let progress = |(partition, row): (Partition, Row)| Progress {
        partition,
        cluster_id: row.cluster_id,
        topic_id: row.topic_id,
        position: row.position,
        latest: row.latest_offset.parse().unwrap_or(row.position.offset),
        owner: row.owner,
        owner_epoch: row.owner_epoch,
        batch_start: row.batch_start,
        batch_end: row.batch_end,
    };
    journal.rows.into_iter().map(progress).collect()
}

/// Adds the entry that `change` makes of the latest rows. It fences whoever wrote before.
pub(super) fn take_over(
    connection: &Connection,
    books: &Books,
    mapping: &str,
    change: impl Fn(&Journal) -> Result<Vec<Row>>,
) -> Result<Journal> {
    let started = Instant::now();
    loop {
        let mut journal = Journal::read(connection, books)?;
        let rows = change(&journal)?;
        let foreign = rows.iter().find(|row| row.pending.as_ref().is_some_and(|pending| pending.mapping != mapping));
        let obstacle = match foreign {
            Some(row) if row.topic.is_empty() => Error::config(
                "a replay was cut short, and the mappings or rules have changed since; run `dgkafka replay` once with the old config, which settles its batch",
            ),
            Some(row) => Error::config(format!(
                "a batch from offset {} of {} is unsettled, and the mappings, rules or topics have changed since it was sent; \
                run `dgkafka load` with the old config, which settles it at once, stop that, and then use the new one",
                row.position.offset,
                row.partition()
            )),
            None => match journal.append(connection, rows, true)? {
                Some(_) => return Ok(journal),
                None => Error::new(ErrorKind::Stale, "another loader keeps writing the offsets"),
            },
        };
        if started.elapsed() > CLAIM_PATIENCE {
            return Err(obstacle);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A partition that is moved gives up its part in an unsettled batch, unless it only loses the start of that.
pub(super) fn claimed_rows(journal: &Journal, owner: &str, requests: &[&ClaimRequest]) -> Result<Vec<Row>> {
    let claimed = |request @ ClaimRequest { extent, seen_epoch, move_to, gap, repeats, .. }: &&ClaimRequest| {
        let stored = journal.rows.get(&extent.partition);
        let position = move_to.or(stored.map(|row| row.position));
        let position = position
            .filter(|_| stored.map(|row| row.owner_epoch) == *seen_epoch)
            .filter(|_| request.required_offset().is_none_or(|it| stored.is_some_and(|row| row.position.offset == it)))
            .ok_or_else(|| Error::new(ErrorKind::Stale, "another loader claimed the partitions at the same moment"))?;
        let mut row = stored.cloned().unwrap_or_else(|| journal.new_row(&extent.partition, position));
        let is_same_log = (&row.cluster_id, &row.topic_id) == (&extent.cluster_id, &extent.topic_id);
        if move_to.is_some() && stored.is_some() {
            let skips = gap.is_some() && is_same_log && row.position.offset < position.offset;
            row.pending = row.pending.filter(|pending| skips && position.offset < pending.to.offset);
            (row.position, row.generation) = (position, row.generation + 1);
        }
        row.repeats.retain(|_| is_same_log);
        row.repeats.extend(repeats.clone());
        (row.owner, row.owner_epoch) = (owner.to_owned(), row.owner_epoch + 1);
        (row.cluster_id, row.topic_id) = (extent.cluster_id.clone(), extent.topic_id.clone());
        row.latest_offset = extent.end().unwrap_or(position.offset).to_string();
        Ok(row)
    };
    requests.iter().map(claimed).collect()
}

pub(super) fn claims(journal: &Journal, requests: &[&ClaimRequest]) -> Vec<Claim> {
    let claim = |row: &Row| Claim {
        partition: row.partition(),
        topic_id: row.topic_id.clone(),
        owner_epoch: row.owner_epoch,
        position: row.position,
    };
    requests.iter().filter_map(|request| journal.rows.get(&request.extent.partition)).map(claim).collect()
}

pub(super) fn unsettled(journal: &Journal) -> Vec<Unsettled> {
    let mut batches: BTreeMap<&str, (_, Vec<(Partition, Position)>)> = BTreeMap::new();
    for (partition, pending) in journal.rows.iter().filter_map(|(it, row)| Some((it, row.pending.as_ref()?))) {
        batches.entry(&pending.token).or_insert((pending, Vec::new())).1.push((partition.clone(), pending.to));
    }
    let batch = |(pending, ends): (&super::journal::Pending, Vec<_>)| Unsettled {
        started: pending.started,
        messages: (ends.len() == pending.partitions).then_some(pending.messages),
        rejected: pending.rejected,
        ends,
    };
    batches.into_values().map(batch).collect()
}
