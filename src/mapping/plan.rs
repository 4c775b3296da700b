//! A job's compiled mappings, and the making of one row by them.

use std::cell::OnceCell;

use serde::Serialize;

use super::evaluate::Scope;
use super::expr::{Expr, Path};
use super::fault::{Context, Fault};
use super::shortcut::Shortcut;
use crate::config::MessageFormat;
use crate::format::Decoder;
use crate::format::json::Paths;
use crate::model::{Encoder, Environment, Layout, Message, Question, Value};

pub struct Plan {
    pub layout: Layout,
    /// For each column of the table, what fills it.
    pub fillings: Vec<Filling>,
    pub format: MessageFormat,
    pub(super) fields: Vec<FieldPlan>,
    pub(super) paths: Paths,
    /// A message must have one of these, if there are any.
    pub(super) wanted: Vec<Path>,
    pub(super) environment: Environment,
}

#[derive(Clone, Debug, Serialize)]
pub struct Filling {
    pub column: String,
    /// The mapping's text, if it has one.
    pub mapping: Option<String>,
    /// `None` if it is left to its default.
    pub runs_in: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Loader,
    Database,
}

pub(super) struct FieldPlan {
    /// How a reject's reason starts.
    pub label: String,
    pub expr: Expr,
    pub fallback_inputs: Vec<Expr>,
    pub refuses_null: bool,
    pub by_name: Option<ByName>,
    pub shortcut: Option<Shortcut>,
}

pub(super) struct ByName {
    pub key: String,
    pub path: Path,
    /// `None` leaves it to the database.
    pub when_missing: Option<Expr>,
}

/// Encoded rows, with holes where the database has yet to answer.
#[derive(Default)]
pub struct RowOutput {
    pub bytes: Vec<u8>,
    pub questions: Vec<Question>,
}

pub struct RowBuilder<'p> {
    plan: &'p Plan,
    encoder: &'p dyn Encoder,
    decoder: Decoder<'p>,
    now: i64,
}

impl Plan {
    /// `now` is what `now()` gives, in microseconds since 1970.
    pub fn row_builder<'p>(&'p self, encoder: &'p dyn Encoder, now: i64) -> RowBuilder<'p> {
        RowBuilder { plan: self, encoder, decoder: Decoder::new(&self.format, &self.paths), now }
    }

    /// The reason for a reject that the database gave when it was asked about `field`.
    pub fn reason(&self, field: usize, problem: &str) -> String {
        self.fields[field].reason(problem)
    }
}

impl RowBuilder<'_> {
    /// Appends the row of one document and gives the count of values cut, or appends nothing and
    /// gives the reason.
    pub fn build(&mut self, document: &[u8], message: Message<'_>, out: &mut RowOutput) -> Result<u32, String> {
        let (plan, encoder) = (self.plan, self.encoder);
        let scope = Scope {
            context: Context::new(&plan.environment),
            content: self.decoder.decode(document)?,
            message,
            now: self.now,
            fits_jsonb: OnceCell::new(),
        };
        if !plan.wanted.is_empty() && plan.wanted.iter().all(|path| scope.locate(path).is_none()) {
            let is_array = document.trim_ascii_start().starts_with(b"[");
            let hint = if is_array { "; for one row per element of an array, set split = true" } else { "" };
            return Err(format!("the message has none of the keys that the job reads{hint}"));
        }
        let before = (out.bytes.len(), out.questions.len());
        encoder.start_row(&mut out.bytes);
        for (index, field) in plan.fields.iter().enumerate() {
            let shortcut = field.shortcut.as_ref();
            if shortcut.is_some_and(|it| it.write(index, &scope.content, encoder, &mut out.bytes).is_some()) {
                continue;
            }
            if let Err(problem) = field.write(index, &scope, encoder, out) {
                out.bytes.truncate(before.0);
                out.questions.truncate(before.1);
                return Err(field.reason(&problem));
            }
        }
        Ok(scope.context.cut_values.get())
    }
}

impl FieldPlan {
    #[inline(never)]
    fn write<'a>(
        &'a self,
        index: usize,
        scope: &Scope<'a>,
        encoder: &dyn Encoder,
        out: &mut RowOutput,
    ) -> Result<(), Box<str>> {
        let expr = match &self.by_name {
            Some(by_name) if scope.locate(&by_name.path).is_none() => by_name.when_missing.as_ref(),
            _ => Some(&self.expr),
        };
        match expr.map(|expr| scope.evaluate(expr)) {
            None => encoder.write_absent(&mut out.bytes),
            Some(Ok(Value::Null)) if self.refuses_null => {
                return Err("the value is null or missing, but the column is NOT NULL".into());
            }
            Some(Ok(value)) => encoder.write_value(index, &value, &mut out.bytes),
            Some(Err(Fault::Invalid(problem))) => return Err(problem),
            Some(Err(Fault::Unsure)) => {
                let inputs = self.fallback_inputs.iter().map(|input| match scope.evaluate(input) {
                    Ok(value) => Ok(value.into_owned()),
                    Err(Fault::Invalid(problem)) => Err(problem),
                    Err(Fault::Unsure) => Err("the value is out of range".into()),
                });
                let inputs = inputs.collect::<Result<_, _>>()?;
                out.questions.push(Question { field: index, inputs, at: out.bytes.len() });
            }
        }
        Ok(())
    }

    fn reason(&self, problem: &str) -> String {
        let reason = format!("{}: {problem}", self.label);
        match &self.by_name {
            Some(by_name) => {
                reason.replace("(jdata->>'KEY')", &format!("(jdata->>'{}')", by_name.key.replace('\'', "''")))
            }
            None => reason,
        }
    }
}
