//! Tells whether text is a valid value of a type, under any settings of the database.

use super::cast::Cast;
use super::fault::{Context, Fault};
use crate::model::{Environment, Type, Value};

pub struct TextCheck {
    cast: Option<Cast>,
    environment: Environment,
}

impl TextCheck {
    pub fn new(ty: &Type) -> Self {
        Self { cast: Cast::new(&Type::Text, ty, false), environment: Environment::neutral() }
    }

    /// `Ok(false)` if only the database can tell.
    pub fn is_surely_valid(&self, text: &str) -> Result<bool, String> {
        match self.cast.as_ref().map(|cast| cast.apply(Value::text(text), &Context::new(&self.environment))) {
            Some(Ok(_)) => Ok(true),
            Some(Err(Fault::Invalid(problem))) => Err(problem.into()),
            _ => Ok(false),
        }
    }
}
