//! The task that fetches one shard's pages for a reader, until the shard or the assignment ends.

use std::sync::Arc;

use crossbeam_channel::Sender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::client::Client;
use super::fetcher::{Fetcher, Page, Sequel};
use super::pace;
use crate::model::{Claim, Error, ErrorKind, MICROS_PER_SECOND, Offset, Result};

const PAGE_RECORDS: i32 = 10_000;
/// A busy shard is never caught up, so its end is the first record this much newer than the reader.
const END_SLACK: i64 = 5 * MICROS_PER_SECOND;

/// The shard's place among the assignments, its page, and the room that the page takes.
pub(super) type Delivery = Result<(usize, Page, OwnedSemaphorePermit)>;

pub(super) struct Feeder {
    pub client: Arc<Client>,
    pub index: usize,
    pub claim: Arc<Claim>,
    pub until: Option<Offset>,
    /// Then it is read to its very end, so that its children can follow.
    pub is_closed: bool,
    pub room: Arc<Semaphore>,
}

impl Feeder {
    pub(super) async fn run(self, pages: &Sender<Delivery>) -> Result<()> {
        let mut fetcher = Fetcher::new(self.client.clone(), self.claim.clone(), PAGE_RECORDS).await?;
        let end_time = self.client.clock.now() + END_SLACK;
        loop {
            pace::await_turn(&self.claim.partition).await;
            let Ok(room) = self.room.clone().acquire_owned().await else { return Ok(()) };
            let page = fetcher.fetch().await.map_err(|error| self.named(error))?;
            let (is_idle, last) = (matches!(page.sequel, Sequel::CaughtUp(_)), page.records.last());
            let is_at_end = |until: Offset| match until {
                Offset::MAX => !self.is_closed && (is_idle || last.is_some_and(|it| it.time > end_time)),
                _ => is_idle || last.is_some_and(|it| it.number.next_number() >= until),
            };
            let is_over = page.sequel == Sequel::Closed || self.until.is_some_and(is_at_end);
            if pages.send(Ok((self.index, page, room))).is_err() || is_over {
                return Ok(());
            }
            if is_idle && !self.is_closed {
                tokio::time::sleep(pace::IDLE_GAP).await;
            }
        }
    }

    fn named(&self, error: Error) -> Error {
        let remedy = "To accept the loss and go on, run `dgkafka load --skip-lost`";
        match error.kind {
            ErrorKind::DataLost => Error::new(error.kind, format!("{}: {error}\n{remedy}", self.claim.partition)),
            _ => error,
        }
    }
}
