//! Turns rows into one block of the Native format, whose columns the server takes without parsing.

use bytes::Bytes;

use super::encode::{put_bytes, put_length, take, take_length};
use super::kind::{Kind, unwrapped};
use super::loader::Target;

/// The values of one type so far.
struct Stream {
    shape: Shape,
    /// The values, or else which are NULL, or where each array ends.
    bytes: Vec<u8>,
    /// Those before `bytes`. One growing buffer would take up to twice the room.
    full: Vec<Bytes>,
    parts: Vec<Stream>,
}

#[derive(Clone, Copy)]
enum Shape {
    Fixed(usize),
    Text,
    Nullable,
    /// With the count of elements so far.
    Array(u64),
    Tuple,
}

/// The others have headers of their own in this format, which differ between releases.
pub(super) fn can_hold(kind: &Kind) -> bool {
    !kind.all().iter().any(|kind| matches!(kind, Kind::Json | Kind::Map(_)))
}

impl Stream {
    fn new(kind: &Kind) -> Self {
        let shape = match kind {
            Kind::Nullable(_) => Shape::Nullable,
            Kind::Array(_) => Shape::Array(0),
            Kind::Tuple(_) => Shape::Tuple,
            other => other.width().map_or(Shape::Text, Shape::Fixed),
        };
        let parts = kind.parts().into_iter().map(Self::new).collect();
        Self { shape, bytes: Vec::new(), full: Vec::new(), parts }
    }

    #[inline(always)]
    fn take(&mut self, row: &mut &[u8]) {
        match self.shape {
            // A constant length is copied without a call.
            Shape::Fixed(8) => self.bytes.extend_from_slice(take(8, row)),
            Shape::Fixed(4) => self.bytes.extend_from_slice(take(4, row)),
            Shape::Fixed(width) => self.bytes.extend_from_slice(take(width, row)),
            Shape::Text => {
                let mut text = *row;
                let length = take_length(&mut text) + row.len() - text.len();
                self.bytes.extend_from_slice(take(length, row));
            }
            _ => self.take_parts(row),
        }
    }

    fn take_parts(&mut self, row: &mut &[u8]) {
        let times = match &mut self.shape {
            Shape::Nullable => {
                let is_null = take(1, row)[0];
                self.bytes.push(is_null);
                if is_null == 1 {
                    return self.parts[0].fill();
                }
                1
            }
            Shape::Array(total) => {
                let length = take_length(row);
                *total += length as u64;
                self.bytes.extend(total.to_le_bytes());
                length
            }
            _ => 1,
        };
        for _ in 0..times {
            self.parts.iter_mut().for_each(|part| part.take(row));
        }
    }

    /// A NULL has a value beneath it too.
    fn fill(&mut self) {
        match self.shape {
            Shape::Fixed(width) => self.bytes.resize(self.bytes.len() + width, 0),
            Shape::Text => self.bytes.push(0),
            Shape::Nullable => {
                self.bytes.push(1);
                self.parts[0].fill();
            }
            Shape::Array(total) => self.bytes.extend(total.to_le_bytes()),
            Shape::Tuple => self.parts.iter_mut().for_each(Self::fill),
        }
    }

    fn set_aside(&mut self) {
        const PIECE_BYTES: usize = 128 << 10;
        if self.bytes.len() >= PIECE_BYTES {
            self.full.push(Bytes::copy_from_slice(&self.bytes));
            self.bytes.clear();
        }
        self.parts.iter_mut().for_each(Self::set_aside);
    }

    fn finish(self, pieces: &mut Vec<Bytes>) {
        pieces.extend(self.full);
        pieces.push(self.bytes.into());
        self.parts.into_iter().for_each(|part| part.finish(pieces));
    }
}

/// Gives the rows back if one leaves a value to its default, which this format cannot say.
///
/// Where none can, each piece is freed once it is read, so that the batch is not in memory twice.
pub(super) fn block(targets: &[Target], rows: Vec<Bytes>, count: usize) -> Result<Vec<Bytes>, Vec<Bytes>> {
    let kept = targets.iter().any(|target| target.default.is_none()).then(|| rows.clone());
    let mut streams: Vec<Stream> = targets.iter().map(|target| Stream::new(&target.kind)).collect();
    for piece in rows {
        let mut rest = &piece[..];
        while !rest.is_empty() {
            for stream in &mut streams {
                if take(1, &mut rest)[0] != 0
                    && let Some(rows) = kept
                {
                    return Err(rows);
                }
                stream.take(&mut rest);
            }
        }
        streams.iter_mut().for_each(Stream::set_aside);
    }
    let (mut pieces, mut heading) = (Vec::new(), Vec::new());
    put_length(targets.len(), &mut heading);
    put_length(count, &mut heading);
    for (target, stream) in targets.iter().zip(streams) {
        put_bytes(&target.name, &mut heading);
        put_bytes(unwrapped(&target.spelled), &mut heading);
        pieces.push(std::mem::take(&mut heading).into());
        stream.finish(&mut pieces);
    }
    Ok(pieces)
}
