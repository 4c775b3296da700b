//! The text between the values of a document, which is mostly the same for a whole topic.
//!
//! A document that has the same text around valid values is valid, and has its values under the
//! same keys. Comparing that text is several times cheaper than parsing and looking up each key.

use jiter::{Jiter, Peek};

use super::scan::{Slot, Span};

/// A value that a scan did not look into.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub span: Span,
    /// Had it been an object, the scan would have looked into it.
    pub must_not_be_object: bool,
}

/// A place in any document of the shape: so many bytes into the text before a value.
#[derive(Clone, Copy)]
struct Anchor {
    leaf: usize,
    offset: u32,
}

#[derive(Default)]
pub(super) struct Shape {
    /// The text before each value, and whether that value must not be an object.
    leads: Vec<(Box<[u8]>, bool)>,
    tail: Box<[u8]>,
    slots: Vec<(Slot, Anchor, Anchor)>,
    /// For the document in hand, where each lead and the tail start.
    starts: Vec<u32>,
}

impl Shape {
    pub(super) fn of(document: &[u8], leaves: &[Leaf], spans: &[Span]) -> Self {
        let starts: Vec<u32> = [0].into_iter().chain(leaves.iter().map(|leaf| leaf.span.end)).collect();
        let lead = |(leaf, start): (&Leaf, &u32)| {
            (document[*start as usize..leaf.span.start as usize].into(), leaf.must_not_be_object)
        };
        let anchor = |at: u32| {
            let leaf = starts.partition_point(|start| *start <= at) - 1;
            Anchor { leaf, offset: at - starts[leaf] }
        };
        let found = spans.iter().enumerate().filter(|(_, span)| span.end > 0);
        Self {
            leads: leaves.iter().zip(&starts).map(lead).collect(),
            tail: document[starts[leaves.len()] as usize..].into(),
            slots: found.map(|(slot, span)| (slot, anchor(span.start), anchor(span.end))).collect(),
            starts,
        }
    }

    /// Notes the values of `document` in `spans`, if it has this shape.
    #[inline(never)]
    pub(super) fn scan(&mut self, document: &[u8], spans: &mut [Span]) -> Option<()> {
        let mut rest = document;
        for ((lead, must_not_be_object), next_start) in self.leads.iter().zip(self.starts.iter_mut().skip(1)) {
            rest = after(lead, rest)?;
            rest = &rest[value_length(rest, *must_not_be_object)?..];
            *next_start = (document.len() - rest.len()) as u32;
        }
        if self.leads.is_empty() || !after(&self.tail, rest)?.is_empty() {
            return None;
        }
        let place = |anchor: &Anchor| self.starts[anchor.leaf] + anchor.offset;
        for (slot, start, end) in &self.slots {
            spans[*slot] = Span { start: place(start), end: place(end) };
        }
        Some(())
    }
}

/// `strip_prefix`, without a call for the lengths that keys mostly have.
#[inline]
fn after<'a>(lead: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(lead.len())?;
    let is_equal = match lead.len() {
        1 => start[0] == lead[0],
        4..8 => start.first_chunk::<4>() == lead.first_chunk() && start.last_chunk::<4>() == lead.last_chunk(),
        8..=16 => start.first_chunk::<8>() == lead.first_chunk() && start.last_chunk::<8>() == lead.last_chunk(),
        _ => start == lead,
    };
    is_equal.then_some(rest)
}

/// Of the valid value that `text` starts with.
#[inline]
fn value_length(text: &[u8], must_not_be_object: bool) -> Option<usize> {
    let peek = Peek::new(*text.first()?);
    let mut parser = Jiter::new(text);
    match peek {
        Peek::String => parser.known_bytes().map(drop).ok()?,
        Peek::Object if must_not_be_object => return None,
        _ if peek.is_num() => parser.known_number_bytes(peek).map(drop).ok()?,
        _ => parser.known_skip(peek).ok()?,
    }
    Some(parser.current_index())
}
