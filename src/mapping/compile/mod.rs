//! From a syntax tree to an [`Expr`], typing it as the server does.
//!
//! `None` means "leave it to the server", which also reports what is wrong with it.

mod calls;
mod conditions;
mod names;
mod operators;
mod quantified;
mod secrets;
mod typed;

use sqlparser::ast::{self, BinaryOperator, CastKind, DataType, UnaryOperator};

pub(super) use names::{Name, names};
pub(super) use typed::Typed;

use super::fault::Context;
use super::functions::Function;
use crate::config::MessageFormat;
use crate::format::json::Paths;
use crate::model::{Decimal, Environment, NamedType, Type, Value};

/// Asks the database about a type that is not built in.
pub type TypeLookup<'a> = &'a mut dyn FnMut(&str) -> Option<NamedType>;

/// Keeps compiling and evaluating within the stack.
const MAX_DEPTH: usize = 100;
/// Of SQL text. Where an operand is compiled to several copies, nesting multiplies them.
const MAX_COPIED_BYTES: usize = 1 << 20;

pub(super) struct Compiler<'a> {
    pub context: Context<'a>,
    pub paths: Paths,
    /// The names that expressions can read.
    pub names: Vec<Name>,
    /// Dotted paths, in lower case.
    pub exclude: &'a [String],
    type_lookup: TypeLookup<'a>,
    depth: usize,
    /// How many copies there will be of the operand in hand.
    copies: usize,
    copied_bytes: usize,
    has_detour: bool,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(
        environment: &'a Environment,
        format: Option<&MessageFormat>,
        type_lookup: TypeLookup<'a>,
    ) -> Self {
        Self {
            context: Context::new(environment),
            paths: Paths::default(),
            names: names(format, type_lookup),
            exclude: &[],
            type_lookup,
            depth: 0,
            copies: 1,
            copied_bytes: 0,
            has_detour: false,
        }
    }

    /// `sql` if it is one expression, as a value for a column of the type `type_id`.
    pub(super) fn single(&mut self, sql: &str, type_id: u32) -> Option<Typed> {
        match super::parse::select_list(sql)?.as_slice() {
            [ast::SelectItem::UnnamedExpr(tree) | ast::SelectItem::ExprWithAlias { expr: tree, .. }] => {
                self.column_value(tree, type_id)
            }
            _ => None,
        }
    }

    /// For a column of the type `type_id`, which checks a cast to that same domain by itself.
    fn column_value(&mut self, tree: &ast::Expr, type_id: u32) -> Option<Typed> {
        let typed = match tree {
            ast::Expr::Nested(inner) => self.column_value(inner, type_id),
            ast::Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None } => {
                self.cast(expr, data_type, Some(type_id))
            }
            other => self.expression(other),
        }?;
        // In another encoding, text has other lengths, bytes and hashes.
        (self.context.environment.is_utf8 || typed.expr.is_input()).then_some(typed)
    }

    pub(super) fn expression(&mut self, tree: &ast::Expr) -> Option<Typed> {
        self.depth += 1;
        let typed = (self.depth <= MAX_DEPTH).then(|| self.node(tree)).flatten();
        self.depth -= 1;
        typed
    }

    /// An operand that the caller will use so many `times`.
    fn repeated(&mut self, tree: &ast::Expr, times: usize) -> Option<Typed> {
        let (outer, copies) = (self.copies, self.copies.checked_mul(times.max(1))?);
        let bytes = (copies - outer).checked_mul(tree.to_string().len())?;
        self.copied_bytes = self.copied_bytes.checked_add(bytes).filter(|sum| *sum <= MAX_COPIED_BYTES)?;
        self.copies = copies;
        let typed = self.expression(tree);
        self.copies = outer;
        typed
    }

    fn node(&mut self, tree: &ast::Expr) -> Option<Typed> {
        if let Some(number) = number_literal(tree) {
            return number_constant(&number);
        }
        match tree {
            ast::Expr::Nested(inner) => self.expression(inner),
            ast::Expr::Identifier(identifier) => {
                let name = folded(identifier);
                self.names.iter().find(|known| known.name == name).map(|known| known.value.clone())
            }
            ast::Expr::Value(literal) => constant(&literal.value),
            ast::Expr::TypedString(literal) => {
                let ty = self.named_type(&literal.data_type, None).filter(|ty| !matches!(ty, Type::Char(_)))?;
                constant(&literal.value.value)?.cast(&ty, true, &self.context)
            }
            ast::Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, format: None } => {
                self.cast(expr, data_type, None)
            }
            ast::Expr::UnaryOp { op, expr } => {
                let operand = self.expression(expr)?;
                let ty = operand.ty.unbounded();
                match op {
                    UnaryOperator::Not => self.not(operand),
                    UnaryOperator::Plus if ty.is_number() => Some(operand),
                    UnaryOperator::Minus if ty.is_number() => {
                        operand.call(Function::Negate(ty.clone()), ty, &self.context)
                    }
                    _ => None,
                }
            }
            ast::Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                // The parser nests a list to the left, as deep as it is long.
                let (mut operands, mut rest) = (Vec::new(), tree);
                while let ast::Expr::BinaryOp { left, op: next, right } = rest
                    && next == op
                {
                    operands.push(&**right);
                    rest = left;
                }
                let operands = self.expressions([rest].into_iter().chain(operands.into_iter().rev()))?;
                self.logic_of_all(operands, *op == BinaryOperator::Or)
            }
            ast::Expr::BinaryOp { left, op, right } => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                self.binary(left, op, right)
            }
            ast::Expr::Function(function) => self.call(function),
            ast::Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let letters = match (trim_what, trim_characters.as_deref()) {
                    (what, None) => what.as_deref(),
                    (None, Some([letters])) => Some(letters),
                    _ => return None,
                };
                self.trim(trim_where.unwrap_or(ast::TrimWhereField::Both), expr, letters)
            }
            other => self.condition(other),
        }
    }

    fn named_type(&mut self, data_type: &DataType, checked_by_column: Option<u32>) -> Option<Type> {
        let name = data_type.to_string();
        Type::built_in(&name).or_else(|| {
            let named = (self.type_lookup)(&name)?;
            (!named.is_constrained || Some(named.type_id) == checked_by_column).then_some(named.ty)
        })
    }

    fn cast(&mut self, operand: &ast::Expr, data_type: &DataType, checked_by_column: Option<u32>) -> Option<Typed> {
        let ty = self.named_type(data_type, checked_by_column)?;
        let (operand, name) = (self.expression(operand)?, data_type.to_string());
        // Text reaches the elements of a domain's array through its input function, which never cuts.
        let is_domain_input = operand.ty.is_text() && name.ends_with("[]") && Type::built_in(&name).is_none();
        operand.cast(&ty, !is_domain_input, &self.context)
    }
}

fn folded(identifier: &ast::Ident) -> String {
    match identifier.quote_style {
        Some(_) => identifier.value.clone(),
        None => identifier.value.to_ascii_lowercase(),
    }
}

/// A minus sign is part of the literal, which makes -2147483648 an integer.
fn number_literal(tree: &ast::Expr) -> Option<String> {
    match tree {
        ast::Expr::Nested(inner) => number_literal(inner),
        ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, false), .. }) => Some(digits.clone()),
        ast::Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            let digits = number_literal(expr)?;
            Some(digits.strip_prefix('-').map_or_else(|| format!("-{digits}"), str::to_owned))
        }
        _ => None,
    }
}

fn number_constant(digits: &str) -> Option<Typed> {
    Some(match digits.parse::<i64>() {
        Ok(number) if i32::try_from(number).is_ok() => Typed::constant(Value::Int(number), Type::Int4),
        Ok(number) => Typed::constant(Value::Int(number), Type::Int8),
        Err(_) => Typed::constant(Value::Numeric(Decimal::parse(digits)?), Type::Numeric(None)),
    })
}

fn constant(literal: &ast::Value) -> Option<Typed> {
    match literal {
        ast::Value::Boolean(truth) => Some(Typed::constant(Value::Bool(*truth), Type::Bool)),
        ast::Value::Null => Some(Typed::untyped(Value::Null)),
        ast::Value::SingleQuotedString(text) => Some(Typed::untyped(Value::text(text.clone()))),
        _ => None,
    }
}
