//! The text between the values of a document, which is mostly the same for a whole topic.
//!
//! A document that has the same text around valid values is valid, and has its values under the
//! same keys. Comparing that text is several times cheaper than parsing and looking up each key.

use super::scan::{Slot, Span};
use super::skip;

/// A value that a scan did not look into.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub span: Span,
    pub room: Room,
}

/// What may stand in a value's place.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub depth: u8,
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
    /// The text before each value.
    leads: Vec<(Box<[u8]>, Room)>,
    tail: Box<[u8]>,
    slots: Vec<(Slot, Anchor, Anchor)>,
    /// For the document in hand, where each lead and the tail start.
    starts: Vec<u32>,
}

impl Shape {
    pub(super) fn of(document: &[u8], leaves: &[Leaf], spans: &[Span]) -> Self {
        let starts: Vec<u32> = [0].into_iter().chain(leaves.iter().map(|leaf| leaf.span.end)).collect();
        let lead =
            |(leaf, start): (&Leaf, &u32)| (document[*start as usize..leaf.span.start as usize].into(), leaf.room);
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
        let mut at = 0;
        for ((lead, room), next_start) in self.leads.iter().zip(self.starts.iter_mut().skip(1)) {
            at = after(lead, document, at).filter(|at| !room.must_not_be_object || document.get(*at) != Some(&b'{'))?;
            at = skip::value(document, at, room.depth.into())?;
            *next_start = at as u32;
        }
        if self.leads.is_empty() || after(&self.tail, document, at)? != document.len() {
            return None;
        }
        let place = |anchor: &Anchor| self.starts[anchor.leaf] + anchor.offset;
        for (slot, start, end) in &self.slots {
            spans[*slot] = Span { start: place(start), end: place(end) };
        }
        Some(())
    }
}

/// Where `lead` ends, if it is at `at`. The lengths that keys mostly have are compared without a call.
#[inline]
fn after(lead: &[u8], text: &[u8], at: usize) -> Option<usize> {
    let start = text.get(at..at + lead.len())?;
    let is_equal = match lead.len() {
        1 => start[0] == lead[0],
        4..8 => start.first_chunk::<4>() == lead.first_chunk() && start.last_chunk::<4>() == lead.last_chunk(),
        8..=16 => start.first_chunk::<8>() == lead.first_chunk() && start.last_chunk::<8>() == lead.last_chunk(),
        17..=32 => start.first_chunk::<16>() == lead.first_chunk() && start.last_chunk::<16>() == lead.last_chunk(),
        _ => start == lead,
    };
    is_equal.then_some(at + lead.len())
}
