//! Reads some shards: a task for each fetches pages, and the caller's thread unpacks them.

use std::collections::HashMap;
use std::iter::Peekable;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinSet;

use super::client::{Client, runtime};
use super::feeder::{Delivery, Feeder};
use super::fetcher::{Page, Sequel};
use super::records::{Entries, Entry};
use super::sightings::Sightings;
use crate::model::{Chunk, Claim, MICROS_PER_SECOND, Messages, Offset, Position, Result, Run, Size};
use crate::source::{Assignment, Reader};

const WAIT: Duration = Duration::from_millis(200);
/// For the whole process. A page has up to 10 MiB.
const PAGES_AHEAD: usize = 16;
/// How often an idle shard's watermark is stored.
const MARK_INTERVAL: i64 = 60 * MICROS_PER_SECOND;

pub(super) struct ShardReader {
    cursors: Vec<Cursor>,
    pages: Receiver<Delivery>,
    in_hand: Option<PageInHand>,
    is_finished: bool,
    sightings: Arc<Sightings>,
    /// Dropping it ends them.
    _tasks: JoinSet<()>,
}

struct Cursor {
    claim: Arc<Claim>,
    position: Position,
    until: Option<Offset>,
}

struct PageInHand {
    cursor: usize,
    entries: Peekable<Box<dyn Iterator<Item = Entry> + Send>>,
    sequel: Sequel,
    _room: OwnedSemaphorePermit,
}

impl ShardReader {
    /// A shard whose parents are among `assignments` is read after them.
    pub(super) fn new(
        client: &Arc<Client>,
        sightings: &Arc<Sightings>,
        mut assignments: Vec<Assignment>,
        readers: usize,
    ) -> Result<Self> {
        assignments.retain(|Assignment { claim, until }| {
            !claim.position.is_finished && until.is_none_or(|until| claim.position.offset < until)
        });
        let room = Arc::new(Semaphore::new((PAGES_AHEAD / readers.max(1)).max(2)));
        let ((sender, pages), mut tasks, mut cursors) = (unbounded(), JoinSet::new(), Vec::new());
        // Each closes when its shard's task ends.
        let lives: Vec<watch::Sender<()>> = assignments.iter().map(|_| watch::Sender::new(())).collect();
        let ends: HashMap<_, _> =
            assignments.iter().zip(&lives).map(|(it, life)| (it.claim.partition.clone(), life.subscribe())).collect();
        for (index, (Assignment { claim, until }, life)) in assignments.into_iter().zip(lives).enumerate() {
            let (parents, is_closed) = sightings.listing(&claim.partition);
            let parents: Vec<_> = parents.iter().filter_map(|parent| ends.get(parent).cloned()).collect();
            cursors.push(Cursor { position: claim.position, claim: claim.clone(), until });
            let feeder = Feeder { client: client.clone(), index, claim, until, is_closed, room: room.clone() };
            let sender = sender.clone();
            let task = async move {
                for mut parent in parents {
                    let _ = parent.changed().await;
                }
                if let Err(error) = feeder.run(&sender).await {
                    let _ = sender.send(Err(error));
                }
                drop(life);
            };
            tasks.spawn_on(task, runtime()?.handle());
        }
        let is_finished = cursors.is_empty();
        Ok(Self { cursors, pages, in_hand: None, is_finished, sightings: sightings.clone(), _tasks: tasks })
    }

    fn take_page(&mut self) -> Result<Option<PageInHand>> {
        let (cursor, Page { records, sequel, retention_hours }, room) = match self.pages.recv_timeout(WAIT) {
            Ok(delivery) => delivery?,
            Err(silence) => {
                self.is_finished = silence == RecvTimeoutError::Disconnected;
                return Ok(None);
            }
        };
        let wanted = self.cursors[cursor].position.offset..self.cursors[cursor].until.unwrap_or(Offset::MAX);
        let entries = records.into_iter().flat_map(move |record| record.into_entries(retention_hours));
        let entries: Box<dyn Iterator<Item = _> + Send> =
            Box::new(entries.filter(move |it| wanted.contains(&it.offset)));
        Ok(Some(PageInHand { cursor, entries: entries.peekable(), sequel, _room: room }))
    }
}

impl Cursor {
    /// Where a page leaves the position once its messages are taken.
    fn after(&self, sequel: Sequel) -> Position {
        let is_due = |time| self.position.read_to.is_none_or(|mark| time - mark.time >= MARK_INTERVAL);
        match sequel {
            // A stretch that is read again ends where it is told to.
            _ if self.until.is_some_and(|until| until != Offset::MAX) => self.position,
            Sequel::Closed => Position { is_finished: true, ..self.position },
            Sequel::CaughtUp(mark) if self.until.is_some() || is_due(mark.time) => {
                Position { read_to: Some(mark), ..self.position }
            }
            Sequel::CaughtUp(_) | Sequel::More => self.position,
        }
    }
}

impl Reader for ShardReader {
    fn read(&mut self, limit: Size) -> Result<Option<Chunk>> {
        let Some(mut page) = self.in_hand.take().map_or_else(|| self.take_page(), |page| Ok(Some(page)))? else {
            return Ok(None);
        };
        let (cursor, mut entries, mut size) = (&mut self.cursors[page.cursor], Entries::default(), Size::default());
        let from = cursor.position;
        while !size.reaches(limit)
            && let Some(entry) = page.entries.next()
        {
            cursor.position = entry.position_after();
            entries.push(entry);
            size = size.plus(entries.size(entries.len() - 1));
        }
        let tip = matches!(page.sequel, Sequel::CaughtUp(_)).then_some(cursor.position.offset);
        self.sightings.note_tip(&cursor.claim.partition, tip);
        match page.entries.peek() {
            Some(_) => self.in_hand = Some(page),
            None => cursor.position = cursor.after(page.sequel),
        }
        let run = Run { claim: cursor.claim.clone(), from, to: cursor.position, messages: 0..entries.len() };
        Ok((run.to != from).then(|| Chunk { messages: Arc::new(entries), runs: vec![run], size }))
    }

    fn is_finished(&self) -> bool {
        self.is_finished
    }
}
