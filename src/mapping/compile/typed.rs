//! Builds expressions, folding constants as the server's planner does.
//!
//! That decides which errors happen: in `x::integer + NULL` the server never looks at `x`.

use crate::mapping::cast::Cast;
use crate::mapping::expr::{Expr, Path};
use crate::mapping::fault::Context;
use crate::mapping::functions::Function;
use crate::mapping::operators::Operator;
use crate::model::{Metadata, Type, Value};

#[derive(Clone, Debug)]
pub(in crate::mapping) struct Typed {
    pub expr: Expr,
    pub ty: Type,
    /// A quoted literal or NULL, which takes its type from its surroundings, and else is text.
    pub is_untyped: bool,
}

impl Typed {
    pub(in crate::mapping) fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty, is_untyped: false }
    }

    pub(super) fn constant(value: Value<'_>, ty: Type) -> Self {
        Self::new(Expr::Constant(value.into_owned()), ty)
    }

    pub(super) fn untyped(value: Value<'_>) -> Self {
        Self { is_untyped: true, ..Self::constant(value, Type::Text) }
    }

    pub(in crate::mapping) fn cast(self, to: &Type, is_explicit: bool, context: &Context<'_>) -> Option<Self> {
        let cast = Cast::new(&self.ty, to, is_explicit)?;
        let is_unchanged = self.ty == *to
            || self.ty.unbounded() == *to
            || matches!((&self.ty, to), (Type::Varchar(_), Type::Text) | (Type::Int2 | Type::Int4, Type::Int8))
            || self.ty.is_integer() && matches!(to, Type::Wide { scale: 0, .. });
        let expr = match self.expr {
            expr if is_unchanged => expr,
            Expr::Constant(value) => Expr::Constant(cast.apply(value, context).ok()?),
            Expr::Path(path) if path == Path::default() && *to == Type::Jsonb => {
                Expr::Path(Path { is_jsonb: true, ..path })
            }
            Expr::Metadata(Metadata::Key) if *to == Type::Bytea => Expr::Metadata(Metadata::KeyBytes),
            operand => Expr::Cast(Box::new(operand), cast),
        };
        Some(Self::new(expr, to.clone()))
    }

    /// As `ty`, if SQL would take it for that without a cast.
    pub(super) fn implicit(self, ty: &Type, context: &Context<'_>) -> Option<Self> {
        let is_implicit = self.is_untyped
            || self.ty.unbounded() == *ty
            || self.ty.is_text() && *ty == Type::Text
            || wider(&self.ty, ty).as_ref() == Some(ty);
        is_implicit.then(|| self.cast(ty, true, context))?
    }

    pub(super) fn call(self, function: Function, result: Type, context: &Context<'_>) -> Option<Self> {
        Some(match self.expr {
            Expr::Constant(value) => Self::constant(function.apply(value, context).ok()?, result),
            operand => Self::new(Expr::Function(function, Box::new(operand)), result),
        })
    }

    pub(super) fn operate(self, operator: Operator, right: Self, result: Type) -> Option<Self> {
        Some(match (self.expr, right.expr) {
            (Expr::Constant(Value::Null), _) | (_, Expr::Constant(Value::Null)) => Self::constant(Value::Null, result),
            (Expr::Constant(left), Expr::Constant(right)) => Self::constant(operator.apply(left, right).ok()?, result),
            (left, right) => Self::new(Expr::Operator(operator, Box::new([left, right])), result),
        })
    }
}

/// Of two types, the one to which SQL turns the other unasked.
pub(super) fn wider(a: &Type, b: &Type) -> Option<Type> {
    const LADDERS: [&[Type]; 3] = [
        &[Type::Int2, Type::Int4, Type::Int8, Type::Numeric(None), Type::Float4, Type::Float8],
        &[Type::Date, Type::Timestamp(None), Type::Timestamptz(None)],
        &[Type::Varchar(None), Type::Text],
    ];
    let (a, b) = (a.unbounded(), b.unbounded());
    let higher = LADDERS.iter().find_map(|ladder| {
        let rung = |ty: &Type| ladder.iter().position(|other| other == ty);
        Some(ladder[rung(&a)?.max(rung(&b)?)].clone())
    });
    higher.or((a == b).then_some(a))
}

/// The type that CASE, COALESCE and IN give to all of `operands`.
pub(super) fn common_type<'t>(operands: impl IntoIterator<Item = &'t Typed>) -> Option<Type> {
    let mut types = operands.into_iter().filter(|operand| !operand.is_untyped).map(|operand| &operand.ty);
    let first = types.next().map_or(Type::Text, Type::unbounded);
    types.try_fold(first, |common, ty| wider(&common, ty))
}
