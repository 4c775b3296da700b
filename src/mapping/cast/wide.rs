//! Numbers of up to 256 bits, read digit by digit.

use super::number::trimmed;
use crate::mapping::fault::{Fault, Outcome};
use crate::model::{Type, Value, Wide, excerpt};

/// Of 2^256.
const MAX_DIGITS: usize = 78;

/// `text` in units of its last decimal, rounded half away from zero unless that must be exact.
pub(super) fn parse(text: &str, scale: u32, is_exact: bool, ty: &Type) -> Outcome<'static> {
    let number = trimmed(text);
    let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let exponent =
        exponent.parse::<i16>().ok().filter(|_| !all.is_empty() && all.bytes().all(|it| it.is_ascii_digit()));
    let shift = i64::from(exponent.ok_or_else(|| Fault::syntax(text, ty))?) + i64::from(scale) - fraction.len() as i64;
    let digits = all.trim_start_matches('0');
    let length = if digits.is_empty() { 0 } else { digits.len() as i64 + shift };
    if length > MAX_DIGITS as i64 {
        return Err(Fault::range(text, ty));
    }
    let (kept, dropped) = digits.split_at(length.clamp(0, digits.len() as i64) as usize);
    if is_exact && dropped.bytes().any(|digit| digit != b'0') {
        return Err(Fault::invalid(format!("value {} has too many decimals for type {ty}", excerpt(text))));
    }
    let padded = format!("0{kept:0<width$}", width = length.max(0) as usize);
    let size = padded.parse::<Wide>().map_err(|_| Fault::range(text, ty))? + Wide::from(length >= 0 && dropped >= "5");
    let units = if number.starts_with('-') { -size } else { size };
    let as_bytes = |_| Value::Bytes(units.to_le_bytes().to_vec().into());
    Ok(i64::try_from(units).map_or_else(as_bytes, Value::Int))
}
