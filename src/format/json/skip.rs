//! Steps over JSON values, checking all of each, at about twice the speed of a general parser.
//!
//! Each function takes where a value starts and gives where it ends, or `None` if it is not valid.
//! The bytes are known to be UTF-8. Half a surrogate pair passes, as it does for the type json.

use wide::u8x16;

pub(super) const MAX_DEPTH: usize = 200;
pub(super) const MAX_DIGITS: usize = 4300;
const WINDOW: usize = 32;

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn marks(window: &[u8; WINDOW]) -> u32 {
    let half = |bytes: &[u8; 16]| {
        let bytes = u8x16::from_array(*bytes);
        // Flipping one bit turns the quote into 0x20, and leaves the control characters below it.
        let flipped = bytes ^ u8x16::splat(2);
        (flipped.min(u8x16::splat(0x20)).simd_eq(flipped) | bytes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
    };
    let (halves, _) = window.as_chunks();
    half(&halves[0]) | half(&halves[1]) << 16
}

/// The first quote, backslash or control character from `at` on.
#[inline(always)]
pub(super) fn next_mark(bytes: &[u8], mut at: usize) -> Option<usize> {
    while let Some(window) = bytes.get(at..)?.first_chunk() {
        match marks(window) {
            0 => at += WINDOW,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    let found = match bytes.last_chunk() {
        Some(window) => u64::from(marks(window)) >> (at + WINDOW - bytes.len()),
        None => return bytes[at..].iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\')).map(|it| at + it),
    };
    (found != 0).then(|| at + found.trailing_zeros() as usize)
}

#[inline(always)]
pub(super) fn string(bytes: &[u8], at: usize) -> Option<usize> {
    let mark = next_mark(bytes, at + 1)?;
    if bytes[mark] == b'"' { Some(mark + 1) } else { escaped_string(bytes, mark) }
}

/// From a mark on. Escapes follow no pattern, so it judges a window of them with few branches.
#[inline(never)]
fn escaped_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    /// An escape that starts within so many bytes ends within the window.
    const STRIDE: u32 = 64 - 6;
    const EVEN: u64 = 0x5555_5555_5555_5555;
    loop {
        let (rest, mut padded) = (bytes.get(at..)?, [0; 64]);
        let window = rest.first_chunk::<64>().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let equal = |byte| mask(window, |bytes| bytes.simd_eq(u8x16::splat(byte)));
        let (backslashes, quotes) = (equal(b'\\'), equal(b'"'));
        // Adding its first bit to a run of backslashes carries to the byte after it, which an odd run escapes.
        let firsts = backslashes & !(backslashes << 1);
        let after = |firsts: u64| backslashes.wrapping_add(firsts) & !backslashes;
        let escaped = after(firsts & EVEN) & !EVEN | after(firsts & !EVEN) & EVEN;
        let length = (quotes & !escaped).trailing_zeros().min(STRIDE);
        let within = (1u64 << length) - 1;
        let escaped = escaped & within << 1;
        let units = escaped & equal(b'u');
        let hex = mask(window, |bytes| between(bytes, b'0', b'9') | between(bytes | u8x16::splat(0x20), b'a', b'f'));
        let letters = mask(window, |bytes| {
            b"u\"/bfnrt".iter().fold(u8x16::splat(0), |any, letter| any | bytes.simd_eq(u8x16::splat(*letter)))
        });
        let controls = mask(window, |bytes| between(bytes, 0, 0x1f));
        if controls & within | escaped & !letters | (units << 1 | units << 2 | units << 3 | units << 4) & !hex != 0 {
            return None;
        }
        if length < STRIDE {
            return Some(at + length as usize + 1);
        }
        // The next window must not start at a byte that is escaped.
        at += (STRIDE + (backslashes << (64 - STRIDE)).leading_ones() % 2) as usize;
    }
}

/// A bit for each byte that passes the test.
#[inline(always)]
fn mask(window: &[u8; 64], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let quarters = window.as_chunks().0.iter().rev();
    quarters.fold(0, |mask, quarter| mask << 16 | u64::from(test(u8x16::from_array(*quarter)).to_bitmask()))
}

#[inline(always)]
fn between(bytes: u8x16, least: u8, most: u8) -> u8x16 {
    let above = bytes - u8x16::splat(least);
    above.min(u8x16::splat(most - least)).simd_eq(above)
}

/// At least one digit.
#[inline(always)]
fn digits(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while let Some(word) = bytes.get(at..)?.first_chunk().map(|word| u64::from_le_bytes(*word)) {
        // The top bit of each byte that is no digit, up to the first of them.
        let others = (word.wrapping_add(0x4646_4646_4646_4646) | word.wrapping_sub(0x3030_3030_3030_3030))
            & 0x8080_8080_8080_8080;
        if others != 0 {
            at += others.trailing_zeros() as usize / 8;
            return (at > start).then_some(at);
        }
        at += 8;
    }
    at += bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    (at > start).then_some(at)
}

#[inline(always)]
fn number(bytes: &[u8], start: usize) -> Option<usize> {
    let first = start + usize::from(bytes[start] == b'-');
    let mut at = digits(bytes, first)?;
    if at - first > MAX_DIGITS || bytes[first] == b'0' && at > first + 1 {
        return None;
    }
    if bytes.get(at) == Some(&b'.') {
        at = digits(bytes, at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits(bytes, at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// The first byte from `at` on that is no white space, and where it is.
#[inline(always)]
pub(super) fn token(bytes: &[u8], mut at: usize) -> Option<(u8, usize)> {
    loop {
        match *bytes.get(at)? {
            byte @ 0x21.. => return Some((byte, at)),
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            _ => return None,
        }
    }
}

/// Calls `member` with each key, in its quotes, and the start of its value, for the end of that.
#[inline(always)]
pub(super) fn object(bytes: &[u8], at: usize, mut member: impl FnMut(&[u8], usize) -> Option<usize>) -> Option<usize> {
    list(bytes, at, b'}', |at| {
        let key_end = (bytes[at] == b'"').then(|| string(bytes, at))??;
        let (_, colon) = token(bytes, key_end).filter(|(byte, _)| *byte == b':')?;
        member(&bytes[at..key_end], token(bytes, colon + 1)?.1)
    })
}

/// Calls `item` with the start of each, for the end of that.
#[inline(always)]
pub(super) fn list(bytes: &[u8], at: usize, close: u8, mut item: impl FnMut(usize) -> Option<usize>) -> Option<usize> {
    let (first, mut at) = token(bytes, at + 1)?;
    if first == close {
        return Some(at + 1);
    }
    loop {
        match token(bytes, item(at)?)? {
            (b',', comma) => (_, at) = token(bytes, comma + 1)?,
            (byte, end) => return (byte == close).then_some(end + 1),
        }
    }
}

/// `depth` is how many levels it may have.
#[inline(always)]
pub(super) fn value(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    let word = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
    match *bytes.get(at)? {
        b'"' => string(bytes, at),
        b'-' | b'0'..=b'9' => number(bytes, at),
        b'{' | b'[' => container(bytes, at, depth.checked_sub(1)?),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        _ => word(b"null"),
    }
}

#[inline(never)]
fn container(bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
    match bytes[at] {
        b'{' => object(bytes, at, |_, at| value(bytes, at, depth)),
        _ => list(bytes, at, b']', |at| value(bytes, at, depth)),
    }
}
