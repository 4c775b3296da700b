//! The functions that the loader runs itself.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments, TrimWhereField};

use super::{Compiler, Typed, folded};
use crate::mapping::expr::Expr;
use crate::mapping::functions::Function;
use crate::mapping::operators::Operator;
use crate::model::{Type, Value};

impl Compiler<'_> {
    pub(super) fn call(&mut self, call: &ast::Function) -> Option<Typed> {
        let [name] = call.name.0.as_slice() else { return None };
        let name = folded(name.as_ident()?);
        let arguments = plain_arguments(call)?;
        let (function, takes, gives) = match (name.as_str(), arguments.as_slice()) {
            ("now" | "current_timestamp", []) => return Some(Typed::new(Expr::Now, Type::Timestamptz(None))),
            ("gen_random_uuid", []) => return Some(Typed::new(Expr::RandomUuid, Type::Uuid)),
            ("coalesce", _) => return self.expressions(arguments).and_then(|operands| self.coalesce(operands)),
            ("nullif", [value, other]) => {
                let (value, other) = (self.expression(value)?, self.expression(other)?);
                return self.null_if(value, other);
            }
            ("btrim", [text, letters @ ..]) => return self.trim(TrimWhereField::Both, text, letters.first().copied()),
            ("ltrim", [text, letters @ ..]) => {
                return self.trim(TrimWhereField::Leading, text, letters.first().copied());
            }
            ("rtrim", [text, letters @ ..]) => {
                return self.trim(TrimWhereField::Trailing, text, letters.first().copied());
            }
            ("lower", [_]) => (Function::Lower, Type::Text, Type::Text),
            ("upper", [_]) => (Function::Upper, Type::Text, Type::Text),
            ("md5", [_]) => (Function::Md5, Type::Text, Type::Text),
            ("sha256", [_]) => (Function::Sha256, Type::Bytea, Type::Bytea),
            ("to_timestamp", [_]) => (Function::ToTimestamp, Type::Float8, Type::Timestamptz(None)),
            ("convert_to", [_, encoding]) if is_word(encoding, &["utf8", "utf-8"]) => {
                (Function::Utf8Bytes, Type::Text, Type::Bytea)
            }
            ("encode", [_, format]) if is_word(format, &["hex"]) => (Function::Hex, Type::Bytea, Type::Text),
            _ => return None,
        };
        let operand = self.expression(arguments.first()?)?;
        let takes = if function == Function::Md5 && operand.ty == Type::Bytea { Type::Bytea } else { takes };
        operand.implicit(&takes, &self.context)?.call(function, gives, &self.context)
    }

    pub(super) fn trim(
        &mut self,
        side: TrimWhereField,
        text: &ast::Expr,
        letters: Option<&ast::Expr>,
    ) -> Option<Typed> {
        let text = self.expression(text)?.implicit(&Type::Text, &self.context)?;
        let letters = letters.map_or(Some(Typed::untyped(Value::text(" "))), |tree| self.expression(tree))?;
        let operator = Operator::Trim { start: side != TrimWhereField::Trailing, end: side != TrimWhereField::Leading };
        text.operate(operator, letters.implicit(&Type::Text, &self.context)?, Type::Text)
    }
}

/// The arguments of a call that has no names, clauses or window.
fn plain_arguments(call: &ast::Function) -> Option<Vec<&ast::Expr>> {
    (call.filter.is_none() && call.over.is_none() && call.within_group.is_empty()).then_some(())?;
    match &call.args {
        FunctionArguments::None => Some(Vec::new()),
        FunctionArguments::List(list) if list.clauses.is_empty() && list.duplicate_treatment.is_none() => list
            .args
            .iter()
            .map(|argument| match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) => Some(tree),
                _ => None,
            })
            .collect(),
        _ => None,
    }
}

fn is_word(tree: &ast::Expr, any_of: &[&str]) -> bool {
    any_of.iter().any(|word| tree.to_string().eq_ignore_ascii_case(&format!("'{word}'")))
}
