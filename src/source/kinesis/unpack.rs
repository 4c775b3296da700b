//! Takes apart a record that the Kinesis Producer Library aggregated, and undoes gzip.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use md5::{Digest, Md5};
use prost::Message;

use crate::model::Offset;

const AGGREGATE_MAGIC: [u8; 4] = [0xf3, 0x89, 0x9a, 0xc2];
const DIGEST_BYTES: usize = 16;
const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];
/// What gzip may make of one record, all its messages together.
const MAX_UNPACKED_BYTES: usize = 64 << 20;

pub(super) struct Part {
    pub key: Option<Bytes>,
    pub value: Bytes,
    /// Why the value is still packed.
    pub defect: Option<String>,
}

#[derive(Message)]
struct Aggregate {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    keys: Vec<Bytes>,
    /// Each is a `Member`. They stay encoded until their count is known to be sane.
    #[prost(bytes = "bytes", repeated, tag = "3")]
    members: Vec<Bytes>,
}

#[derive(Message)]
struct Member {
    #[prost(uint64, tag = "1")]
    key_index: u64,
    #[prost(bytes = "bytes", tag = "3")]
    data: Bytes,
}

/// Gives at least one part.
pub(super) fn unpack(key: Option<Bytes>, data: Bytes) -> Vec<Part> {
    let mut room = MAX_UNPACKED_BYTES;
    match aggregate_in(&data).map(members) {
        None => vec![inflated(key, data, &mut room)],
        Some(Ok(members)) if members.is_empty() => vec![Part { key, value: Bytes::new(), defect: None }],
        Some(Ok(members)) => members.into_iter().map(|(key, data)| inflated(key, data, &mut room)).collect(),
        Some(Err(why)) => vec![Part { key, value: data, defect: Some(format!("the aggregated record {why}")) }],
    }
}

/// A record whose digest does not match is an ordinary one that happens to start alike.
fn aggregate_in(data: &Bytes) -> Option<Bytes> {
    let (body, digest) = data.strip_prefix(&AGGREGATE_MAGIC)?.split_last_chunk::<DIGEST_BYTES>()?;
    (Md5::digest(body)[..] == digest[..]).then(|| data.slice_ref(body))
}

fn members(body: Bytes) -> Result<Vec<(Option<Bytes>, Bytes)>, String> {
    let damaged = |error| format!("is damaged: {error}");
    let Aggregate { keys, members } = Aggregate::decode(body).map_err(damaged)?;
    if members.len() > Offset::MAX_INDEX as usize {
        return Err(format!("holds more than {} messages", Offset::MAX_INDEX));
    }
    let member = |encoded: Bytes| {
        let Member { key_index, data } = Member::decode(encoded).map_err(damaged)?;
        Ok((usize::try_from(key_index).ok().and_then(|index| keys.get(index)).cloned(), data))
    };
    members.into_iter().map(member).collect()
}

fn inflated(key: Option<Bytes>, data: Bytes, room: &mut usize) -> Part {
    if !data.starts_with(&GZIP_MAGIC) {
        return Part { key, value: data, defect: None };
    }
    let mut plain = Vec::new();
    let outcome = MultiGzDecoder::new(&data[..]).take(*room as u64 + 1).read_to_end(&mut plain);
    let defect = match outcome {
        Ok(length) if length <= *room => None,
        Ok(_) => Some(format!("the gzipped record unpacks to more than {} MiB", MAX_UNPACKED_BYTES >> 20)),
        Err(error) => Some(format!("the gzipped record is damaged: {error}")),
    };
    // A failure counts too, or each of many members could take the whole allowance of work.
    *room = room.saturating_sub(plain.len());
    Part { key, value: if defect.is_none() { plain.into() } else { data }, defect }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_bytes_behind_a_magic_number_give_a_part(body in vec(any::<u8>(), 0..40)) {
            let aggregate = [&AGGREGATE_MAGIC[..], &body, &Md5::digest(&body)].concat();
            prop_assert!(!unpack(None, aggregate.into()).is_empty());
            prop_assert_eq!(unpack(None, [&GZIP_MAGIC[..], &body].concat().into()).len(), 1);
        }
    }
}
