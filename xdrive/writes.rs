//! The rows that a transaction inserts. Kafka sees none of them before COMMIT.
//!
//! Kafka cannot roll back in part, and an open transaction there holds up every committed-read
//! consumer. So rows wait in a spool, and go as one short Kafka transaction.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::fault::{Answer, Fault};
use super::rows::input_column;
use super::server::Server;
use super::spool::Spool;
use super::statement::Insert;
use super::wire::Wire;
use crate::bridge::Registration;
use crate::config::Encoding;
use crate::format::csv;
use crate::model::{Error, ErrorKind};

#[derive(Default)]
pub(super) struct Writes {
    spool: Option<Spool>,
    jobs: Vec<Arc<Registration>>,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    length: u64,
    jobs: usize,
}

fn spool_trouble(error: io::Error) -> Error {
    Error::new(ErrorKind::Other, format!("xdrive cannot spool the rows in its dir: {error}"))
}

impl Writes {
    pub(super) fn mark(&self) -> Mark {
        Mark { length: self.spool.as_ref().map_or(0, |spool| spool.length), jobs: self.jobs.len() }
    }

    pub(super) fn roll_back_to(&mut self, mark: Mark) -> Answer<()> {
        self.jobs.truncate(mark.jobs);
        Ok(self.spool.as_mut().map_or(Ok(()), |spool| spool.truncate(mark.length)).map_err(spool_trouble)?)
    }

    fn target(&mut self, job: &Arc<Registration>) -> Answer<u32> {
        if job.topics.len() != 1 {
            return Err(Fault::unsupported("a job with several topics cannot be written to"));
        }
        if self.jobs.first().is_some_and(|first| first.mount != job.mount) {
            return Err(Fault::unsupported("one transaction cannot write through two mounts"));
        }
        let known = self.jobs.iter().position(|other| Arc::ptr_eq(other, job));
        Ok(known.unwrap_or_else(|| {
            self.jobs.push(job.clone());
            self.jobs.len() - 1
        }) as u32)
    }

    pub(super) fn add(
        &mut self,
        job: &Arc<Registration>,
        insert: &Insert,
        values: &[Option<Bytes>],
        folder: &Path,
        wire: &mut Wire,
    ) -> Answer<()> {
        let (format, width) = (&job.format, job.format.columns.len());
        let places = insert.columns.iter().map(|name| input_column(format, name)).collect::<Answer<Vec<_>>>()?;
        if !places.into_iter().eq(0..width) || values.len() != insert.rows * width || width == 0 {
            return Err(Fault::new(
                "42703",
                "the write table does not have the job's columns; run `dgkafka setup` again",
            ));
        }
        let returned = insert
            .returning
            .iter()
            .map(|name| if name == "null" { Ok(width) } else { input_column(format, name) })
            .collect::<Answer<Vec<_>>>()?;
        let target = self.target(job)?;
        let spool = self.spool.get_or_insert_with(|| Spool::new(folder));
        let mut encoded = Vec::new();
        for row in values.chunks(width) {
            encoded.clear();
            let message = match (&format.encoding, row[0].as_deref()) {
                (Encoding::Csv { delimiter }, _) => {
                    csv::write(row.iter().map(Option::as_deref), delimiter, &mut encoded);
                    // An empty message would be a tombstone, not a row of one NULL.
                    Some(if encoded.is_empty() { &b"\n"[..] } else { &encoded })
                }
                (Encoding::Binary, Some(text)) => {
                    encoded = bytea(text).ok_or_else(|| Fault::new("22P02", "invalid input syntax for type bytea"))?;
                    Some(&encoded[..])
                }
                (_, text) => text,
            };
            spool.push(target, message).map_err(spool_trouble)?;
            if !returned.is_empty() {
                returned.iter().for_each(|place| wire.add_cell(row.get(*place).and_then(Option::as_ref)));
                wire.end_row()?;
            }
        }
        Ok(())
    }

    /// Returns once Kafka has committed every row.
    pub(super) fn commit(self, server: &Server) -> Answer<()> {
        let (Some(spool), Some(first)) = (self.spool, self.jobs.first()) else {
            return Ok(());
        };
        let cluster = server.config.cluster(&first.mount, &first.topics)?;
        let mut row = 0;
        Ok(server.producers.transaction(first, &cluster, |producer| {
            let send = |target: u32, message: Option<&[u8]>| {
                row += 1;
                producer.send(&self.jobs[target as usize].topics[0], None, message, row)
            };
            spool.replay(send).map_err(spool_trouble)
        })?)
    }
}

/// Reads either form that `bytea_output` can give.
fn bytea(mut text: &[u8]) -> Option<Vec<u8>> {
    if let Some(digits) = text.strip_prefix(b"\\x") {
        return hex::decode(digits).ok();
    }
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return Some(bytes),
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', rest @ ..] => (u8::from_str_radix(str::from_utf8(rest.get(..3)?).ok()?, 8).ok()?, &rest[3..]),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
