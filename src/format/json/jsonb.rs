//! What jsonb does to valid JSON text: it sorts keys, respaces, and reads numbers as `numeric`.

use super::{elements, members, unquote};

const OVERFLOW: &str = "a number is too large or too precise for jsonb";
const MAX_WHOLE_DIGITS: i64 = 131_072;
const MAX_DECIMALS: i64 = 16_383;

/// Fails if a number anywhere in `json` is out of `numeric`'s range.
pub fn check_numbers(json: &str) -> Result<(), &'static str> {
    let bytes = json.as_bytes();
    let has_long_exponent = memchr::memchr2_iter(b'e', b'E', bytes).any(|at| {
        let is_digit = |distance| bytes.get(at + distance).is_some_and(u8::is_ascii_digit);
        at > 0 && bytes[at - 1].is_ascii_digit() && (2..5).all(is_digit)
    });
    if has_long_exponent || bytes.len() as i64 > MAX_DECIMALS - 1000 {
        numbers(json).try_for_each(|number| Number::parse(number).map(drop))?;
    }
    Ok(())
}

fn numbers(json: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut is_escaped) = (false, false);
    let tokens = json.split(move |letter: char| {
        in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        in_string || !(letter.is_ascii_digit() || "+-.eE".contains(letter))
    });
    tokens.filter(|token| token.ends_with(|letter: char| letter.is_ascii_digit()))
}

/// `json` as jsonb prints it.
pub fn normalized(json: &str) -> Result<String, &'static str> {
    // Exponents can make a short message print as gigabytes.
    const MAX_GROWTH: usize = 64 << 20;
    let mut out = String::with_capacity(json.len());
    write_value(json.trim_ascii(), &mut out, 2 * json.len() + MAX_GROWTH)?;
    Ok(out)
}

fn write_value(json: &str, out: &mut String, limit: usize) -> Result<(), &'static str> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match json.as_bytes().first() {
        Some(b'{') => {
            let mut members = members(json).unwrap_or_default();
            members.reverse();
            members.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
            members.dedup_by(|(a, _), (b, _)| a == b);
            out.push('{');
            for (index, (key, value)) in members.iter().enumerate() {
                out.extend([if index > 0 { ", " } else { "" }, &quoted(key), ": "]);
                write_value(value, out, limit)?;
            }
            out.push('}');
        }
        Some(b'[') => {
            out.push('[');
            for (index, value) in elements(json).unwrap_or_default().iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write_value(value, out, limit)?;
            }
            out.push(']');
        }
        Some(b'"') => out.push_str(&quoted(&unquote(json)?)),
        Some(b'-' | b'0'..=b'9') => Number::parse(json)?.write(out),
        _ => out.push_str(json),
    }
    if out.len() > limit { Err(OVERFLOW) } else { Ok(()) }
}

/// `digits / 10^scale`, with no leading zeros.
struct Number {
    is_negative: bool,
    digits: String,
    scale: i64,
}

impl Number {
    fn parse(json: &str) -> Result<Self, &'static str> {
        let (mantissa, exponent) = json.split_once(['e', 'E']).unwrap_or((json, "0"));
        let exponent: i32 =
            exponent.parse().ok().filter(|it: &i32| it.unsigned_abs() < (1 << 30) - 1).ok_or(OVERFLOW)?;
        let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let digits = mantissa.trim_start_matches(['-', '0', '.']).replace('.', "");
        let scale = decimals as i64 - i64::from(exponent);
        if scale > MAX_DECIMALS || !digits.is_empty() && digits.len() as i64 - scale > MAX_WHOLE_DIGITS {
            return Err(OVERFLOW);
        }
        let is_negative = json.starts_with('-') && !digits.is_empty();
        Ok(Self { is_negative, digits, scale })
    }

    fn write(mut self, out: &mut String) {
        if self.scale < 0 && !self.digits.is_empty() {
            self.digits += &"0".repeat(-self.scale as usize);
        }
        let scale = self.scale.max(0) as usize;
        let digits = "0".repeat((scale + 1).saturating_sub(self.digits.len())) + &self.digits;
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.is_negative { "-" } else { "" };
        out.extend([sign, whole, if scale > 0 { "." } else { "" }, fraction]);
    }
}
