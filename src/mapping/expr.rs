//! A compiled expression. Types are settled, so every operator knows what it gets.

use super::cast::Cast;
use super::functions::Function;
use super::operators::Operator;
use crate::format::json::{Slot, Step};
use crate::model::{Metadata, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expr {
    Constant(Value<'static>),
    Path(Path),
    /// The JSON at a path as a value of a column's type, by the rules of matching by name.
    FromJson(Path, Type),
    /// The same as text, for the database to read.
    SpelledJson(Path, Type),
    /// A field of CSV, as text.
    Cell(usize),
    /// The bytes of a binary message.
    Payload,
    Metadata(Metadata),
    /// Leaves every value to the database.
    Unsure,
    Now,
    RandomUuid,
    Cast(Box<Expr>, Cast),
    /// These two give NULL for a NULL operand.
    Function(Function, Box<Expr>),
    Operator(Operator, Box<[Expr; 2]>),
    IsNull(Box<Expr>),
    /// OR if `decisive` is true, AND if it is false.
    Logic {
        decisive: bool,
        operands: Box<[Expr; 2]>,
    },
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Coalesce(Vec<Expr>),
    NullIf(Box<[Expr; 2]>),
}

/// A fixed place in the message.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Path {
    /// As far as the scan notes it.
    pub slots: Vec<Slot>,
    /// Where to look if nothing is at `slots`.
    pub other_case: Option<Slot>,
    /// The steps from there on.
    pub rest: Vec<Step>,
    /// The keys and indexes on the way, in lower case, each with a dot after it.
    pub keys: String,
    /// It is excluded, and so is found only in the message as it came.
    pub is_secret: bool,
    pub is_jsonb: bool,
    pub as_text: bool,
}

impl Path {
    pub(super) fn is_whole_message(&self) -> bool {
        self.slots.is_empty() && self.rest.iter().all(|step| *step == Step::Path(Vec::new()))
    }
}

impl Expr {
    /// Whether the loader alone knows its value, and is never unsure of it.
    pub(super) fn is_input(&self) -> bool {
        matches!(self, Self::Path(_) | Self::Cell(_) | Self::Payload | Self::Metadata(_) | Self::Now | Self::RandomUuid)
    }

    /// Whether its value could tell more of an excluded field than a hash does.
    pub(super) fn reveals_secret(&self) -> bool {
        match self {
            Self::Path(path) | Self::FromJson(path, _) | Self::SpelledJson(path, _) => path.is_secret,
            Self::Function(Function::Md5 | Function::Sha256, _) | Self::IsNull(_) => false,
            Self::Cast(operand, _) | Self::Function(_, operand) => operand.reveals_secret(),
            Self::Operator(_, operands) | Self::Logic { operands, .. } | Self::NullIf(operands) => {
                operands.iter().any(Self::reveals_secret)
            }
            Self::Case { branches, otherwise } => {
                otherwise.reveals_secret() || branches.iter().any(|(_, result)| result.reveals_secret())
            }
            Self::Coalesce(operands) => operands.iter().any(Self::reveals_secret),
            Self::Constant(_)
            | Self::Cell(_)
            | Self::Payload
            | Self::Metadata(_)
            | Self::Unsure
            | Self::Now
            | Self::RandomUuid => false,
        }
    }

    pub(super) fn constant(&self) -> Option<&Value<'static>> {
        match self {
            Self::Constant(value) => Some(value),
            _ => None,
        }
    }
}
