//! What every sink keeps of a reject, and how a replay pages through them.

use std::collections::{HashMap, VecDeque};

use super::{RejectPlace, StoredReject};
use crate::model::{Offset, OwnedMessage, Partition, Reject};

/// How the reason starts in a row that notes a gap, not a message.
pub(super) const GAP: &str = "lost: ";
const PAGE_ROWS: usize = 10_000;
const PAGE_BYTES: i64 = 16 << 20;

#[derive(Default)]
pub(super) struct Kept<'a> {
    pub payload: Option<&'a [u8]>,
    pub key: Option<&'a [u8]>,
    pub time: Option<i64>,
    /// Names and values by turns.
    pub headers: Option<Vec<Option<&'a [u8]>>>,
}

impl<'a> Kept<'a> {
    /// With `hides_values`, the payload only says whether to look for the whole message or a part of it.
    pub(super) fn of(&Reject { message, is_part, payload, .. }: &Reject<'a>, hides_values: bool) -> Self {
        let time = message.timestamp();
        if hides_values {
            return Self { payload: is_part.then_some(&[]), time, ..Self::default() };
        }
        let headers = message.headers().into_iter().flat_map(|header| [Some(header.name), header.value]);
        Self { payload, key: message.key(), time, headers: Some(headers.collect()) }
    }
}

/// Reads back `Kept::headers`.
pub(super) fn paired(headers: Vec<Option<Vec<u8>>>) -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
    headers.as_chunks().0.iter().map(|[name, value]| (name.clone().unwrap_or_default(), value.clone())).collect()
}

impl StoredReject {
    pub(super) fn new(
        places: Vec<RejectPlace>,
        partition: Partition,
        offset: Offset,
        part: u32,
        message: OwnedMessage,
    ) -> Self {
        let is_part = part > 0 || message.value.as_ref().is_some_and(Vec::is_empty);
        Self { places, partition, offset, part, is_part, message }
    }
}

/// How many from the front of `places` make a batch.
pub(super) fn page_length(places: &VecDeque<(Vec<RejectPlace>, i64)>) -> usize {
    let mut bytes = 0;
    let fitting = places.iter().take(PAGE_ROWS).take_while(|(_, size)| {
        bytes += size;
        bytes < PAGE_BYTES
    });
    fitting.count().max(1)
}

/// The places of each of the first `count` documents, under the first of them.
pub(super) fn take_page(
    places: &mut VecDeque<(Vec<RejectPlace>, i64)>,
    count: usize,
) -> HashMap<RejectPlace, Vec<RejectPlace>> {
    places.drain(..count).map(|(same, _)| (same[0].clone(), same)).collect()
}
