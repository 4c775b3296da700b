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

/// The text before a value.
struct Lead {
    text: Box<[u8]>,
    room: Room,
    /// If the value was an array of objects, the shape of its first.
    element: Option<Box<Shape>>,
}

#[derive(Default)]
pub(super) struct Shape {
    leads: Vec<Lead>,
    tail: Box<[u8]>,
    slots: Vec<(Slot, Anchor, Anchor)>,
    /// For the document in hand, where each lead and the tail start.
    starts: Vec<u32>,
}

impl Shape {
    pub(super) fn of(document: &[u8], leaves: &[Leaf], spans: &[Span]) -> Self {
        let starts: Vec<u32> = [0].into_iter().chain(leaves.iter().map(|leaf| leaf.span.end)).collect();
        let lead = |(Leaf { span, room }, start): (&Leaf, &u32)| Lead {
            text: document[*start as usize..span.start as usize].into(),
            room: *room,
            element: Self::of_element(&document[span.start as usize..span.end as usize], room.depth).map(Box::new),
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

    fn of_element(array: &[u8], depth: u8) -> Option<Self> {
        /// A mismatch has its text gone over once more for each array around it.
        const DEEPEST_LEVEL: usize = 8;
        (usize::from(depth) + DEEPEST_LEVEL > skip::MAX_DEPTH).then_some(())?;
        let (_, start) = skip::token(array.strip_prefix(b"[")?, 0).filter(|(first, _)| *first == b'{')?;
        let (element, mut leaves) = (&array[1 + start..], Vec::new());
        let end = note_leaves(element, 0, depth - 1, &mut leaves)?;
        (!leaves.is_empty()).then(|| Self::of(&element[..end], &leaves, &[]))
    }

    /// Where the text from `at` on ends that has this shape.
    #[inline(always)]
    fn end(&mut self, document: &[u8], mut at: usize) -> Option<usize> {
        for (Lead { text, room, element }, next_start) in self.leads.iter_mut().zip(self.starts.iter_mut().skip(1)) {
            at = after(text, document, at).filter(|at| !room.must_not_be_object || document.get(*at) != Some(&b'{'))?;
            at = match element {
                Some(element) if document.get(at) == Some(&b'[') => {
                    element.array_end(document, at, room.depth.into())?
                }
                _ => skip::value(document, at, room.depth.into())?,
            };
            *next_start = at as u32;
        }
        after(&self.tail, document, at)
    }

    /// For an array whose elements should have this shape. From the first that has not, they are parsed.
    #[inline(never)]
    fn array_end(&mut self, document: &[u8], at: usize, depth: usize) -> Option<usize> {
        let mut fits = true;
        skip::list(document, at, b']', |at| {
            let end = if fits { self.end(document, at) } else { None };
            fits = end.is_some();
            end.or_else(|| skip::value(document, at, depth - 1))
        })
    }

    /// Notes the values of `document` in `spans`, if it has this shape.
    #[inline(never)]
    pub(super) fn scan(&mut self, document: &[u8], spans: &mut [Span]) -> Option<()> {
        if self.leads.is_empty() || self.end(document, 0)? != document.len() {
            return None;
        }
        let place = |anchor: &Anchor| self.starts[anchor.leaf] + anchor.offset;
        for (slot, start, end) in &self.slots {
            spans[*slot] = Span { start: place(start), end: place(end) };
        }
        Some(())
    }
}

/// Adds the values in the object at `at`, which may have `depth` levels, and gives where it ends.
fn note_leaves(text: &[u8], at: usize, depth: u8, leaves: &mut Vec<Leaf>) -> Option<usize> {
    let depth = depth.checked_sub(1)?;
    skip::object(text, at, |_, start| {
        if text[start] == b'{' {
            return note_leaves(text, start, depth, leaves);
        }
        let end = skip::value(text, start, depth.into())?;
        let span = Span { start: start as u32, end: end as u32 };
        leaves.push(Leaf { span, room: Room { depth, must_not_be_object: false } });
        Some(end)
    })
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
