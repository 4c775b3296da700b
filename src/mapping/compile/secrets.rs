//! Tells which ways into a message lead to an excluded field.

use super::Compiler;
use crate::format::json::Step;
use crate::mapping::expr::Expr;
use crate::mapping::operators::{Operator, step_of};

/// Stands for any index among a path's keys.
const INDEX: &str = "\0";

pub(super) fn is_index(key: &str) -> bool {
    key.trim_ascii().parse::<i64>().is_ok()
}

/// What `step` adds to a path's keys.
pub(super) fn keys_of(step: &Step) -> String {
    let key = |key: &String| format!("{}.", key.to_lowercase());
    match step {
        Step::Key(name) => key(name),
        Step::Index(_) => format!("{INDEX}."),
        Step::Path(names) => names.iter().map(|it| if is_index(it) { format!("{INDEX}.") } else { key(it) }).collect(),
    }
}

/// The keys of the part of the scrubbed message that `expr` gives, if it only casts and steps.
fn keys_within(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Path(path) => (!path.is_secret).then(|| path.keys.clone()),
        Expr::Cast(operand, _) => keys_within(operand),
        Expr::Operator(Operator::Json { .. }, operands) => {
            Some(keys_within(&operands[0])? + &keys_of(&step_of(operands[1].constant()?)?))
        }
        _ => None,
    }
}

impl Compiler<'_> {
    /// An excluded path passes through arrays, whether or not it names an index.
    pub(super) fn is_excluded(&self, keys: &str) -> bool {
        self.exclude.iter().any(|excluded| {
            let mut wanted = excluded.split('.').peekable();
            let is_on_the_way = keys.split_terminator('.').all(|key| match key {
                INDEX => {
                    wanted.next_if(|it| is_index(it));
                    true
                }
                _ => wanted.next().is_none_or(|it| it == key),
            });
            is_on_the_way && wanted.next().is_none()
        })
    }

    /// For a step into JSON that is no plain path.
    pub(super) fn note_detour(&mut self, access: &Expr) {
        self.has_detour |= keys_within(access).is_some_and(|keys| self.is_excluded(&keys));
    }

    /// Fails if what was compiled since the last call looks for an excluded field where it is taken out.
    pub(in crate::mapping) fn check_detours(&mut self) -> Result<(), &'static str> {
        match std::mem::take(&mut self.has_detour) {
            true => Err("it would find no value, since it reaches an excluded field through a cast; \
                write the path with no cast on the way, as in jdata->'user'->>'email'"),
            false => Ok(()),
        }
    }
}
