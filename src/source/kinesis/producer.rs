//! Sends messages to a stream and accounts for each.

use std::sync::Arc;

use aws_sdk_kinesis::primitives::Blob;
use aws_sdk_kinesis::types::PutRecordsRequestEntry;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::client::{Client, runtime};
use super::failure::{Backoff, Cause, Failure};
use crate::model::Result;
use crate::source::{Deliveries, Sender};

const CALL_RECORDS: usize = 500;
const CALL_BYTES: usize = 4 << 20;
/// A stream may refuse a larger record, and with it the whole call, so it goes alone.
const ALWAYS_TAKEN_BYTES: usize = 1000 << 10;

/// A message and its label.
type Labelled = (Vec<u8>, usize);

pub(super) struct Putter {
    runtime: &'static Runtime,
    queue: mpsc::Sender<Labelled>,
    task: JoinHandle<Deliveries>,
}

impl Putter {
    pub(super) fn new(client: Arc<Client>, stream: &str) -> Result<Self> {
        let (runtime, (queue, queued)) = (runtime()?, mpsc::channel(CALL_RECORDS));
        Ok(Self { runtime, queue, task: runtime.spawn(put_all(client, stream.to_owned(), queued)) })
    }
}

impl Sender for Putter {
    fn send(&mut self, value: &[u8], label: usize) -> bool {
        self.queue.blocking_send((value.to_vec(), label)).is_ok()
    }

    fn settle(self: Box<Self>) -> Deliveries {
        drop(self.queue);
        let ended =
            |error: tokio::task::JoinError| Deliveries { delivered: 0, first_failure: Some((1, error.to_string())) };
        self.runtime.block_on(self.task).unwrap_or_else(ended)
    }
}

async fn put_all(client: Arc<Client>, stream: String, mut queued: mpsc::Receiver<Labelled>) -> Deliveries {
    let (mut deliveries, mut waiting, mut backoff) = (Deliveries::default(), Vec::new(), Backoff::new());
    loop {
        if waiting.is_empty() {
            if queued.recv_many(&mut waiting, CALL_RECORDS).await == 0 {
                return deliveries;
            }
            backoff = Backoff::new();
        }
        let before = waiting.len();
        let outcome = put_some(&client, &stream, &mut waiting).await;
        if waiting.len() < before {
            deliveries.delivered += (before - waiting.len()) as u64;
            backoff = Backoff::new();
        }
        let why = match outcome {
            Ok(()) => continue,
            // To send it again could store it twice.
            Err(Failure { cause: Cause::Down, text }) => {
                format!("{text}; Kinesis did not answer, so it and up to {CALL_RECORDS} more may be stored after all")
            }
            Err(failure) => match backoff.after(failure).await {
                Ok(()) => continue,
                Err(failure) => failure.text,
            },
        };
        return Deliveries { first_failure: waiting.first().map(|(_, label)| (*label, why)), ..deliveries };
    }
}

/// Makes one call, and takes the messages that it stored out of `waiting`.
async fn put_some(client: &Client, stream: &str, waiting: &mut Vec<Labelled>) -> Result<(), Failure> {
    let mut bytes = 0;
    let fitting = waiting.iter().take_while(|(value, _)| {
        bytes += value.len();
        bytes <= CALL_BYTES && value.len() <= ALWAYS_TAKEN_BYTES
    });
    let entries = waiting[..fitting.count().max(1)].iter().filter_map(|(value, _)| {
        let key = uuid::Uuid::new_v4().simple().to_string();
        PutRecordsRequestEntry::builder().data(Blob::new(value.as_slice())).partition_key(key).build().ok()
    });
    let call = client.sdk.put_records().stream_name(stream).set_records(Some(entries.collect()));
    // A reply that is no error can still refuse some of the records.
    let results = call.send().await?.records;
    let mut is_stored = results.iter().map(|result| result.error_code.is_none());
    waiting.retain(|_| is_stored.next() != Some(true));
    match results.iter().find_map(|result| result.error_code.clone()) {
        Some(text) => Err(Failure { cause: Cause::Throttled, text }),
        None if results.is_empty() => Err(Failure { cause: Cause::Down, text: "the reply is empty".into() }),
        None => Ok(()),
    }
}
