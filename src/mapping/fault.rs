//! Why compiled code gives no value.

use std::cell::Cell;

use crate::model::{Environment, Type, Value, excerpt};

#[derive(Debug)]
pub(super) enum Fault {
    /// Only the database can tell.
    Unsure,
    /// The database would raise an error.
    Invalid(Box<str>),
}

pub(super) type Outcome<'a> = Result<Value<'a>, Fault>;

impl Fault {
    #[cold]
    pub(super) fn invalid(reason: impl Into<Box<str>>) -> Self {
        Self::Invalid(reason.into())
    }

    #[cold]
    pub(super) fn syntax(text: &str, ty: &Type) -> Self {
        Self::invalid(format!("invalid input syntax for type {ty}: {}", excerpt(text)))
    }

    #[cold]
    pub(super) fn range(value: impl ToString, ty: &Type) -> Self {
        Self::invalid(format!("value {} is out of range for type {ty}", excerpt(&value.to_string())))
    }
}

/// What operators need besides their operands.
pub(super) struct Context<'a> {
    pub environment: &'a Environment,
    pub cut_values: Cell<u32>,
}

impl<'a> Context<'a> {
    pub(super) fn new(environment: &'a Environment) -> Self {
        Self { environment, cut_values: Cell::new(0) }
    }
}
