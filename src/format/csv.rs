//! CSV as PostgreSQL's COPY has it: an empty field is NULL, and a quoted one is never NULL.
//!
//! CSV libraries do not tell whether a field was quoted, so they cannot keep the two apart.

use std::ops::Range;

#[derive(Clone)]
enum Cell {
    Null,
    Plain(Range<usize>),
    /// Within the splitter's own text, without its quotes.
    Quoted(Range<usize>),
}

#[derive(Clone, Copy, Default)]
pub struct Cells<'a> {
    line: &'a str,
    unquoted: &'a str,
    cells: &'a [Cell],
}

impl<'a> Cells<'a> {
    #[inline]
    pub fn get(&self, index: usize) -> Option<&'a str> {
        match self.cells.get(index)? {
            Cell::Null => None,
            Cell::Plain(range) => self.line.get(range.clone()),
            Cell::Quoted(range) => self.unquoted.get(range.clone()),
        }
    }
}

pub struct Splitter<'p> {
    delimiter: &'p str,
    width: usize,
    cells: Vec<Cell>,
    unquoted: String,
}

impl<'p> Splitter<'p> {
    pub fn new(delimiter: &'p str, width: usize) -> Self {
        Self { delimiter, width, cells: Vec::new(), unquoted: String::new() }
    }

    pub fn split<'a>(&'a mut self, bytes: &'a [u8]) -> Result<Cells<'a>, String> {
        let line = simdutf8::basic::from_utf8(bytes).map_err(|_| "not CSV: the bytes are not UTF-8")?;
        let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\n', '\r']);
        if memchr::memchr(0, bytes).is_some() {
            return Err("a field holds a NUL, which PostgreSQL cannot store".into());
        }
        self.cells.clear();
        self.unquoted.clear();
        let (delimiter, text) = (self.delimiter.as_bytes(), line.as_bytes());
        let (mut start, mut count, mut in_quotes, mut has_quotes) = (0, 0, false, false);
        for at in memchr::memchr3_iter(delimiter[0], b'"', b'\n', text) {
            match text[at] {
                b'"' => (in_quotes, has_quotes) = (!in_quotes, true),
                _ if in_quotes || at < start => {}
                b'\n' => return Err("the message has several lines; for one row a line, set split = true".into()),
                _ if delimiter.len() == 1 || text[at..].starts_with(delimiter) => {
                    self.add(line, start..at, std::mem::take(&mut has_quotes));
                    (start, count) = (at + delimiter.len(), count + 1);
                }
                _ => {}
            }
        }
        if in_quotes {
            return Err("not CSV: a quote is never closed".into());
        }
        self.add(line, start..line.len(), has_quotes);
        if count + 1 != self.width {
            let (found, width, delimiter) = (count + 1, self.width, self.delimiter);
            return Err(format!(
                "the message has {found} field(s) when divided at {delimiter:?}, but there are {width} input columns; check the input's delimiter and columns"
            ));
        }
        Ok(Cells { line, unquoted: &self.unquoted, cells: &self.cells })
    }

    #[inline]
    fn add(&mut self, line: &str, range: Range<usize>, has_quotes: bool) {
        if self.cells.len() == self.width {
            return;
        }
        if !has_quotes {
            return self.cells.push(if range.is_empty() { Cell::Null } else { Cell::Plain(range) });
        }
        let start = self.unquoted.len();
        let mut pieces = line[range].split('"').enumerate().peekable();
        while let Some((index, piece)) = pieces.next() {
            // Nothing between two quoted pieces is a doubled quote.
            let is_doubled = piece.is_empty() && index > 0 && index % 2 == 0 && pieces.peek().is_some();
            self.unquoted.push_str(if is_doubled { "\"" } else { piece });
        }
        self.cells.push(Cell::Quoted(start..self.unquoted.len()));
    }
}

/// The lines of `text` that are not empty. A line break within quotes ends none.
pub(super) fn records(text: &[u8]) -> Vec<Range<usize>> {
    let (mut start, mut in_quotes) = (0, false);
    let ends = memchr::memchr2_iter(b'"', b'\n', text).filter(|at| {
        in_quotes ^= text[*at] == b'"';
        text[*at] == b'\n' && !in_quotes
    });
    let lines = ends.chain([text.len()]).map(|end| std::mem::replace(&mut start, end + 1)..end);
    lines.filter(|line| !matches!(text[line.clone()], [] | [b'\r'])).collect()
}

/// The count of fields in `line`.
pub(super) fn width(line: &[u8], delimiter: u8) -> usize {
    let unquoted = line.split(|byte| *byte == b'"').step_by(2);
    1 + unquoted.flatten().filter(|byte| **byte == delimiter).count()
}

/// Appends the line that `Splitter` reads back as `cells`.
pub fn write<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>, delimiter: &str, out: &mut Vec<u8>) {
    let needs_quotes = |byte: &u8| b"\"\n\r".contains(byte) || delimiter.as_bytes().contains(byte);
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            out.extend_from_slice(delimiter.as_bytes());
        }
        match cell {
            Some(text)
                if text.is_empty() || text.starts_with("\u{feff}".as_bytes()) || text.iter().any(needs_quotes) =>
            {
                for piece in text.split(|byte| *byte == b'"') {
                    out.push(b'"');
                    out.extend_from_slice(piece);
                    out.push(b'"');
                }
            }
            other => out.extend_from_slice(other.unwrap_or_default()),
        }
    }
}
