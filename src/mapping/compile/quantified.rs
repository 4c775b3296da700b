//! Comparisons with ANY or ALL of a constant array, and IS DISTINCT FROM.

use sqlparser::ast::{self, BinaryOperator};

use super::conditions::is_null;
use super::operators::has_equality;
use super::typed::wider;
use super::{Compiler, Typed};
use crate::mapping::expr::Expr;
use crate::mapping::functions::Function;
use crate::model::{Type, Value};

impl Compiler<'_> {
    pub(super) fn quantified(
        &mut self,
        value: &ast::Expr,
        operator: &BinaryOperator,
        list: &ast::Expr,
        is_any: bool,
    ) -> Option<Typed> {
        let (element, items) = self.constant_array(list)?;
        let is_membership = !items.is_empty()
            && matches!((operator, is_any), (BinaryOperator::Eq, true) | (BinaryOperator::NotEq, false));
        let value = self.repeated(value, if is_membership { 1 } else { items.len() })?;
        // The server evaluates the operand even if no element decides anything.
        (value.expr.is_input() || items.iter().any(|item| !item.is_null())).then_some(())?;
        match value.expr {
            _ if is_membership => {
                let ty = wider(&value.ty, &element).filter(|ty| has_equality(ty) && *ty != Type::Float4)?;
                let convert = |item| {
                    Typed::constant(item, element.clone()).implicit(&ty, &self.context)?.expr.constant().cloned()
                };
                let list = items.into_iter().map(convert).collect::<Option<_>>()?;
                let is_in = value.implicit(&ty, &self.context)?.call(Function::In(list), Type::Bool, &self.context)?;
                if is_any { Some(is_in) } else { self.not(is_in) }
            }
            Expr::RandomUuid => None,
            _ => {
                let links = items
                    .into_iter()
                    .map(|item| self.binary(value.clone(), operator, Typed::constant(item, element.clone())));
                links.collect::<Option<_>>().and_then(|links| self.logic_of_all(links, is_any))
            }
        }
    }

    fn constant_array(&mut self, tree: &ast::Expr) -> Option<(Type, Vec<Value<'static>>)> {
        if let ast::Expr::Array(array) = tree {
            let items = self.expressions(&array.elem)?;
            let (items, ty) = self.as_one_type(items)?;
            return Some((ty, items.iter().map(|item| item.constant().cloned()).collect::<Option<_>>()?));
        }
        match self.expression(tree)? {
            Typed { expr: Expr::Constant(Value::Array(items)), ty, .. } => Some((ty.element().clone(), items)),
            Typed { expr: Expr::Constant(Value::Null), ty: Type::Array(element), .. } => {
                Some((*element, vec![Value::Null]))
            }
            _ => None,
        }
    }

    pub(super) fn is_distinct(&mut self, left: &ast::Expr, right: &ast::Expr) -> Option<Typed> {
        let (left, right) = (self.repeated(left, 2)?, self.repeated(right, 2)?);
        (left.expr != Expr::RandomUuid && right.expr != Expr::RandomUuid).then_some(())?;
        let differs = self.binary(left.clone(), &BinaryOperator::NotEq, right.clone())?;
        let one_is_null = self.binary(is_null(left), &BinaryOperator::NotEq, is_null(right))?;
        match differs.expr {
            Expr::Constant(Value::Null) => Some(one_is_null),
            Expr::Constant(_) => Some(differs),
            _ => self.coalesce(vec![differs, one_is_null]),
        }
    }
}
