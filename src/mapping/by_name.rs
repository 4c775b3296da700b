//! Fills a column from the key of the same name.

use super::compile::Typed;
use super::expr::{Expr, Path};
use super::plan::ByName;
use super::planner::{ColumnValue, Planner};
use super::remainder::Remainder;
use crate::format::json::Paths;
use crate::model::{Column, ColumnDefault, Type, Value};

impl Planner<'_> {
    pub(super) fn by_name(&mut self, column: &Column) -> ColumnValue {
        let path = self.path_by_name(column);
        self.inputs.note(&path);
        let when_missing = self.when_missing(column);
        let by_name = Some(ByName { key: column.name.clone(), path: path.clone(), when_missing });
        ColumnValue { by_name, ..self.converted_json(path, column) }
    }

    pub(super) fn path_by_name(&mut self, column: &Column) -> Path {
        Path {
            slots: vec![self.compiler.paths.child(Paths::ROOT, &column.name)],
            other_case: self.is_only_such(column).then(|| self.compiler.paths.other_case(&column.name)),
            ..Path::default()
        }
    }

    /// For formats with no keys: the input column or metadata that has the name of `column`.
    pub(super) fn namesake(&self, column: &Column) -> Option<String> {
        let names = || self.compiler.names.iter().map(|it| &it.name);
        let other_case =
            || names().find(|name| name.to_lowercase() == column.name.to_lowercase() && self.is_only_such(column));
        names().find(|name| **name == column.name).or_else(other_case).cloned()
    }

    /// No other column has its name in another letter case.
    fn is_only_such(&self, column: &Column) -> bool {
        let lower = column.name.to_lowercase();
        self.table.columns.iter().filter(|other| other.name.to_lowercase() == lower).count() == 1
    }

    fn when_missing(&mut self, column: &Column) -> Option<Expr> {
        match &column.default {
            ColumnDefault::None | ColumnDefault::Zero if !self.compiler.context.environment.runs_sql => {
                let metadata = self
                    .compiler
                    .names
                    .iter()
                    .find(|it| it.name == column.name && matches!(it.value.expr, Expr::Metadata(_)));
                let value = metadata.and_then(|it| it.value.clone().cast(&column.ty, false, &self.compiler.context));
                value
                    .map(|it| it.expr)
                    .or((column.default == ColumnDefault::None).then_some(Expr::Constant(Value::Null)))
            }
            ColumnDefault::None => {
                let fits = |ty: &Type| *ty == column.ty || ty.is_integer() && column.ty == Type::Int8;
                let values = self.compiler.names.iter().filter(|it| it.name == column.name).map(|it| &it.value);
                let metadata = values.filter(|it| matches!(it.expr, Expr::Metadata(_))).find(|it| fits(&it.ty));
                Some(metadata.map_or(Expr::Constant(Value::Null), |it| it.expr.clone()))
            }
            ColumnDefault::Sql(sql) => {
                let default =
                    self.compiler.single(sql, column.type_id)?.cast(&column.ty, false, &self.compiler.context)?;
                default.expr.constant().is_some().then_some(default.expr)
            }
            ColumnDefault::Zero | ColumnDefault::Hidden | ColumnDefault::Generated => None,
        }
    }

    /// The JSON at `path` as a value for `column`.
    pub(super) fn converted_json(&mut self, path: Path, column: &Column) -> ColumnValue {
        let spelled = Typed::new(Expr::SpelledJson(path.clone(), column.ty.clone()), Type::Text);
        let name = self.inputs.name_of(spelled.clone());
        let ty = column.ty.unbounded();
        // A time with an offset goes into a type without a zone as UTC.
        let (sql, in_utc) = match (&ty, ty.element()) {
            (Type::Array(_), Type::Date | Type::Timestamp(_)) => (format!("{name}::timestamptz[]::{ty}"), true),
            (_, Type::Date | Type::Timestamp(_)) => (format!("{name}::timestamptz::{ty}"), true),
            (Type::Time(_), _) => (format!("({name}::timetz AT TIME ZONE 'UTC')::time"), true),
            (_, Type::Time(_)) => {
                let flat = format!("ARRAY(SELECT (t AT TIME ZONE 'UTC')::time FROM unnest({name}::timetz[]) t)");
                let as_written = format!("{name}::time[]");
                // Arrays of several dimensions cannot be rebuilt, so they must be in UTC already.
                (
                    format!(
                        "CASE WHEN array_ndims({as_written}) = 1 THEN {flat} WHEN {as_written}::timetz[] = {name}::timetz[] THEN {as_written} ELSE ('not in UTC: ' || {name})::time[] END"
                    ),
                    true,
                )
            }
            _ => (format!("{name}::{ty}"), false),
        };
        let typed = if ty.is_known() {
            Typed::new(Expr::FromJson(path, column.ty.clone()), column.ty.clone())
        } else {
            spelled.clone()
        };
        ColumnValue {
            typed,
            fallback: Remainder { sql, reads_secret: spelled.expr.reveals_secret(), inputs: vec![(name, spelled)] },
            in_utc,
            by_name: None,
        }
    }
}
