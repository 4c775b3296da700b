//! A job's compiled mappings and rules.

use serde::Serialize;

use super::evaluate::Scope;
use super::expr::{Expr, Path};
use super::fault::Fault;
use super::new_columns::Room;
use super::shortcut::Shortcut;
use crate::config::{Action, MessageFormat, Rule, Shaping};
use crate::format::json::Paths;
use crate::model::{Encoder, Environment, Layout, Origin, Question, Type, Value};

const UNSURE: &str = "the value is out of range, or has a spelling that the loader does not read; it takes plain decimal numbers, and times as in 2024-05-06T07:08:09Z";

pub struct Plan {
    pub layout: Layout,
    /// For each column of the table, what fills it.
    pub fillings: Vec<Filling>,
    pub format: MessageFormat,
    pub shaping: Shaping,
    /// One for each of the layout's fields, then one for each of its asides.
    pub(super) fields: Vec<FieldPlan>,
    /// For each rule, its action and the aside that is its condition.
    pub(super) rules: Vec<(Action, usize)>,
    /// For each match column, its name and the aside that reads it from a message's key.
    pub(super) key_columns: Vec<(String, usize)>,
    pub(super) room: Option<Room>,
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
    /// `None` if they include an excluded field, so that the database must not be asked.
    pub fallback_inputs: Option<Vec<Expr>>,
    /// Its column's own.
    pub environment: Option<Environment>,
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
    /// Room in which to unescape one string.
    pub scratch: String,
    pub questions: Vec<Question>,
    /// Conditions that only the database can judge. Until it has, the rows are of no use.
    pub rule_questions: Vec<Question>,
    /// Keys that need a column. Until they have one, the rows are of no use.
    pub new_columns: Vec<(String, Type)>,
}

impl Plan {
    /// The expectations whose bits are set.
    pub fn violated(&self, bits: u32) -> impl Iterator<Item = &Rule> {
        self.shaping.rules.iter().enumerate().filter(move |(index, _)| bits >> index & 1 == 1).map(|(_, rule)| rule)
    }

    /// Whether the field's value goes into its column with no conversion by the database.
    pub fn is_stored_as_is(&self, field: usize) -> bool {
        let output =
            self.layout.outputs.iter().find(|output| matches!(output.origin, Origin::Field(it) if it == field));
        output.is_some_and(|output| self.fillings[output.columns[0]].runs_in == Some(Place::Loader))
    }

    /// The reason for a reject that `field` is the cause of.
    pub fn reason(&self, field: usize, problem: &str) -> String {
        let FieldPlan { label, by_name, .. } = &self.fields[field];
        match by_name {
            _ if self.layout.hides_values => {
                // Every message quotes the value, or starts with its digits.
                let general = problem
                    .split(['"', ':', '('])
                    .next()
                    .filter(|start| !start.contains(|it: char| it.is_ascii_digit()));
                format!(
                    "{label}: {}",
                    general.map(str::trim).filter(|it| it.len() > 10).unwrap_or("the value is not valid")
                )
            }
            Some(ByName { key, .. }) => {
                format!(
                    "{label}: {}",
                    problem.replace("(jdata->>'KEY')", &format!("(jdata->>'{}')", key.replace('\'', "''")))
                )
            }
            None => format!("{label}: {problem}"),
        }
    }
}

impl FieldPlan {
    #[inline(never)]
    pub(super) fn write<'a>(
        &'a self,
        index: usize,
        scope: &Scope<'a>,
        encoder: &dyn Encoder,
        out: &mut RowOutput,
    ) -> Result<(), Box<str>> {
        let Some(environment) = &self.environment else { return self.write_in(index, scope, encoder, out) };
        let own =
            Scope { original: scope.original, ..Scope::new(environment, scope.content, scope.message, scope.now) };
        self.write_in(index, &own, encoder, out)?;
        scope.context.cut_values.update(|count| count + own.context.cut_values.get());
        Ok(())
    }

    #[inline]
    fn write_in<'a>(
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
            None => encoder.write_absent(index, &mut out.bytes),
            Some(Ok(Value::Null)) if self.refuses_null => {
                return Err("the value is null or missing, but the column is NOT NULL or a match column".into());
            }
            Some(Ok(value)) => encoder.write_value(index, &value, &mut out.bytes)?,
            Some(Err(Fault::Invalid(problem))) => return Err(problem),
            Some(Err(Fault::Unsure)) => out.questions.push(self.question(index, scope, out.bytes.len())?),
        }
        Ok(())
    }

    pub(super) fn question<'a>(&'a self, field: usize, scope: &Scope<'a>, at: usize) -> Result<Question, Box<str>> {
        if !scope.context.environment.runs_sql {
            return Err(UNSURE.into());
        }
        let inputs = self
            .fallback_inputs
            .as_ref()
            .ok_or("only the database could work this out, and an excluded field is never sent to it")?;
        let inputs = inputs.iter().map(|input| match scope.evaluate(input) {
            Ok(value) => Ok(value.into_owned()),
            Err(Fault::Invalid(problem)) => Err(problem),
            Err(Fault::Unsure) => Err("the value is out of range".into()),
        });
        Ok(Question { field, inputs: inputs.collect::<Result<_, _>>()?, at })
    }
}
