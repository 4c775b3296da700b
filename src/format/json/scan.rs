//! One pass over a document that checks all of it and notes where the wanted values are.

use std::collections::HashSet;

use foldhash::HashMap;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};

use super::shape::{Leaf, Room, Shape};
use super::skip;
use super::strings::with_whole_characters;

/// Where a scan notes one wanted value.
pub type Slot = usize;

/// The keys that a job reads, as a tree.
#[derive(Debug)]
pub struct Paths {
    /// For each slot, the slots of the keys that are wanted beneath it.
    children: Vec<HashMap<Vec<u8>, Slot>>,
    /// Top-level keys that are wanted in any letter case, in lower case.
    any_case: HashMap<String, Slot>,
    /// Top-level keys that stand only for themselves.
    exact_only: Vec<String>,
    /// If given, scans tell of top-level keys that are not among these in lower case.
    pub known_keys: Option<HashSet<String>>,
}

impl Default for Paths {
    fn default() -> Self {
        Self {
            children: vec![HashMap::default()],
            any_case: HashMap::default(),
            exact_only: Vec::new(),
            known_keys: None,
        }
    }
}

impl Paths {
    pub const ROOT: Slot = 0;

    fn new_slot(&mut self) -> Slot {
        self.children.push(HashMap::default());
        self.children.len() - 1
    }

    pub fn child(&mut self, parent: Slot, key: &str) -> Slot {
        if let Some(slot) = self.children[parent].get(key.as_bytes()) {
            return *slot;
        }
        let slot = self.new_slot();
        self.children[parent].insert(key.into(), slot);
        slot
    }

    /// A slot for top-level keys that differ from `key` in letter case alone.
    pub fn other_case(&mut self, key: &str) -> Slot {
        if let Some(slot) = self.any_case.get(&key.to_lowercase()) {
            return *slot;
        }
        let slot = self.new_slot();
        self.any_case.insert(key.to_lowercase(), slot);
        self.exact_only.push(key.to_owned());
        slot
    }

    fn route(&self, parent: Slot, key: &str) -> Route {
        let other_case = (parent == Self::ROOT && !self.any_case.is_empty()).then(|| {
            let slot = self.any_case.get(&key.to_lowercase());
            slot.copied().filter(|_| !self.exact_only.iter().any(|exact| exact == key))
        });
        let known = self.known_keys.as_ref().filter(|_| parent == Self::ROOT);
        let is_new = known.is_some_and(|known| !known.contains(&key.to_lowercase()));
        Route { slot: self.children[parent].get(key.as_bytes()).copied(), other_case: other_case.flatten(), is_new }
    }
}

#[derive(Clone, Copy, Default)]
struct Route {
    slot: Option<Slot>,
    other_case: Option<Slot>,
    is_new: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    /// Zero if the value was not seen.
    pub end: u32,
}

/// A scanned document.
#[derive(Clone, Copy, Default)]
pub struct Document<'a> {
    pub text: &'a str,
    pub has_escapes: bool,
    pub has_new_keys: bool,
    spans: &'a [Span],
}

impl<'a> Document<'a> {
    /// The JSON text at the last of `slots`, each of which lies beneath the one before.
    ///
    /// Of repeated keys the last counts, so a value noted under an earlier one is passed over.
    #[inline]
    pub fn get(&self, slots: &[Slot]) -> Option<&'a str> {
        let mut found = self.spans[Paths::ROOT];
        for slot in slots {
            let span = self.spans[*slot];
            if span.end == 0 || span.start < found.start {
                return None;
            }
            found = span;
        }
        self.text.get(found.start as usize..found.end as usize)
    }
}

/// Messages of a topic tend to have the same keys in the same order, so the scanner tries the key
/// that came next last time before it looks one up.
#[derive(Default)]
struct KeyMemory {
    keys: Vec<(Box<[u8]>, Route)>,
    index: HashMap<Box<[u8]>, usize>,
}

impl KeyMemory {
    const MAX_KEYS: usize = 2048;

    #[inline]
    fn route(&mut self, next: &mut usize, key: &[u8], look_up: impl FnOnce() -> Route) -> Route {
        if self.keys.get(*next).is_none_or(|(expected, _)| **expected != *key) {
            match self.index.get(key) {
                Some(known) => *next = *known,
                None if self.keys.len() == Self::MAX_KEYS => return look_up(),
                None => {
                    *next = self.keys.len();
                    self.index.insert(key.into(), *next);
                    self.keys.push((key.into(), look_up()));
                }
            }
        }
        *next += 1;
        self.keys[*next - 1].1
    }
}

pub struct Scanner<'p> {
    paths: &'p Paths,
    spans: Vec<Span>,
    memory: Vec<KeyMemory>,
    leaves: Vec<Leaf>,
    shape: Shape,
    misses: usize,
    has_new_keys: bool,
}

impl<'p> Scanner<'p> {
    pub fn new(paths: &'p Paths) -> Self {
        let spans = vec![Span::default(); paths.children.len()];
        let memory = spans.iter().map(|_| KeyMemory::default()).collect();
        Self { paths, spans, memory, leaves: Vec::new(), shape: Shape::default(), misses: 0, has_new_keys: false }
    }

    /// Inlined, because copying the result out of a call stalls the processor.
    #[inline(always)]
    pub fn scan<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Document<'a>, String> {
        let text = simdutf8::basic::from_utf8(bytes).map_err(|_| "not JSON: the bytes are not UTF-8")?;
        let has_escapes = memchr::memchr(b'\\', bytes).is_some();
        self.spans.fill(Span::default());
        self.has_new_keys = false;
        if self.shape.scan(bytes, &mut self.spans).is_none() {
            self.scan_new_shape(text)?;
        }
        self.spans[Paths::ROOT] = Span { start: 0, end: bytes.len() as u32 };
        Ok(Document { text, has_escapes, has_new_keys: self.has_new_keys, spans: &self.spans })
    }

    #[inline(never)]
    fn scan_new_shape(&mut self, text: &str) -> Result<(), String> {
        /// Where shapes vary, learning each one would cost more than it saves.
        const MISSES_PER_LESSON: usize = 64;
        if self.scan_all(text.as_bytes()).is_none() {
            return Err(describe(text));
        }
        if self.misses.is_multiple_of(MISSES_PER_LESSON) && !self.has_new_keys {
            self.shape = Shape::of(text.as_bytes(), &self.leaves, &self.spans);
        }
        self.misses += 1;
        Ok(())
    }

    fn scan_all(&mut self, bytes: &[u8]) -> Option<()> {
        self.leaves.clear();
        let end = match skip::token(bytes, 0)? {
            (b'{', at) => self.scan_object(bytes, at, Paths::ROOT, skip::MAX_DEPTH)?,
            (_, at) => skip::value(bytes, at, skip::MAX_DEPTH)?,
        };
        bytes[end..].iter().all(|byte| b" \t\r\n".contains(byte)).then_some(())
    }

    /// `depth` is how many levels each of its values may have.
    fn scan_object(&mut self, bytes: &[u8], at: usize, parent: Slot, depth: usize) -> Option<usize> {
        let (paths, mut next) = (self.paths, 0);
        skip::object(bytes, at, |key, start| {
            let route = self.memory[parent].route(&mut next, key, || paths.route(parent, &key_name(key)));
            self.has_new_keys |= route.is_new;
            let span_to = |end: usize| Span { start: start as u32, end: end as u32 };
            let end = match route.slot.filter(|slot| !paths.children[*slot].is_empty()) {
                Some(slot) if bytes[start] == b'{' => self.scan_object(bytes, start, slot, depth.checked_sub(1)?)?,
                parent => {
                    let end = skip::value(bytes, start, depth)?;
                    let room = Room { depth: depth as u8, must_not_be_object: parent.is_some() };
                    self.leaves.push(Leaf { span: span_to(end), room });
                    end
                }
            };
            for slot in [route.slot, route.other_case].into_iter().flatten() {
                self.spans[slot] = span_to(end);
            }
            Some(end)
        })
    }
}

/// Of a valid key in its quotes.
fn key_name(key: &[u8]) -> String {
    serde_json::from_str(&with_whole_characters(&String::from_utf8_lossy(key))).unwrap_or_default()
}

/// Whether `text` is one JSON value, as the type json demands.
pub fn validate(text: &str) -> Result<(), JiterError> {
    let whole = with_whole_characters(text);
    let mut parser = Jiter::new(whole.as_bytes());
    parser.next_skip()?;
    parser.finish()
}

/// Why a scan refused `text`.
#[cold]
fn describe(text: &str) -> String {
    const TOO_LONG: &str = "a number has more than 4,300 digits";
    const TOO_DEEP: &str = "the JSON is nested more than 200 levels deep";
    let Err(error) = validate(text) else {
        let is_long = text.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() > skip::MAX_DIGITS);
        return if is_long { TOO_LONG } else { TOO_DEEP }.into();
    };
    match &error.error_type {
        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => TOO_DEEP.into(),
        JiterErrorType::JsonError(JsonErrorType::NumberOutOfRange) => TOO_LONG.into(),
        JiterErrorType::JsonError(JsonErrorType::TrailingCharacters) => format!(
            "not JSON: more text follows the document at byte {}; for one document a line, set split = true",
            error.index
        ),
        other => format!("not JSON: {other} at byte {}", error.index),
    }
}
