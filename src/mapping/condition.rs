//! A condition on messages' metadata, and where in a topic it can be true.

use std::cmp::Ordering;
use std::ops::Range;

use sqlparser::ast;

use super::compile::Compiler;
use super::evaluate::Scope;
use super::expr::Expr;
use super::fault::Fault;
use super::functions::Function;
use super::operators::Operator;
use crate::format::Content;
use crate::model::{Environment, Message, Metadata, Type, Value};

pub struct Condition {
    expr: Expr,
    environment: Environment,
}

/// Partitions, offsets and timestamps, in that order. It may hold messages that do not qualify.
#[derive(Clone, Debug)]
pub struct Region(pub [Range<i64>; 3]);

const EVERYWHERE: Region = Region([i64::MIN..i64::MAX, i64::MIN..i64::MAX, i64::MIN..i64::MAX]);
const MAX_REGIONS: usize = 4096;

impl Condition {
    /// `None` unless the loader can evaluate it. Times are in UTC.
    pub fn compile(tree: &ast::Expr) -> Option<Self> {
        let environment = Environment::neutral();
        let typed = Compiler::new(&environment, None, &mut |_| None).expression(tree)?;
        (typed.ty == Type::Bool).then_some(Self { expr: typed.expr, environment })
    }

    pub fn holds(&self, message: Message<'_>) -> Result<bool, String> {
        let scope = Scope::new(&self.environment, Content::default(), message, 0);
        match scope.evaluate(&self.expr) {
            Ok(value) => Ok(value == Value::Bool(true)),
            Err(Fault::Invalid(problem)) => Err(problem.into()),
            Err(Fault::Unsure) => Err("a value is beyond what can be compared here".into()),
        }
    }

    /// Outside these, it is true for no message.
    pub fn regions(condition: Option<&Self>) -> Vec<Region> {
        condition.and_then(|condition| regions(&condition.expr)).unwrap_or(vec![EVERYWHERE])
    }
}

fn regions(expr: &Expr) -> Option<Vec<Region>> {
    let found = match expr {
        Expr::Constant(value) if *value != Value::Bool(true) => Vec::new(),
        Expr::Logic { decisive: true, operands } => [regions(&operands[0])?, regions(&operands[1])?].concat(),
        Expr::Logic { operands, .. } => match (regions(&operands[0]), regions(&operands[1])) {
            (Some(left), Some(right)) if left.len() * right.len() <= MAX_REGIONS => {
                left.iter().flat_map(|a| right.iter().map(|b| overlap(a, b))).collect()
            }
            (left, right) => left.or(right)?,
        },
        Expr::Function(Function::In(list), operand) => list
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| compared(operand, &[Ordering::Equal], item))
            .collect::<Option<_>>()?,
        Expr::Operator(Operator::Comparison(orders), operands) => match &**operands {
            [operand, Expr::Constant(value)] => vec![compared(operand, orders, value)?],
            [Expr::Constant(value), operand] => {
                vec![compared(operand, &orders.iter().map(|it| it.reverse()).collect::<Vec<_>>(), value)?]
            }
            _ => return None,
        },
        _ => return None,
    };
    (found.len() <= MAX_REGIONS).then_some(found)
}

fn compared(operand: &Expr, orders: &[Ordering], value: &Value<'_>) -> Option<Region> {
    let (axis, value) = match (operand, value) {
        (Expr::Metadata(Metadata::Partition), Value::Int(value)) => (0, *value),
        (Expr::Metadata(Metadata::Offset), Value::Int(value)) => (1, *value),
        (Expr::Metadata(Metadata::Timestamp), Value::Timestamptz(value)) => (2, *value),
        _ => return None,
    };
    let is_strict = i64::from(!orders.contains(&Ordering::Equal));
    let start = if orders.contains(&Ordering::Less) { i64::MIN } else { value.saturating_add(is_strict) };
    let end = if orders.contains(&Ordering::Greater) { i64::MAX } else { value.saturating_add(1 - is_strict) };
    let mut region = EVERYWHERE;
    region.0[axis] = start..end;
    Some(region)
}

fn overlap(a: &Region, b: &Region) -> Region {
    Region(std::array::from_fn(|axis| a.0[axis].start.max(b.0[axis].start)..a.0[axis].end.min(b.0[axis].end)))
}
