//! A mapping as the database runs it: SQL over named values that the loader extracts.

use std::ops::ControlFlow;

use sqlparser::ast::{self, Ident, Query, VisitMut, VisitorMut};

use super::compile::{Compiler, Typed};
use super::expr::{Expr, Path};
use super::parse;

/// The values that the job's SQL reads, each once.
#[derive(Default)]
pub(super) struct Inputs {
    named: Vec<(String, Typed)>,
    /// Every place in the message that a mapping looks at.
    pub paths: Vec<Path>,
}

pub(super) struct Remainder {
    pub sql: String,
    pub inputs: Vec<(String, Typed)>,
    /// It names an excluded field.
    pub reads_secret: bool,
}

impl Inputs {
    pub(super) fn name_of(&mut self, value: Typed) -> String {
        // Two calls of gen_random_uuid are two values.
        let known = self
            .named
            .iter()
            .find(|(_, other)| other.expr == value.expr && other.ty == value.ty && value.expr != Expr::RandomUuid);
        known.map(|(name, _)| name.clone()).unwrap_or_else(|| {
            let name = format!("dgkafka_input_{}", self.named.len());
            self.named.push((name.clone(), value));
            name
        })
    }

    pub(super) fn note(&mut self, path: &Path) {
        if !path.is_whole_message() && !self.paths.contains(path) {
            self.paths.push(path.clone());
        }
    }

    /// Fails if `sql` looks for an excluded field where that is taken out.
    pub(super) fn remainder(&mut self, sql: &str, compiler: &mut Compiler<'_>) -> Result<Remainder, &'static str> {
        let mut reads_secret = false;
        let sql = parse::select_list(sql).map_or(sql.to_owned(), |mut items| {
            let _ = items.visit(&mut Extractor {
                inputs: self,
                compiler,
                subquery_depth: 0,
                reads_secret: &mut reads_secret,
            });
            parse::print(&items)
        });
        compiler.check_detours()?;
        let candidates = compiler
            .names
            .iter()
            .map(|it| (&it.name, &it.input))
            .chain(self.named.iter().map(|(name, value)| (name, value)));
        let inputs = candidates
            .filter(|(name, _)| sql.to_lowercase().contains(&name.to_lowercase()) && parse::mentions(&sql, name));
        Ok(Remainder { inputs: inputs.map(|(name, value)| (name.clone(), value.clone())).collect(), sql, reads_secret })
    }
}

struct Extractor<'a, 'c> {
    inputs: &'a mut Inputs,
    compiler: &'a mut Compiler<'c>,
    /// In a subquery, `jdata` could be a column of some table, so the text there stays as it is.
    subquery_depth: usize,
    reads_secret: &'a mut bool,
}

impl VisitorMut for Extractor<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subquery_depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subquery_depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, tree: &mut ast::Expr) -> ControlFlow<()> {
        if !matches!(tree, ast::Expr::Nested(_) | ast::Expr::Identifier(_))
            && let Some(value) = self.compiler.expression(tree).filter(|value| value.expr.is_input())
        {
            if let Expr::Path(path) = &value.expr {
                self.inputs.note(path);
                *self.reads_secret |= path.is_secret;
            }
            if self.subquery_depth == 0 {
                *tree = ast::Expr::Identifier(Ident::new(self.inputs.name_of(value)));
            }
        }
        ControlFlow::Continue(())
    }
}
