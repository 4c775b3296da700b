//! PostgreSQL's `numeric`, as far as 38 digits reach.
//!
//! Every operation gives the server's digits and scale, or `None` where they do not fit.

use std::cmp::Ordering;
use std::fmt;

/// `digits / 10^scale`. The scale is part of the value: 1.50 is not written as 1.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub digits: i128,
    pub scale: u16,
}

/// The server keeps at most this many decimals of a quotient.
const MAX_SCALE: i32 = 1000;

fn power_of_ten(exponent: i32) -> Option<i128> {
    10i128.checked_pow(u32::try_from(exponent).ok()?)
}

/// Rounds half away from zero.
fn divide_rounding(dividend: i128, divisor: i128) -> Option<i128> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = (dividend % divisor).unsigned_abs();
    let rounds_away = remainder >= divisor.unsigned_abs() - remainder;
    quotient.checked_add(i128::from(rounds_away) * dividend.signum() * divisor.signum())
}

impl Decimal {
    fn new(digits: i128, scale: i32) -> Option<Self> {
        if scale < 0 {
            return Self::new(digits.checked_mul(power_of_ten(-scale)?)?, 0);
        }
        let scale = (scale <= MAX_SCALE).then_some(scale as u16)?;
        Some(Self { digits, scale })
    }

    /// Reads `[sign]digits[.digits][e[sign]digits]`.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mut digits, mut decimals, mut exponent) = (None::<i128>, None::<i32>, 0);
        for (at, byte) in unsigned.bytes().enumerate() {
            match byte {
                b'0'..=b'9' => {
                    let shifted = digits.unwrap_or(0).checked_mul(10)?;
                    digits = Some(shifted.checked_add(i128::from(byte - b'0'))?);
                    decimals = decimals.map(|count| count + 1);
                }
                b'.' if decimals.is_none() => decimals = Some(0),
                b'e' | b'E' => {
                    exponent = i32::from(unsigned[at + 1..].parse::<i16>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Self::new(sign * digits?, decimals.unwrap_or(0) - exponent)
    }

    /// Rounds or pads to `scale` decimals; a negative scale rounds left of the point.
    pub fn rescale(self, scale: i32) -> Option<Self> {
        let digits = match scale - i32::from(self.scale) {
            more @ 0.. => self.digits.checked_mul(power_of_ten(more)?)?,
            fewer => divide_rounding(self.digits, power_of_ten(-fewer)?)?,
        };
        Self::new(digits, scale)
    }

    /// The digits left of the point; negative for 0.01 and less, `None` for zero.
    pub fn whole_digits(self) -> Option<i32> {
        let length = self.digits.unsigned_abs().checked_ilog10()? as i32 + 1;
        Some(length - i32::from(self.scale))
    }

    pub fn without_trailing_zeros(mut self) -> Self {
        while self.scale > 0 && self.digits % 10 == 0 {
            self.digits /= 10;
            self.scale -= 1;
        }
        self
    }

    fn aligned(self, other: Self, combine: fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let scale = i32::from(self.scale.max(other.scale));
        let digits = combine(self.rescale(scale)?.digits, other.rescale(scale)?.digits)?;
        Self::new(digits, scale)
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.aligned(other, i128::checked_add)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.aligned(other, i128::checked_sub)
    }

    pub fn checked_rem(self, other: Self) -> Option<Self> {
        self.aligned(other, i128::checked_rem)
    }

    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let scale = i32::from(self.scale) + i32::from(other.scale);
        Self::new(self.digits.checked_mul(other.digits)?, scale)
    }

    /// The server aims at 16 significant digits, judged from the leading base-10,000 digits.
    pub fn checked_div(self, other: Self) -> Option<Self> {
        let (own_weight, own_lead) = self.leading_group()?;
        let (other_weight, other_lead) = other.leading_group()?;
        let weight = own_weight - other_weight - i32::from(own_lead <= other_lead);
        let scale = (16 - 4 * weight).max(i32::from(self.scale.max(other.scale)));
        let shift = power_of_ten(scale + i32::from(other.scale) - i32::from(self.scale))?;
        let digits = divide_rounding(self.digits.checked_mul(shift)?, other.digits)?;
        Self::new(digits, scale)
    }

    /// The weight and value of the first base-10,000 digit.
    fn leading_group(self) -> Option<(i32, i128)> {
        let Some(whole_digits) = self.whole_digits() else {
            return Some((0, 0));
        };
        let weight = (whole_digits - 1).div_euclid(4);
        let magnitude = self.digits.checked_abs()?;
        let lead = match i32::from(self.scale) + 4 * weight {
            surplus @ 0.. => magnitude / power_of_ten(surplus)?,
            lacking => magnitude * power_of_ten(-lacking)?,
        };
        Some((weight, lead))
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        Some(self.checked_sub(other)?.digits.cmp(&0))
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        let digits = number.into();
        Self { digits, scale: 0 }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:01$}", self.digits.unsigned_abs(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.digits < 0 { "-" } else { "" };
        let point = if scale > 0 { "." } else { "" };
        write!(out, "{sign}{whole}{point}{fraction}")
    }
}
