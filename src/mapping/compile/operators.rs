//! Picks the operator that the server would for the operands' types.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use sqlparser::ast::BinaryOperator as Sql;

use super::secrets::{is_index, keys_of};
use super::typed::common_type;
use super::{Compiler, Typed};
use crate::format::json::{Paths, Step};
use crate::mapping::expr::{Expr, Path};
use crate::mapping::operators::{Arithmetic, Operator, step_of};
use crate::model::Type;

/// Bounds how deep the scanner recurses.
const MAX_SCANNED_KEYS: usize = 16;

impl Compiler<'_> {
    pub(super) fn binary(&mut self, left: Typed, operator: &Sql, right: Typed) -> Option<Typed> {
        match operator {
            Sql::Plus => self.arithmetic(left, Arithmetic::Add, right),
            Sql::Minus => self.arithmetic(left, Arithmetic::Subtract, right),
            Sql::Multiply => self.arithmetic(left, Arithmetic::Multiply, right),
            Sql::Divide => self.arithmetic(left, Arithmetic::Divide, right),
            Sql::Modulo => self.arithmetic(left, Arithmetic::Remainder, right),
            Sql::Eq => self.comparison(left, &[Equal], right),
            Sql::NotEq => self.comparison(left, &[Less, Greater], right),
            Sql::Lt => self.comparison(left, &[Less], right),
            Sql::LtEq => self.comparison(left, &[Less, Equal], right),
            Sql::Gt => self.comparison(left, &[Greater], right),
            Sql::GtEq => self.comparison(left, &[Greater, Equal], right),
            Sql::StringConcat => self.concat(left, right),
            Sql::Arrow | Sql::LongArrow => {
                let key_type = if right.ty.is_text() { Type::Text } else { Type::Int4 };
                let key = right.implicit(&key_type, &self.context)?;
                self.json_access(left, key, *operator == Sql::LongArrow)
            }
            Sql::HashArrow | Sql::HashLongArrow => {
                let keys = right.implicit(&Type::Array(Box::new(Type::Text)), &self.context)?;
                self.json_access(left, keys, *operator == Sql::HashLongArrow)
            }
            _ => None,
        }
    }

    /// Both as one type. Against any other number, a real is taken as double precision.
    pub(super) fn unified(&self, left: Typed, right: Typed) -> Option<(Typed, Typed, Type)> {
        let is_mixed = [&left, &right].iter().any(|operand| !operand.is_untyped && operand.ty != Type::Float4);
        let ty = match common_type([&left, &right])? {
            Type::Float4 if is_mixed => Type::Float8,
            Type::Varchar(_) => Type::Text,
            other => other,
        };
        Some((left.implicit(&ty, &self.context)?, right.implicit(&ty, &self.context)?, ty))
    }

    fn arithmetic(&self, left: Typed, operation: Arithmetic, right: Typed) -> Option<Typed> {
        let (left, right, ty) = match (&left.ty, operation, &right.ty) {
            (Type::Date, Arithmetic::Subtract, Type::Date) => (left, right, Type::Int4),
            (Type::Date, Arithmetic::Add | Arithmetic::Subtract, Type::Int2 | Type::Int4) => (left, right, Type::Date),
            (Type::Int2 | Type::Int4, Arithmetic::Add, Type::Date) => (left, right, Type::Date),
            _ => self.unified(left, right).filter(|(.., ty)| ty.is_number())?,
        };
        left.operate(Operator::Arithmetic(operation, ty.clone()), right, ty)
    }

    pub(super) fn comparison(&self, left: Typed, orders: &'static [Ordering], right: Typed) -> Option<Typed> {
        let (left, right, ty) = self.unified(left, right)?;
        let needs_order = orders.contains(&Less) != orders.contains(&Greater);
        let knows_order = match ty {
            Type::Text => self.context.environment.bytewise_order,
            Type::Enum(_) => false,
            _ => true,
        };
        (has_equality(&ty) && (knows_order || !needs_order)).then_some(())?;
        left.operate(Operator::Comparison(orders), right, Type::Bool)
    }

    fn concat(&self, left: Typed, right: Typed) -> Option<Typed> {
        // These have a `||` of their own, and a literal beside them is of their type.
        let has_own = |operand: &Typed| matches!(operand.ty, Type::Jsonb | Type::Bytea | Type::Array(_));
        ((left.ty.is_text() || right.ty.is_text()) && !has_own(&left) && !has_own(&right)).then_some(())?;
        let as_text = |operand: Typed| operand.cast(&Type::Text, true, &self.context);
        as_text(left)?.operate(Operator::Concat, as_text(right)?, Type::Text)
    }

    fn json_access(&mut self, json: Typed, key: Typed, as_text: bool) -> Option<Typed> {
        json.ty.is_json().then_some(())?;
        let is_jsonb = json.ty == Type::Jsonb;
        let result = if as_text { Type::Text } else { json.ty.clone() };
        match (&json.expr, key.expr.constant().and_then(step_of)) {
            (Expr::Path(path), Some(step)) if is_jsonb || !step.may_miscount() => {
                let path = self.extended(Path { as_text, ..path.clone() }, step);
                Some(Typed::new(Expr::Path(path), result))
            }
            _ => {
                json.operate(Operator::Json { is_jsonb, as_text }, key, result).inspect(|it| self.note_detour(&it.expr))
            }
        }
    }

    /// Keys of objects are noted by the scan; from the first index on, steps are taken afterwards.
    fn extended(&mut self, mut path: Path, step: Step) -> Path {
        path.keys += &keys_of(&step);
        path.is_secret = self.is_excluded(&path.keys);
        let keys = match &step {
            Step::Key(key) => std::slice::from_ref(key),
            Step::Path(keys) if !keys.iter().any(|key| is_index(key)) => keys,
            _ => &[],
        };
        if keys.is_empty() || keys.len() + path.slots.len() > MAX_SCANNED_KEYS || !path.rest.is_empty() {
            path.rest.push(step);
            return path;
        }
        let mut slot = path.slots.last().copied().unwrap_or(Paths::ROOT);
        for (index, key) in keys.iter().enumerate() {
            slot = self.paths.child(slot, key);
            // json's `#>` finds its path under any of a repeated key, so only its end is pinned.
            if path.is_jsonb || index + 1 == keys.len() {
                path.slots.push(slot);
            }
        }
        path
    }
}

/// Whether two values of `ty` are equal just when their compiled forms are.
pub(super) fn has_equality(ty: &Type) -> bool {
    !matches!(ty, Type::Char(_) | Type::Json | Type::Jsonb | Type::Array(_))
}
