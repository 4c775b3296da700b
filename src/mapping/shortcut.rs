//! The commonest field, a key's plain value as text or a number, written without the evaluator.
//!
//! It only ever takes a value that needs no unescaping, trimming or cutting, and leaves all others,
//! errors included, to the evaluator.

use super::expr::{Expr, Path};
use crate::format::json::{Document, Slot};
use crate::model::{Encoder, Type, Value};

pub(super) struct Shortcut {
    slots: Vec<Slot>,
    kind: Kind,
}

enum Kind {
    /// Of at most so many bytes.
    Text(usize),
    Integer(std::ops::RangeInclusive<i64>),
    Float8,
}

impl Shortcut {
    pub(super) fn of(expr: &Expr, ty: &Type) -> Option<Self> {
        let path: &Path = match expr {
            // A cast can be widened with no trace in the expression, and still sets the bounds.
            Expr::Cast(operand, cast) if cast.target() == ty => match &**operand {
                Expr::Path(path) if path.as_text => path,
                _ => return None,
            },
            Expr::Path(path) if path.as_text => path,
            Expr::FromJson(path, _) => path,
            _ => return None,
        };
        let kind = match ty {
            Type::Text => Kind::Text(usize::MAX),
            Type::Varchar(length) => Kind::Text(length.unwrap_or(usize::MAX)),
            Type::Int2 => Kind::Integer(i16::MIN.into()..=i16::MAX.into()),
            Type::Int4 => Kind::Integer(i32::MIN.into()..=i32::MAX.into()),
            Type::Int8 => Kind::Integer(i64::MIN..=i64::MAX),
            Type::Float8 => Kind::Float8,
            _ => return None,
        };
        (!path.is_jsonb && path.rest.is_empty() && !path.slots.is_empty())
            .then(|| Self { slots: path.slots.clone(), kind })
    }

    #[inline]
    pub(super) fn write(
        &self,
        field: usize,
        document: &Document<'_>,
        encoder: &dyn Encoder,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let json = document.get(&self.slots)?;
        match &self.kind {
            Kind::Text(most) => {
                let text = json.strip_prefix('"')?.strip_suffix('"').filter(|text| text.len() <= *most)?;
                (!document.has_escapes || !text.contains('\\'))
                    .then(|| encoder.write_value(field, &Value::text(text), out))
            }
            Kind::Integer(range) => {
                let number = json.parse().ok().filter(|number| range.contains(number))?;
                encoder.write_value(field, &Value::Int(number), out);
                Some(())
            }
            Kind::Float8 => {
                let number = json.parse().ok().filter(|number: &f64| number.is_normal())?;
                encoder.write_value(field, &Value::Float8(number), out);
                Some(())
            }
        }
    }
}
