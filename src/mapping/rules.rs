//! Plans what is computed beside the rows: conditions, and the keys of upserts and de-duplication.

use super::compile::Typed;
use super::expr::Expr;
use super::planner::{ColumnValue, NOT_COMPILED, Planner, SECRET_ON_SERVER};
use crate::config::Rule;
use crate::model::{Identifier, Origin, Type, Value};

impl Planner<'_> {
    /// Gives the aside that holds the rule's condition.
    pub(super) fn add_rule(&mut self, rule: &Rule) -> Result<usize, String> {
        let mut fallback = self.inputs.remainder(&rule.sql, &mut self.compiler)?;
        let compiled = self.compiler.single(&rule.sql, 0).filter(|typed| typed.ty == Type::Bool);
        if compiled.is_none() && !self.compiler.context.environment.runs_sql {
            return Err(NOT_COMPILED.into());
        }
        if compiled.is_none() && fallback.reads_secret {
            return Err(SECRET_ON_SERVER.into());
        }
        fallback.sql = format!("({}\n) IS TRUE", fallback.sql);
        let typed = compiled.unwrap_or(Typed::new(Expr::Unsure, Type::Bool));
        Ok(self.add_aside(rule.label(), ColumnValue { typed, fallback, in_utc: false, by_name: None }, false))
    }

    /// The field and the column of each name, all of which the loader must compute.
    pub(super) fn key_fields(&self, names: &[Identifier]) -> Result<Vec<(usize, usize)>, String> {
        let field = |name: &Identifier| {
            let column = self.column_named(name)?;
            match self
                .layout
                .outputs
                .iter()
                .find(|output| output.columns.contains(&column))
                .map(|output| &output.origin)
            {
                Some(Origin::Field(field)) => Ok((*field, column)),
                Some(Origin::Sql(_)) => Err(format!(
                    "column {} is computed in the database; a key needs a mapping that runs in the loader",
                    name.as_written
                )),
                None => Err(format!("nothing fills column {}; add a mapping for it", name.as_written)),
            }
        };
        names.iter().map(field).collect()
    }

    /// A row with no key could never be replaced, so it is rejected.
    pub(super) fn add_match_column(&mut self, field: usize, column: usize) -> (String, usize) {
        let (table, plan) = (self.table, &mut self.fields[field]);
        plan.refuses_null = true;
        if let Some(by_name) = &mut plan.by_name {
            by_name.when_missing.get_or_insert(Expr::Constant(Value::Null));
        }
        self.layout.fields[field].may_be_absent = false;
        self.layout.match_fields.push(field);
        // The key must be encoded as the field is, whatever the column's type.
        let column = crate::model::Column { ty: self.layout.fields[field].ty.clone(), ..table.columns[column].clone() };
        let path = self.path_by_name(&column);
        let value = self.converted_json(path, &column);
        (column.name.clone(), self.add_aside(format!("column {}", column.name), value, true))
    }
}
