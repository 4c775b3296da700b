//! Judges one document by the rules, and makes its row.

use std::borrow::Cow;
use std::collections::HashMap;

use super::evaluate::Scope;
use super::fault::Fault;
use super::plan::{Plan, RowOutput};
use crate::config::Action;
use crate::format::json::{self, Scanner};
use crate::format::{Content, Decoder};
use crate::model::{Encoder, Message, Value};

/// What the database made of conditions, by each question's `at` and field.
pub type Verdicts = HashMap<(usize, usize), Result<bool, String>>;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Row,
    /// These two have a row too, in which only the match columns count.
    Deletion,
    DeletingTombstone,
    Tombstone,
    Filtered,
    Dropped,
    Rejected(Box<str>),
    /// Stands for a run that only moves its partition's position.
    NoMessage,
}

pub struct Built {
    pub outcome: Outcome,
    pub cut_values: u32,
    /// A bit for each rule that is an expectation and was not met.
    pub violations: u32,
}

impl From<Outcome> for Built {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, cut_values: 0, violations: 0 }
    }
}

pub struct RowBuilder<'p> {
    decoder: Decoder<'p>,
    /// Scans documents as they came, before their excluded fields are taken out.
    unscrubbed: Scanner<'p>,
    exclude: Vec<&'p str>,
    judge: Judge<'p>,
}

struct Judge<'p> {
    plan: &'p Plan,
    encoder: &'p dyn Encoder,
    verdicts: &'p Verdicts,
    now: i64,
    /// Counts the documents, which is how a verdict finds its own.
    document: usize,
}

impl Plan {
    /// `now` is what `now()` gives, in microseconds since 1970.
    pub fn row_builder<'p>(&'p self, encoder: &'p dyn Encoder, verdicts: &'p Verdicts, now: i64) -> RowBuilder<'p> {
        RowBuilder {
            decoder: Decoder::new(&self.format, &self.paths),
            unscrubbed: Scanner::new(&self.paths),
            exclude: self.shaping.exclude.iter().map(String::as_str).collect(),
            judge: Judge { plan: self, encoder, verdicts, now, document: 0 },
        }
    }
}

impl RowBuilder<'_> {
    /// Appends the document's row, if it has one.
    #[inline]
    pub fn build(&mut self, document: &[u8], message: Message<'_>, out: &mut RowOutput) -> Built {
        self.judge.document += 1;
        let mut violations = 0;
        match self.try_build(document, message, &mut violations, out) {
            Ok((outcome, cut_values)) => Built { outcome, cut_values, violations },
            Err(reason) => Built { outcome: Outcome::Rejected(reason.into()), cut_values: 0, violations },
        }
    }

    #[inline]
    fn try_build(
        &mut self,
        document: &[u8],
        message: Message<'_>,
        violations: &mut u32,
        out: &mut RowOutput,
    ) -> Result<(Outcome, u32), String> {
        let (judge, plan) = (&self.judge, self.judge.plan);
        let original = if self.exclude.is_empty() { None } else { Some(self.unscrubbed.scan(document)?) };
        let scrubbed = original
            .map(|original| {
                json::without(original.text, &self.exclude).ok_or("the excluded fields cannot be taken out")
            })
            .transpose()?;
        let content = self.decoder.decode(scrubbed.as_deref().map_or(document, str::as_bytes))?;
        let scope = Scope {
            original: original.unwrap_or_default(),
            ..Scope::new(&plan.environment, content, message, judge.now)
        };
        let room = plan.room.as_ref().filter(|_| content.json.has_new_keys);
        let has_new_values = room.is_some_and(|room| room.new_keys(content.json.text).next().is_some());
        let reads_paths = !plan.wanted.is_empty() || plan.room.is_some();
        if reads_paths && !has_new_values && plan.wanted.iter().all(|path| scope.locate(path).is_none()) {
            let is_array = document.trim_ascii_start().starts_with(b"[");
            let hint = if is_array { "; for one row per element of an array, set split = true" } else { "" };
            return Err(format!("the message has none of the keys that the job reads{hint}"));
        }
        let outcome = if plan.rules.is_empty() { Outcome::Row } else { judge.apply_rules(&scope, violations, out)? };
        match outcome {
            Outcome::Row => {
                let new_columns = room.map(|room| room.columns_for(content.json.text)).transpose()?;
                judge.write_row(&scope, out)?;
                out.new_columns.extend(new_columns.into_iter().flatten());
            }
            Outcome::Deletion => judge.write_key(&scope, |place| plan.layout.match_fields[place], out)?,
            _ => {}
        }
        Ok((outcome, scope.context.cut_values.get()))
    }

    /// In a job that upserts, a message with a key and no value deletes that key's row.
    pub fn build_tombstone(&mut self, message: Message<'_>, out: &mut RowOutput) -> Built {
        let (judge, plan) = (&self.judge, self.judge.plan);
        let Some(key) = message.key().filter(|key| !key.is_empty() && !plan.key_columns.is_empty()) else {
            return Outcome::Tombstone.into();
        };
        if plan.layout.match_fields.iter().any(|field| plan.fields[*field].fallback_inputs.is_none()) {
            let reason = "a tombstone's key is not used for a match column that comes from an excluded field, \
                since it may be that field in clear; delete with delete_when";
            return Outcome::Rejected(reason.into()).into();
        }
        let written = key_object(key, &plan.key_columns).and_then(|object| {
            let content = Content { json: self.unscrubbed.scan(object.as_bytes())?, ..Content::default() };
            judge.write_key(
                &Scope::new(&plan.environment, content, message, judge.now),
                |place| plan.key_columns[place].1,
                out,
            )
        });
        written
            .map_or_else(
                |why| Outcome::Rejected(format!("the tombstone's key: {why}").into()),
                |()| Outcome::DeletingTombstone,
            )
            .into()
    }
}

/// A message's key as a JSON object of the match columns.
fn key_object<'a>(key: &'a [u8], columns: &[(String, usize)]) -> Result<Cow<'a, str>, String> {
    let text = str::from_utf8(&key[json::without_registry_prefix(key)]).map_err(|_| "it is not text")?;
    let is_json = json::validate(text).is_ok();
    match (text.trim_ascii_start().as_bytes().first(), columns) {
        (Some(b'{'), _) if is_json => Ok(text.into()),
        (Some(b'"'), [(name, _)]) if is_json => {
            Ok(format!("{{{}:{text}}}", serde_json::Value::from(name.as_str())).into())
        }
        (_, [(name, _)]) => Ok(serde_json::json!({name: text}).to_string().into()),
        _ => Err("with several match columns, it must be a JSON object that names them".into()),
    }
}

impl<'p> Judge<'p> {
    fn apply_rules<'a>(
        &'a self,
        scope: &Scope<'a>,
        violations: &mut u32,
        out: &mut RowOutput,
    ) -> Result<Outcome, String> {
        let (plan, asked) = (self.plan, out.rule_questions.len());
        let mut outcome = Outcome::Row;
        for (index, &(action, field)) in plan.rules.iter().enumerate() {
            let truth = match scope.evaluate(&plan.fields[field].expr) {
                Ok(value) => Ok(matches!(value, Value::Bool(true))),
                Err(Fault::Invalid(problem)) => Err(problem.into()),
                Err(Fault::Unsure) => match (
                    self.verdicts.get(&(self.document, field)),
                    plan.fields[field].question(field, scope, self.document),
                ) {
                    (Some(verdict), _) => verdict.clone(),
                    (None, Err(problem)) => Err(problem.into()),
                    (None, Ok(question)) => {
                        out.rule_questions.push(question);
                        continue;
                    }
                },
            };
            match (action, truth.map_err(|problem: String| plan.reason(field, &problem))?) {
                (Action::Filter, false) => return Ok(Outcome::Filtered),
                (Action::Delete, true) if outcome == Outcome::Row => outcome = Outcome::Deletion,
                (Action::Warn | Action::Drop | Action::Reject, false) => {
                    *violations |= 1 << index;
                    // A reject keeps the message, so it outweighs a drop.
                    match (action, &outcome) {
                        (Action::Reject, Outcome::Row | Outcome::Dropped) => {
                            outcome = Outcome::Rejected(plan.reason(field, "the condition is not true").into())
                        }
                        (Action::Drop, Outcome::Row) => outcome = Outcome::Dropped,
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        Ok(if out.rule_questions.len() > asked {
            Outcome::Rejected("a condition awaits the database".into())
        } else {
            outcome
        })
    }

    #[inline]
    fn write_row<'a>(&'a self, scope: &Scope<'a>, out: &mut RowOutput) -> Result<(), String> {
        self.write_fields(out, |index, out| {
            let field = &self.plan.fields[index];
            match field.shortcut.as_ref().and_then(|it| it.write(index, &scope.content, self.encoder, out)) {
                Some(()) => Ok(()),
                None => {
                    field.write(index, scope, self.encoder, out).map_err(|problem| self.plan.reason(index, &problem))
                }
            }
        })
    }

    /// A row of NULLs but for the match columns, the `n`th of which is computed by the field `source(n)`.
    fn write_key<'a>(
        &'a self,
        scope: &Scope<'a>,
        source: impl Fn(usize) -> usize,
        out: &mut RowOutput,
    ) -> Result<(), String> {
        self.write_fields(out, |index, out| {
            let Some(field) = self.plan.layout.match_fields.iter().position(|field| *field == index).map(&source)
            else {
                return Ok(self.encoder.write_value(index, &Value::Null, &mut out.bytes)?);
            };
            self.plan.fields[field]
                .write(field, scope, self.encoder, out)
                .map_err(|problem| self.plan.reason(field, &problem))
        })
    }

    /// Appends a whole row or nothing.
    #[inline]
    fn write_fields(
        &self,
        out: &mut RowOutput,
        mut write: impl FnMut(usize, &mut RowOutput) -> Result<(), String>,
    ) -> Result<(), String> {
        let before = (out.bytes.len(), out.questions.len());
        self.encoder.start_row(&mut out.bytes);
        (0..self.plan.layout.fields.len()).try_for_each(|index| write(index, out)).inspect_err(|_| {
            out.bytes.truncate(before.0);
            out.questions.truncate(before.1);
        })
    }
}
