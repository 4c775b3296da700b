//! The commonest field, a plain value as text, a number or a time, written without the evaluator.
//!
//! It only ever takes a value that needs no trimming or cutting, and leaves all others,
//! errors included, to the evaluator.

use std::borrow::Cow;
use std::mem::ManuallyDrop;

use super::cast::number::short_float;
use super::cast::time::Written;
use super::expr::Expr;
use super::plan::RowOutput;
use crate::format::Content;
use crate::format::json::{self, Slot};
use crate::model::{Encoder, Type, Value, Zone};

pub(super) struct Shortcut {
    origin: Origin,
    kind: Kind,
}

enum Origin {
    Json(Vec<Slot>),
    Cell(usize),
}

enum Kind {
    /// Of at most so many bytes.
    Text(usize),
    Integer(std::ops::RangeInclusive<i64>),
    Float8,
    /// Only one that needs no zone, and means the same to a cast and to matching by name.
    Time {
        ty: Type,
        is_utc: bool,
    },
}

impl Shortcut {
    pub(super) fn of(expr: &Expr, ty: &Type, zone: &Zone) -> Option<Self> {
        let (operand, ty) = match expr {
            // A cast can be widened with no trace in the expression, and still sets the bounds.
            Expr::Cast(operand, cast) => (&**operand, cast.target()),
            Expr::FromJson(_, read_as) => (expr, read_as),
            other => (other, ty),
        };
        let origin = match operand {
            Expr::Cell(index) => Origin::Cell(*index),
            Expr::Path(path) if !path.as_text => return None,
            Expr::Path(path) | Expr::FromJson(path, _)
                if !path.is_jsonb && !path.is_secret && path.rest.is_empty() && !path.slots.is_empty() =>
            {
                Origin::Json(path.slots.clone())
            }
            _ => return None,
        };
        let kind = match ty {
            Type::Text => Kind::Text(usize::MAX),
            Type::Varchar(length) => Kind::Text(length.unwrap_or(usize::MAX)),
            Type::Int2 => Kind::Integer(i16::MIN.into()..=i16::MAX.into()),
            Type::Int4 => Kind::Integer(i32::MIN.into()..=i32::MAX.into()),
            Type::Int8 | Type::Wide { scale: 0, .. } => Kind::Integer(i64::MIN..=i64::MAX),
            Type::Float8 => Kind::Float8,
            Type::Date | Type::Timestamp(_) | Type::Timestamptz(_) => {
                Kind::Time { ty: ty.clone(), is_utc: zone.is_utc() }
            }
            _ => return None,
        };
        Some(Self { origin, kind })
    }

    #[inline]
    pub(super) fn write(
        &self,
        field: usize,
        content: &Content<'_>,
        encoder: &dyn Encoder,
        RowOutput { bytes: out, scratch, .. }: &mut RowOutput,
    ) -> Option<()> {
        let text = match (&self.origin, &self.kind) {
            (Origin::Cell(index), _) => content.cells.get(*index)?,
            (Origin::Json(slots), Kind::Text(_) | Kind::Time { .. }) => {
                let quoted = content.json.get(slots)?;
                let text = quoted.strip_circumfix('"', '"')?;
                if content.json.has_escapes {
                    scratch.clear();
                    json::unescape_into(quoted, scratch).ok()?;
                    scratch
                } else {
                    text
                }
            }
            (Origin::Json(slots), _) => content.json.get(slots)?,
        };
        // Each arm makes its value in place: moving or dropping one costs more than all the rest.
        match &self.kind {
            Kind::Text(most) if text.len() > *most => return None,
            Kind::Text(_) => encoder.write_value(field, &ManuallyDrop::new(Value::Text(Cow::Borrowed(text))), out),
            Kind::Integer(range) => {
                let number = text.parse().ok().filter(|number| range.contains(number))?;
                encoder.write_value(field, &ManuallyDrop::new(Value::Int(number)), out)
            }
            Kind::Float8 => {
                let number =
                    short_float(text).or_else(|| text.parse().ok().filter(|number: &f64| number.is_normal()))?;
                encoder.write_value(field, &ManuallyDrop::new(Value::Float8(number)), out)
            }
            Kind::Time { ty, is_utc } => {
                let written = Written::parse(text, ty).filter(|it| {
                    it.has_offset() == matches!(ty, Type::Timestamptz(_)) || *is_utc && !it.has_offset()
                })?;
                encoder.write_value(field, &ManuallyDrop::new(written.as_instant(ty).ok()?), out)
            }
        }
        .ok()
    }
}
