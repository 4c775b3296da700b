//! JSON strings, and the two escapes that JSON allows but PostgreSQL's text cannot hold.

use std::borrow::Cow;

use jiter::Jiter;

const NUL: &str = "a string holds \\u0000, which PostgreSQL cannot store";
const HALF_PAIR: &str = "a string holds half of a surrogate pair";

/// Where the escapes of NUL and of half a surrogate pair start, and which of the two each is.
fn faults(json: &str) -> impl Iterator<Item = (usize, &'static str)> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    };
    let mut resume = 0;
    memchr::memchr_iter(b'\\', json.as_bytes()).filter_map(move |at| {
        if at < resume {
            return None;
        }
        resume = at + 2;
        match unit(at)? {
            0 => Some((at, NUL)),
            0xD800..=0xDBFF if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => {
                resume = at + 12;
                None
            }
            0xD800..=0xDFFF => Some((at, HALF_PAIR)),
            _ => None,
        }
    })
}

pub fn check_strings(json: &str) -> Result<(), &'static str> {
    faults(json).next().map_or(Ok(()), |(_, fault)| Err(fault))
}

/// The same text and length, with a stand-in for each half pair, which the parser would refuse.
pub(super) fn with_whole_characters(json: &str) -> Cow<'_, str> {
    let mut whole = Cow::Borrowed(json);
    for (at, _) in faults(json).filter(|(_, fault)| *fault == HALF_PAIR) {
        whole.to_mut().replace_range(at..at + 6, "\\uFFFD");
    }
    whole
}

/// The text of a valid JSON string, given with its quotes.
pub fn unquote(json: &str) -> Result<Cow<'_, str>, &'static str> {
    if memchr::memchr(b'\\', json.as_bytes()).is_none() {
        return Ok(Cow::Borrowed(&json[1..json.len() - 1]));
    }
    match Jiter::new(json.as_bytes()).next_str() {
        Ok(text) if text.contains('\0') => Err(NUL),
        Ok(text) => Ok(Cow::Owned(text.to_owned())),
        Err(_) => Err(HALF_PAIR),
    }
}
