//! ClickHouse's column types: how each is laid out, and as which type the loader computes it.

use std::ops::RangeInclusive;

use bnum::n;
use foldhash::HashMap;

use super::sql::{call, list, take_name};
use crate::model::{Type, Wide};

/// What `setup` and `add_columns` make of a `numeric` with no scale. It takes only what it holds exactly.
const ANY_NUMBER: (u32, u32) = (76, 38);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Also Bool, and the decimals in units of their last digit.
    Integer {
        width: usize,
        range: RangeInclusive<i64>,
        wide_range: Box<RangeInclusive<Wide>>,
        ty: Type,
    },
    Float(usize),
    String,
    FixedString(usize),
    Uuid,
    Date {
        width: usize,
        days: RangeInclusive<i64>,
    },
    Time {
        width: usize,
        decimals: u32,
        seconds: RangeInclusive<i64>,
        zone: Option<String>,
    },
    Enum {
        width: usize,
        values: HashMap<String, i16>,
    },
    Ipv4,
    Ipv6,
    Json,
    Nullable(Box<Kind>),
    Array(Box<Kind>),
    /// Of pairs. It is laid out as an array of them.
    Map(Box<Kind>),
    Tuple(Vec<(Option<String>, Kind)>),
}

fn integer(width: usize, least: Wide, most: Wide, ty: Type) -> Kind {
    let range = i64::try_from(least).unwrap_or(i64::MIN)..=i64::try_from(most).unwrap_or(i64::MAX);
    Kind::Integer { width, range, wide_range: Box::new(least..=most), ty }
}

fn whole(name: &str) -> Option<Kind> {
    let is_signed = !name.starts_with('U');
    let bits: u32 =
        name.trim_start_matches('U').strip_prefix("Int")?.parse().ok().filter(|it| (8..=256).contains(it))?;
    let end = Wide::pow(n!(2), bits - u32::from(is_signed));
    let ty = if bits - u32::from(is_signed) < 64 { Type::Int8 } else { Type::Wide { scale: 0, is_exact: true } };
    Some(integer(bits as usize / 8, if is_signed { -end } else { n!(0) }, end - n!(1), ty))
}

fn decimal(precision: u32, scale: u32) -> Option<Kind> {
    let (width, _) = [(4, 9), (8, 18), (16, 38), (32, 76)].into_iter().find(|(_, digits)| precision <= *digits)?;
    let ty = match width {
        32 => Type::Wide { scale, is_exact: (precision, scale) == ANY_NUMBER },
        _ => Type::Numeric(Some((precision as i32, scale as i32))),
    };
    let most = Wide::pow(n!(10), precision) - n!(1);
    Some(integer(width, -most, most, ty))
}

impl Kind {
    /// Reads a type as the server spells it. `None` if the loader cannot write it.
    pub(super) fn parse(spelled: &str) -> Option<Self> {
        // The years 1900 to 2299, beyond which releases clamp.
        const DAYS: RangeInclusive<i64> = -25_567..=120_529;
        let (name, arguments) = call(spelled);
        let zone = |at: usize| arguments.get(at).map(|zone| take_name(zone).0);
        let inner = |spelled: &str| Self::parse(spelled).map(Box::new);
        Some(match (name.as_str(), arguments.as_slice()) {
            ("Bool", []) => integer(1, n!(0), n!(1), Type::Bool),
            ("Float32", []) => Self::Float(4),
            ("Float64", []) => Self::Float(8),
            ("Decimal", [precision, scale]) => decimal(precision.parse().ok()?, scale.parse().ok()?)?,
            ("String", []) => Self::String,
            ("FixedString", [length]) => Self::FixedString(length.parse().ok()?),
            ("UUID", []) => Self::Uuid,
            ("Date", []) => Self::Date { width: 2, days: 0..=u16::MAX.into() },
            ("Date32", []) => Self::Date { width: 4, days: DAYS },
            ("DateTime", _) => Self::Time { width: 4, decimals: 0, seconds: 0..=u32::MAX.into(), zone: zone(0) },
            ("DateTime64", [decimals, ..]) => {
                let seconds = DAYS.start() * 86_400..=(DAYS.end() + 1) * 86_400 - 1;
                Self::Time { width: 8, decimals: decimals.parse().ok().filter(|it| *it <= 9)?, seconds, zone: zone(1) }
            }
            ("Enum8" | "Enum16", entries) => {
                let entry = |entry: &&str| {
                    let (label, rest) = take_name(entry);
                    Some((label, rest.trim_start_matches([' ', '=']).parse().ok()?))
                };
                Self::Enum { width: name.len() - 4, values: entries.iter().map(entry).collect::<Option<_>>()? }
            }
            ("IPv4", []) => Self::Ipv4,
            ("IPv6", []) => Self::Ipv6,
            // The server would clamp the dates of typed paths.
            ("JSON", paths) if paths.iter().all(|path| !path.contains(" Date") && !path.contains("(Date")) => {
                Self::Json
            }
            ("LowCardinality", [spelled]) | ("SimpleAggregateFunction", [_, spelled]) => Self::parse(spelled)?,
            ("Nullable", [spelled]) => Self::Nullable(inner(spelled)?),
            ("Array", [spelled]) => Self::Array(inner(spelled)?),
            ("Map", [key, value]) => {
                Self::Map(Box::new(Self::Tuple(vec![(None, Self::parse(key)?), (None, Self::parse(value)?)])))
            }
            ("Tuple", members @ [_, ..]) => {
                let member = |member: &&str| match take_name(member) {
                    (name, rest) if rest.starts_with(' ') => Some((Some(name), Self::parse(rest.trim())?)),
                    _ => Some((None, Self::parse(member)?)),
                };
                Self::Tuple(members.iter().map(member).collect::<Option<_>>()?)
            }
            (_, []) => whole(&name)?,
            _ => return None,
        })
    }

    pub(super) fn ty(&self) -> Type {
        match self {
            Self::Integer { ty, .. } => ty.clone(),
            Self::Float(4) => Type::Float4,
            Self::Float(_) => Type::Float8,
            Self::String | Self::FixedString(_) | Self::Enum { .. } | Self::Ipv4 | Self::Ipv6 => Type::Text,
            Self::Uuid => Type::Uuid,
            Self::Date { .. } => Type::Date,
            Self::Time { decimals, .. } => Type::Timestamptz(Some(*decimals)),
            Self::Json => Type::Jsonb,
            Self::Nullable(inner) => inner.ty(),
            Self::Array(element) => Type::Array(Box::new(element.ty())),
            Self::Map(pair) => Type::Map(Box::new([0, 1].map(|at| pair.parts()[at].ty()))),
            Self::Tuple(members) => Type::Tuple(members.iter().map(|(name, kind)| (name.clone(), kind.ty())).collect()),
        }
    }

    pub(super) fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Nullable(inner) | Self::Array(inner) | Self::Map(inner) => vec![inner],
            Self::Tuple(members) => members.iter().map(|(_, kind)| kind).collect(),
            _ => Vec::new(),
        }
    }

    /// Itself and every type within it.
    pub(super) fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.parts().into_iter().flat_map(Self::all)).collect()
    }

    /// The bytes of a value, if all have as many.
    pub(super) fn width(&self) -> Option<usize> {
        match *self {
            Self::Integer { width, .. } | Self::Date { width, .. } | Self::Time { width, .. } => Some(width),
            Self::Enum { width, .. } | Self::Float(width) | Self::FixedString(width) => Some(width),
            Self::Ipv4 => Some(4),
            Self::Uuid | Self::Ipv6 => Some(16),
            _ => None,
        }
    }
}

/// The type without the wrappers that only the server applies.
pub(super) fn unwrapped(spelled: &str) -> String {
    let (name, arguments) = call(spelled);
    let part = |part: &&str| match take_name(part) {
        (_, rest) if rest.starts_with(' ') => {
            format!("{} {}", &part[..part.len() - rest.len()], unwrapped(rest.trim()))
        }
        _ => unwrapped(part),
    };
    match (name.as_str(), arguments.as_slice()) {
        ("LowCardinality", [inner]) | ("SimpleAggregateFunction", [_, inner]) => unwrapped(inner),
        ("Array" | "Tuple" | "Nullable" | "Map", parts) => format!("{name}({})", list(parts.iter().map(part))),
        _ => spelled.to_owned(),
    }
}

/// The column type for values of `ty`, which in SQL can always be NULL.
pub(super) fn spelling_for(ty: &Type) -> String {
    let plain = match ty {
        Type::Array(element) => return format!("Array({})", spelling_for(element)),
        Type::Bool => "Bool".into(),
        Type::Int2 => "Int16".into(),
        Type::Int4 => "Int32".into(),
        Type::Int8 => "Int64".into(),
        Type::Numeric(Some((precision @ ..=76, scale @ 0..))) if scale <= precision => {
            format!("Decimal({precision}, {scale})")
        }
        Type::Numeric(_) => format!("Decimal({}, {})", ANY_NUMBER.0, ANY_NUMBER.1),
        Type::Float4 => "Float32".into(),
        Type::Float8 => "Float64".into(),
        Type::Date => "Date32".into(),
        Type::Timestamp(decimals) => format!("DateTime64({}, 'UTC')", decimals.unwrap_or(6)),
        Type::Timestamptz(decimals) => format!("DateTime64({})", decimals.unwrap_or(6)),
        Type::Uuid => "UUID".into(),
        _ => "String".into(),
    };
    format!("Nullable({plain})")
}
