//! Logic, tests for NULL, and expressions that choose among values.

use sqlparser::ast::{self, BinaryOperator, CaseWhen, InTarget};

use super::operators::has_equality;
use super::typed::common_type;
use super::{Compiler, Typed};
use crate::mapping::expr::Expr;
use crate::mapping::functions::Function;
use crate::model::{Type, Value};

impl Compiler<'_> {
    pub(super) fn condition(&mut self, tree: &ast::Expr) -> Option<Typed> {
        let (truth, is_negated) = match tree {
            ast::Expr::IsNull(operand) => (is_null(self.expression(operand)?), false),
            ast::Expr::IsNotNull(operand) => (is_null(self.expression(operand)?), true),
            ast::Expr::In { expr, target: InTarget::List(list), negated, global: false } => {
                (self.in_list(expr, list)?, *negated)
            }
            ast::Expr::AnyOp { left, compare_op, right, .. } => {
                (self.quantified(left, compare_op, right, true)?, false)
            }
            ast::Expr::AllOp { left, compare_op, right } => (self.quantified(left, compare_op, right, false)?, false),
            ast::Expr::IsDistinctFrom(left, right) => (self.is_distinct(left, right)?, false),
            ast::Expr::IsNotDistinctFrom(left, right) => (self.is_distinct(left, right)?, true),
            ast::Expr::Between { expr, negated, low, high } => {
                let (value, low, high) = (self.repeated(expr, 2)?, self.expression(low)?, self.expression(high)?);
                let above = self.binary(value.clone(), &BinaryOperator::GtEq, low)?;
                let below = self.binary(value, &BinaryOperator::LtEq, high)?;
                (self.logic(above, false, below)?, *negated)
            }
            ast::Expr::Case { operand, conditions, else_result, .. } => {
                return self.case(operand.as_deref(), conditions, else_result.as_deref());
            }
            _ => return None,
        };
        if is_negated { self.not(truth) } else { Some(truth) }
    }

    pub(super) fn not(&self, operand: Typed) -> Option<Typed> {
        operand.implicit(&Type::Bool, &self.context)?.call(Function::Not, Type::Bool, &self.context)
    }

    pub(super) fn logic(&self, left: Typed, decisive: bool, right: Typed) -> Option<Typed> {
        let as_truth = |operand: Typed| Some(operand.implicit(&Type::Bool, &self.context)?.expr);
        let (decides, leaves_open) = (Expr::Constant(Value::Bool(decisive)), Expr::Constant(Value::Bool(!decisive)));
        let expr = match [as_truth(left)?, as_truth(right)?] {
            operands if operands.contains(&decides) => decides,
            [neutral, other] | [other, neutral] if neutral == leaves_open => other,
            [Expr::Constant(_), Expr::Constant(_)] => Expr::Constant(Value::Null),
            operands => Expr::Logic { decisive, operands: Box::new(operands) },
        };
        Some(Typed::new(expr, Type::Bool))
    }

    /// Joins them in their order, as a tree that is no deeper than it must be.
    pub(super) fn logic_of_all(&self, mut operands: Vec<Typed>, decisive: bool) -> Option<Typed> {
        if operands.len() < 2 {
            return Some(operands.pop().unwrap_or(Typed::constant(Value::Bool(!decisive), Type::Bool)));
        }
        let later = operands.split_off(operands.len() / 2);
        self.logic(self.logic_of_all(operands, decisive)?, decisive, self.logic_of_all(later, decisive)?)
    }

    fn in_list(&mut self, value: &ast::Expr, list: &[ast::Expr]) -> Option<Typed> {
        let (value, list) = (self.expression(value)?, self.expressions(list)?);
        let ty = common_type(list.iter().chain([&value])).filter(has_equality)?;
        // How a real compares depends on the length of the list.
        (ty != Type::Float4 && list.iter().all(|item| item.ty != Type::Float4)).then_some(())?;
        let constant = |item: Typed| item.implicit(&ty, &self.context)?.expr.constant().cloned();
        let list: Vec<Value> = list.into_iter().map(constant).collect::<Option<_>>()?;
        (!list.iter().all(Value::is_null)).then_some(())?;
        value.implicit(&ty, &self.context)?.call(Function::In(list), Type::Bool, &self.context)
    }

    pub(super) fn expressions<'t>(&mut self, trees: impl IntoIterator<Item = &'t ast::Expr>) -> Option<Vec<Typed>> {
        trees.into_iter().map(|tree| self.expression(tree)).collect()
    }

    pub(super) fn as_one_type(&self, operands: Vec<Typed>) -> Option<(Vec<Expr>, Type)> {
        let ty = common_type(&operands)?;
        let converted = operands.into_iter().map(|operand| Some(operand.implicit(&ty, &self.context)?.expr));
        Some((converted.collect::<Option<_>>()?, ty))
    }

    // The server folds a choice that starts with a constant, and with it whatever uses the choice.
    // Nobody writes those, so the three below leave them to it.

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Option<Typed> {
        let is_steady = |it: &Typed| !it.is_untyped && it.expr != Expr::RandomUuid;
        let subject = match subject {
            Some(subject) => Some(self.repeated(subject, branches.len()).filter(is_steady)?),
            None => None,
        };
        let mut conditions = Vec::new();
        for branch in branches {
            let mut condition = self.expression(&branch.condition)?;
            if let Some(subject) = &subject {
                condition = self.binary(subject.clone(), &BinaryOperator::Eq, condition)?;
            }
            conditions.push(condition.implicit(&Type::Bool, &self.context)?.expr);
        }
        conditions.first()?.constant().is_none().then_some(())?;
        let mut results = self.expressions(branches.iter().map(|branch| &branch.result))?;
        results.push(otherwise.map_or(Some(Typed::untyped(Value::Null)), |tree| self.expression(tree))?);
        let (mut results, ty) = self.as_one_type(results)?;
        let otherwise = Box::new(results.pop()?);
        Some(Typed::new(Expr::Case { branches: conditions.into_iter().zip(results).collect(), otherwise }, ty))
    }

    pub(super) fn coalesce(&self, operands: Vec<Typed>) -> Option<Typed> {
        let (operands, ty) = self.as_one_type(operands)?;
        operands.first()?.constant().is_none().then(|| Typed::new(Expr::Coalesce(operands), ty))
    }

    pub(super) fn null_if(&self, value: Typed, other: Typed) -> Option<Typed> {
        let own_type = value.ty.unbounded();
        let (value, other, ty) = self.unified(value, other)?;
        let result = match ty {
            _ if own_type.is_integer() && ty.is_integer() => own_type,
            // A real is compared as double precision, but stays a real.
            Type::Float8 if own_type == Type::Float4 => own_type,
            Type::Text | Type::Numeric(_) | Type::Float8 => ty.clone(),
            _ => (own_type == ty && has_equality(&ty)).then_some(own_type)?,
        };
        value.expr.constant().is_none().then_some(())?;
        Typed::new(Expr::NullIf(Box::new([value.expr, other.expr])), ty).cast(&result, true, &self.context)
    }
}

pub(super) fn is_null(operand: Typed) -> Typed {
    match operand.expr {
        Expr::Constant(value) => Typed::constant(Value::Bool(value.is_null()), Type::Bool),
        operand => Typed::new(Expr::IsNull(Box::new(operand)), Type::Bool),
    }
}
