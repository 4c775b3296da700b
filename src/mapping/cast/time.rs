//! Dates and times. Only ISO spellings are read here; the database reads all others.

use chrono::NaiveDate;

use crate::mapping::fault::{Fault, Outcome};
use crate::model::{Decimal, MICROS_PER_DAY, MICROS_PER_SECOND, POSTGRES_EPOCH_MICROS, Type, Value, Zone};

/// The days of the years 1 to 9999.
const DAYS: std::ops::Range<i64> = -719_162..2_932_897;

pub(in crate::mapping) fn checked_date(days: i64) -> Outcome<'static> {
    DAYS.contains(&days).then_some(Value::Date(days)).ok_or(Fault::Unsure)
}

pub(in crate::mapping) fn checked_micros(micros: i64) -> Result<i64, Fault> {
    checked_date(micros.div_euclid(MICROS_PER_DAY)).map(|_| micros)
}

/// A date, a time of day or both, as they were written.
pub(in crate::mapping) struct Written {
    days: Option<i64>,
    time: i64,
    /// The nanoseconds that `time` lost in rounding.
    nanos: i64,
    offset: Option<i64>,
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn skip(&mut self, any_of: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| any_of.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    fn number(&mut self, width: usize, below: i64) -> Option<i64> {
        let (digits, rest) = self.0.split_at_checked(width)?;
        self.0 = rest;
        let add = |sum: i64, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
        digits.iter().try_fold(0, add).filter(|number| *number < below)
    }

    fn date(&mut self) -> Option<i64> {
        let year = self.number(4, 10_000).filter(|year| *year > 0)?;
        let month = self.skip(b"-").and(self.number(2, 13))?;
        let day = self.skip(b"-").and(self.number(2, 32))?;
        Some(NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?.to_epoch_days().into())
    }

    /// Microseconds, and the nanoseconds that they are off by.
    fn time(&mut self) -> Option<(i64, i64)> {
        let minutes = self.number(2, 24)? * 60 + self.skip(b":").and(self.number(2, 60))?;
        if self.skip(b":").is_none() {
            return Some((minutes * 60 * MICROS_PER_SECOND, 0));
        }
        let whole = (minutes * 60 + self.number(2, 60)?) * MICROS_PER_SECOND;
        if self.skip(b".").is_none() {
            return Some((whole, 0));
        }
        let width = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = (1..=12).contains(&width).then(|| self.number(width, i64::MAX))??;
        if width <= 6 {
            return Some((whole + digits * 10i64.pow(6 - width as u32), 0));
        }
        // The server rounds the fraction as a float.
        let fraction = digits as f64 / 10i64.pow(width as u32) as f64;
        let micros = (fraction * 1e6).round_ties_even() as i64;
        Some((whole + micros, (fraction * 1e9).round() as i64 - 1000 * micros))
    }

    fn offset(&mut self) -> Option<i64> {
        let sign = match self.skip(b"Zz+-")? {
            b'+' => 1,
            b'-' => -1,
            _ => return Some(0),
        };
        let hours = self.number(2, 16)?;
        let has_minutes = self.skip(b":").is_some() || !self.0.is_empty();
        let minutes = if has_minutes { self.number(2, 60)? } else { 0 };
        Some(sign * (hours * 60 + minutes) * 60 * MICROS_PER_SECOND)
    }
}

impl Written {
    /// Reads `text` if it has a spelling that means the same to `ty` under every DateStyle.
    pub(in crate::mapping) fn parse(text: &str, ty: &Type) -> Option<Self> {
        let mut cursor = Cursor(text.as_bytes());
        let days = if ty.is_dated() { Some(cursor.date()?) } else { None };
        let (mut time, mut nanos, mut offset) = (0, 0, None);
        if days.is_none() || cursor.skip(b"T ").is_some() {
            (time, nanos) = cursor.time()?;
            if !cursor.0.is_empty() {
                offset = Some(cursor.offset()?);
            }
        }
        (cursor.0.is_empty() && (time < MICROS_PER_DAY || has_nanoseconds(ty))).then_some(Self {
            days,
            time,
            nanos,
            offset,
        })
    }

    pub(in crate::mapping) fn has_offset(&self) -> bool {
        self.offset.is_some()
    }

    /// The clock's reading, moved to UTC if it has an offset.
    pub(in crate::mapping) fn as_instant(&self, ty: &Type) -> Outcome<'static> {
        self.refined(from_utc(self.local() - self.offset.unwrap_or(0), ty), ty)
    }

    #[inline]
    fn refined(&self, rounded: Outcome<'static>, ty: &Type) -> Outcome<'static> {
        match rounded {
            Ok(Value::Timestamptz(micros)) if self.nanos != 0 && has_nanoseconds(ty) => {
                Ok(Value::Numeric(Decimal { digits: i128::from(micros) * 1000 + i128::from(self.nanos), scale: 9 }))
            }
            other => other,
        }
    }

    fn local(&self) -> i64 {
        self.days.unwrap_or(0) * MICROS_PER_DAY + self.time
    }

    /// As the input function has it: a type without a zone ignores the offset.
    pub(super) fn into_value(self, ty: &Type, zone: &Zone) -> Outcome<'static> {
        match ty {
            Type::Timestamptz(_) if self.has_offset() => self.as_instant(ty),
            _ => self.refined(from_local(self.local(), ty, zone), ty),
        }
    }
}

pub(super) fn has_nanoseconds(ty: &Type) -> bool {
    matches!(ty, Type::Timestamptz(Some(7..)))
}

/// Half away from `origin`.
fn round(micros: i64, decimals: Option<u32>, origin: i64) -> i64 {
    let Some(decimals @ ..6) = decimals else { return micros };
    let (unit, distance) = (10i64.pow(6 - decimals), micros - origin);
    origin + distance.signum() * ((distance.abs() + unit / 2) / unit * unit)
}

/// An instant as `ty`; a type without a zone gets the reading of a UTC clock.
pub(super) fn from_utc(micros: i64, ty: &Type) -> Outcome<'static> {
    let rounded = |decimals| checked_micros(round(micros, decimals, POSTGRES_EPOCH_MICROS));
    match *ty {
        Type::Time(decimals) => Ok(Value::Time(round(micros.rem_euclid(MICROS_PER_DAY), decimals, 0))),
        Type::Timestamp(decimals) => rounded(decimals).map(Value::Timestamp),
        Type::Timestamptz(decimals) => rounded(decimals).map(Value::Timestamptz),
        _ => checked_date(micros.div_euclid(MICROS_PER_DAY)),
    }
}

fn from_local(local: i64, ty: &Type, zone: &Zone) -> Outcome<'static> {
    match ty {
        Type::Timestamptz(_) => from_utc(zone.instant_of(local).ok_or(Fault::Unsure)?, ty),
        _ => from_utc(local, ty),
    }
}

pub(super) fn convert(value: &Value<'_>, to: &Type, zone: &Zone) -> Outcome<'static> {
    match (value, to) {
        (Value::Time(time), Type::Time(decimals)) => Ok(Value::Time(round(*time, *decimals, 0))),
        (Value::Date(days), _) => from_local(days * MICROS_PER_DAY, to, zone),
        (Value::Timestamp(local), _) => from_local(*local, to, zone),
        (Value::Timestamptz(instant), Type::Timestamptz(_)) => from_utc(*instant, to),
        (Value::Timestamptz(instant), _) => from_utc(instant + zone.offset_at(*instant).ok_or(Fault::Unsure)?, to),
        _ => Err(Fault::Unsure),
    }
}

pub(super) fn zoned_text(instant: i64, zone: &Zone) -> Option<String> {
    let offset = zone.offset_at(instant)?;
    let local = Value::Timestamp(checked_micros(instant + offset).ok()?);
    let (sign, seconds) = (if offset < 0 { '-' } else { '+' }, offset.abs() / MICROS_PER_SECOND);
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (hours, 0, 0) => Some(format!("{local}{sign}{hours:02}")),
        (hours, minutes, 0) => Some(format!("{local}{sign}{hours:02}:{minutes:02}")),
        _ => None,
    }
}
