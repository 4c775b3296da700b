//! Turns a message's bytes into the pieces that mappings read.

pub mod csv;
pub mod guess;
pub mod json;

use std::ops::Range;

use crate::config::{Encoding, MessageFormat};

const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// One document, in whichever of its forms the format has.
#[derive(Clone, Copy, Default)]
pub struct Content<'a> {
    pub bytes: &'a [u8],
    pub json: json::Document<'a>,
    pub cells: csv::Cells<'a>,
}

/// Where a document is within its message.
pub struct Place {
    pub document: Range<usize>,
    /// What a reject keeps of it.
    pub payload: Range<usize>,
}

/// Calls `visit` for each document of a message. A tombstone has none.
#[inline]
pub fn for_each_document(format: &MessageFormat, message: &[u8], mut visit: impl FnMut(Place)) {
    let whole = 0..message.len();
    let is_oversized = message.len() > MAX_MESSAGE_BYTES;
    let body = if format.encoding == Encoding::Json && !is_oversized {
        json::without_registry_prefix(message)
    } else {
        whole.clone()
    };
    if message.is_empty() {
        return;
    }
    if !format.split || is_oversized {
        return visit(Place { document: body, payload: whole });
    }
    let split = if format.encoding == Encoding::Json { json::documents } else { csv::records };
    for part in split(&message[body.clone()]) {
        let document = body.start + part.start..body.start + part.end;
        visit(Place { payload: document.clone(), document });
    }
}

pub enum Decoder<'p> {
    Json(json::Scanner<'p>),
    Csv(csv::Splitter<'p>),
    Binary,
}

impl<'p> Decoder<'p> {
    /// `paths` are those that will be read of JSON.
    pub fn new(format: &'p MessageFormat, paths: &'p json::Paths) -> Self {
        match &format.encoding {
            Encoding::Json => Self::Json(json::Scanner::new(paths)),
            Encoding::Csv { delimiter } => Self::Csv(csv::Splitter::new(delimiter, format.columns.len())),
            Encoding::Binary => Self::Binary,
        }
    }

    /// The error is the reason for a reject.
    #[inline(always)]
    pub fn decode<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Content<'a>, String> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err("the message is larger than 32 MiB".into());
        }
        let content = Content { bytes, ..Content::default() };
        Ok(match self {
            Self::Json(scanner) => Content { json: scanner.scan(bytes)?, ..content },
            Self::Csv(splitter) => Content { cells: splitter.split(bytes)?, ..content },
            Self::Binary => content,
        })
    }
}
