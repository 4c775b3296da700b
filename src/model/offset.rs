//! A message's place in its partition.

use std::fmt;
use std::str::FromStr;

use bnum::cast::CastFrom;
use bnum::n;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Kinesis allows sequence numbers of this many digits.
const MAX_DIGITS: usize = 129;
const INDEX_DIGITS: usize = 6;

type Number = bnum::Uint<56>;

/// A Kafka offset, or a Kinesis sequence number with an index among that record's messages.
///
/// As text it is one decimal number, with the index as its fraction, so a `numeric` holds it in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset {
    number: Number,
    index: u32,
}

impl Offset {
    pub const ZERO: Self = Self { number: n!(0), index: 0 };
    /// Past every message. It is never stored.
    pub const MAX: Self = Self { number: Number::MAX, index: 0 };
    pub const MAX_INDEX: u32 = 10u32.pow(INDEX_DIGITS as u32) - 1;

    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        i64::try_from(self.number).ok().filter(|_| self.index == 0)
    }

    pub fn index(self) -> u32 {
        self.index
    }

    pub fn with_index(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// Past every message that has this number.
    pub fn next_number(self) -> Self {
        Self { number: self.number.saturating_add(n!(1)), index: 0 }
    }

    /// The offset of the message that this one is the position after.
    pub fn previous(self) -> Self {
        match self.index {
            0 => Self { number: self.number.saturating_sub(n!(1)), index: 0 },
            index => self.with_index(index - 1),
        }
    }
}

impl From<i64> for Offset {
    #[inline]
    fn from(number: i64) -> Self {
        Self { number: Number::cast_from(number.max(0) as u64), index: 0 }
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index {
            0 => write!(out, "{}", self.number),
            index => write!(out, "{}.{index:0INDEX_DIGITS$}", self.number),
        }
    }
}

impl FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Some databases drop the zeros that end a fraction.
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_digits = |text: &str, most| text.len() <= most && text.bytes().all(|byte| byte.is_ascii_digit());
        let parsed = || {
            let scale = 10u32.pow((INDEX_DIGITS - fraction.len()) as u32);
            Some(Self { number: whole.parse().ok()?, index: fraction.parse().unwrap_or(0) * scale })
        };
        let offset = (is_digits(whole, MAX_DIGITS) && is_digits(fraction, INDEX_DIGITS)).then(parsed).flatten();
        offset.ok_or_else(|| format!("{} is no offset or sequence number", super::excerpt(text)))
    }
}

/// A number where every reader of JSON can hold it, else text.
impl Serialize for Offset {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_i64() {
            Some(number) => serializer.serialize_i64(number),
            None => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Offset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(i64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(number) => Ok(number.into()),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_keep_their_text_and_sort_as_numbers() {
        let longest = "9".repeat(MAX_DIGITS);
        let texts =
            ["0", "9", "9.000002", "9.000010", "10", "9223372036854775808", &longest, &format!("{longest}.999999")];
        let offsets = texts.map(|text| text.parse::<Offset>().unwrap());
        assert!(offsets.is_sorted_by(|a, b| a < b) && offsets[7] < Offset::MAX);
        assert_eq!(offsets.map(|offset| offset.to_string()), texts);
        assert_eq!(serde_json::from_str::<[Offset; 8]>(&serde_json::to_string(&offsets).unwrap()).unwrap(), offsets);
        assert_eq!("9.00001".parse(), Ok(offsets[3]));
    }

    #[test]
    fn other_text_is_no_offset() {
        for text in ["", ".1", "-1", "+1", "1e3", "1.0000001", "1.x", &"9".repeat(MAX_DIGITS + 1)] {
            assert!(text.parse::<Offset>().is_err(), "{text}");
        }
    }
}
