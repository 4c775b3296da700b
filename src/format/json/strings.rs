//! JSON strings, and the two escapes that JSON allows but PostgreSQL's text cannot hold.

use std::borrow::Cow;

use super::skip::next_mark;

const NUL: &str = "a string holds \\u0000, which PostgreSQL cannot store";
const HALF_PAIR: &str = "a string holds half of a surrogate pair";

/// What each letter after a backslash stands for. A table has no branch to mispredict.
static ESCAPED: [u8; 128] = {
    let (mut table, letters, meanings, mut at) = ([0; 128], b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t", 0);
    while at < letters.len() {
        table[letters[at] as usize] = meanings[at];
        at += 1;
    }
    table
};

/// The four digits of a `\u` escape.
#[inline(always)]
fn code_unit(digits: [u8; 4]) -> Option<u16> {
    static VALUES: [i8; 256] = {
        let (mut values, mut byte) = ([-1; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as i8;
            }
            byte += 1;
        }
        values
    };
    // One digit that is none makes the whole negative.
    u16::try_from(digits.iter().fold(0, |unit, digit| unit << 4 | i32::from(VALUES[usize::from(*digit)]))).ok()
}

#[inline(always)]
fn unit_at(json: &str, at: usize) -> Option<u16> {
    code_unit(*json.as_bytes().get(at..)?.strip_prefix(b"\\u")?.first_chunk()?)
}

/// Where the escapes of NUL and of half a surrogate pair start, and which of the two each is.
fn faults(json: &str) -> impl Iterator<Item = (usize, &'static str)> {
    let unit = |at: usize| unit_at(json, at);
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
    let mut text = String::with_capacity(json.len());
    unescape_into(json, &mut text).map(|()| Cow::Owned(text))
}

/// Appends the text of a valid JSON string, given with its quotes.
pub fn unescape_into(json: &str, text: &mut String) -> Result<(), &'static str> {
    let (bytes, mut at) = (json.as_bytes(), 1);
    loop {
        let (letter, length) = match bytes[at..] {
            [b'\\', b'u', a, b, c, d, ..] => match code_unit([a, b, c, d]).and_then(|unit| char::from_u32(unit.into()))
            {
                Some('\0') => return Err(NUL),
                Some(letter) => (letter, 6),
                None => {
                    let units = [at, at + 6].into_iter().map_while(|at| unit_at(json, at));
                    (char::decode_utf16(units).next().and_then(Result::ok).ok_or(HALF_PAIR)?, 12)
                }
            },
            [b'\\', letter, ..] => (ESCAPED[usize::from(letter & 0x7f)].into(), 2),
            [] | [_] => return Ok(()),
            _ => {
                let end = next_mark(bytes, at + 1).unwrap_or(bytes.len());
                text.push_str(&json[std::mem::replace(&mut at, end)..end]);
                continue;
            }
        };
        text.push(letter);
        at += length;
    }
}
