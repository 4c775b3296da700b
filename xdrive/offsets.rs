//! The offsets that Kafka has for the jobs of one database.

use std::collections::HashSet;

use chrono::Utc;

use super::execute::Rows;
use super::fault::{Answer, Fault};
use super::server::Server;
use super::wire::Wire;
use crate::model::{ErrorKind, Value};
use crate::source::Source;
use crate::source::kafka::Kafka;

const COLUMNS: [&str; 7] =
    ["consumer_group", "topic", "partition_number", "committed_offset", "latest_offset", "ts", "null"];

pub(super) struct OffsetList {
    rows: Vec<[Option<String>; 7]>,
    columns: Vec<usize>,
    sent: usize,
}

impl OffsetList {
    pub(super) fn new(server: &Server, login: &str, columns: &[String]) -> Answer<Self> {
        let column = |name: &String| {
            COLUMNS
                .iter()
                .position(|known| known == name)
                .ok_or_else(|| Fault::new("42703", format!("there is no column {name}")))
        };
        let columns = columns.iter().map(column).collect::<Answer<_>>()?;
        let (mut rows, mut listed) = (Vec::new(), HashSet::new());
        for job in server.registry.neighbours(login) {
            for topic in job.topics.iter().filter(|topic| listed.insert((job.group.clone(), (*topic).clone()))) {
                let cluster = server
                    .config
                    .cluster(job.offset_mount.as_ref().unwrap_or(&job.mount), std::slice::from_ref(topic))?;
                let source = Kafka::new(&cluster, &job.group)?;
                source.greet()?;
                let extents = match source.survey() {
                    // One job whose topic is gone must not hide the others.
                    Err(error) if error.kind == ErrorKind::Source => continue,
                    other => other?,
                };
                let now = Value::Timestamptz(Utc::now().timestamp_micros()).to_string();
                for (committed, extent) in source.published(&extents)?.into_iter().zip(extents) {
                    let (committed, latest) =
                        (committed.map(|offset| offset.to_string()), Some(extent.offsets().end.to_string()));
                    rows.push([
                        Some(job.group.clone()),
                        Some(extent.partition.topic),
                        Some(extent.partition.id),
                        committed,
                        latest,
                        Some(now.clone()),
                        None,
                    ]);
                }
            }
        }
        Ok(Self { rows, columns, sent: 0 })
    }
}

impl Rows for OffsetList {
    fn fetch(&mut self, count: usize, wire: &mut Wire) -> Answer<usize> {
        let before = self.sent;
        for row in self.rows.iter().skip(before).take(count) {
            self.columns.iter().for_each(|column| wire.add_cell(row[*column].as_ref()));
            wire.end_row()?;
            self.sent += 1;
        }
        Ok(self.sent - before)
    }

    fn rewind(&mut self) {
        self.sent = 0;
    }
}
