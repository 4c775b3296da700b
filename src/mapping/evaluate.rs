//! Runs compiled expressions over one document.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::cast::from_json;
use super::expr::{Expr, Path};
use super::fault::{Context, Fault, Outcome};
use super::operators::{compare, json_result};
use crate::format::{Content, json};
use crate::model::{Environment, Message, Value};

pub(super) struct Scope<'a> {
    pub context: Context<'a>,
    pub content: Content<'a>,
    /// The document before its excluded fields were taken out.
    pub original: json::Document<'a>,
    pub message: Message<'a>,
    pub now: i64,
    /// Whether the document's numbers would survive a cast to jsonb.
    pub fits_jsonb: OnceCell<Result<(), &'static str>>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub(super) fn new(environment: &'a Environment, content: Content<'a>, message: Message<'a>, now: i64) -> Self {
        Self {
            context: Context::new(environment),
            content,
            original: json::Document::default(),
            message,
            now,
            fits_jsonb: OnceCell::new(),
        }
    }

    fn document_of(&self, path: &Path) -> &json::Document<'a> {
        if path.is_secret { &self.original } else { &self.content.json }
    }

    /// The JSON text at `path`.
    #[inline]
    pub(super) fn locate(&self, path: &Path) -> Option<&'a str> {
        let noted =
            self.document_of(path).get(&path.slots).or_else(|| self.document_of(path).get(&[path.other_case?]))?;
        path.rest.iter().try_fold(noted, |json, step| step.apply(json, path.is_jsonb))
    }

    /// Only a whole message can have white space around it.
    #[inline]
    fn value_at(&self, path: &Path) -> &'a str {
        self.locate(path).map_or("null", str::trim_ascii)
    }

    #[inline]
    fn read(&self, path: &Path) -> Outcome<'a> {
        if path.is_jsonb {
            let fits = self.fits_jsonb.get_or_init(|| json::check_numbers(self.content.json.text));
            fits.map_err(Fault::invalid)?;
        }
        let Some(json) = self.locate(path) else {
            return Ok(Value::Null);
        };
        let is_whole_json = path.slots.is_empty() && path.rest.is_empty() && !path.is_jsonb;
        let has_escapes = self.document_of(path).has_escapes && !is_whole_json;
        match path.as_text && json.starts_with('"') {
            true if !has_escapes => return Ok(Value::Text(Cow::Borrowed(&json[1..json.len() - 1]))),
            false if has_escapes => json::check_strings(json).map_err(Fault::invalid)?,
            _ => {}
        }
        json_result(json, path.is_jsonb, path.as_text)
    }

    /// Nearly every mapping is a cast of a path, so that much is done without a call.
    #[inline]
    pub(super) fn evaluate(&self, expr: &'a Expr) -> Outcome<'a> {
        match expr {
            Expr::Path(path) => self.read(path),
            Expr::Cast(operand, cast) => match &**operand {
                Expr::Path(path) => cast.apply(self.read(path)?, &self.context),
                operand => cast.apply(self.compute(operand)?, &self.context),
            },
            Expr::FromJson(path, ty) => from_json::convert(self.value_at(path), ty, &self.context),
            other => self.compute(other),
        }
    }

    fn compute(&self, expr: &'a Expr) -> Outcome<'a> {
        match expr {
            Expr::Path(_) | Expr::Cast(..) | Expr::FromJson(..) => self.evaluate(expr),
            Expr::Constant(value) => Ok(value.borrowed()),
            Expr::SpelledJson(path, ty) => from_json::spell(self.value_at(path), ty),
            Expr::Cell(index) => Ok(self.content.cells.get(*index).map_or(Value::Null, Value::text)),
            Expr::Payload => Ok(Value::Bytes(self.content.bytes.into())),
            Expr::Metadata(metadata) => metadata.of(self.message),
            Expr::Unsure => Err(Fault::Unsure),
            Expr::Now => Ok(Value::Timestamptz(self.now)),
            Expr::RandomUuid => Ok(Value::Uuid(uuid::Uuid::new_v4().into_bytes())),
            Expr::Function(function, operand) => function.apply(self.compute(operand)?, &self.context),
            Expr::Operator(operator, operands) => {
                operator.apply(self.compute(&operands[0])?, self.compute(&operands[1])?)
            }
            Expr::IsNull(operand) => Ok(Value::Bool(self.compute(operand)?.is_null())),
            Expr::Logic { decisive, operands } => {
                let mut result = Value::Bool(!decisive);
                for operand in operands.iter() {
                    match self.compute(operand)? {
                        Value::Null => result = Value::Null,
                        value if value == Value::Bool(*decisive) => return Ok(value),
                        _ => {}
                    }
                }
                Ok(result)
            }
            Expr::Case { branches, otherwise } => {
                for (condition, result) in branches {
                    if self.compute(condition)? == Value::Bool(true) {
                        return self.compute(result);
                    }
                }
                self.compute(otherwise)
            }
            Expr::Coalesce(operands) => {
                let mut outcomes = operands.iter().map(|operand| self.compute(operand));
                outcomes.find(|outcome| !matches!(outcome, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
            }
            Expr::NullIf(operands) => {
                let (value, other) = (self.compute(&operands[0])?, self.compute(&operands[1])?);
                let is_equal = !value.is_null() && !other.is_null() && compare(&value, &other)?.is_eq();
                Ok(if is_equal { Value::Null } else { value })
            }
        }
    }
}
