//! Decides what fills each column of the table, and where it is computed.

use sqlparser::ast::SelectItem;

use super::compile::{Compiler, TypeLookup, Typed};
use super::expr::Expr;
use super::metadata::METADATA;
use super::parse;
use super::plan::{ByName, FieldPlan, Filling, Place, Plan};
use super::remainder::{Inputs, Remainder};
use super::shortcut::Shortcut;
use crate::config::{Job, Mapping, MessageFormat};
use crate::model::{
    Column, ColumnDefault, Environment, Field, Identifier, Input, Layout, Origin, Output, ServerExpression, Table,
};

/// All that a mapping can read by name.
pub fn available_inputs(format: &MessageFormat) -> Vec<Input> {
    let columns = format.used_columns().map(|(_, column)| Input { name: column.name.clone(), ty: column.ty() });
    columns.chain(METADATA.map(|(name, _, ty)| Input { name: name.into(), ty })).collect()
}

fn as_input((name, typed): &(String, Typed)) -> Input {
    Input { name: name.clone(), ty: typed.ty.clone() }
}

pub(super) struct Planner<'a> {
    pub compiler: Compiler<'a>,
    pub inputs: Inputs,
    pub table: &'a Table,
    layout: Layout,
    fields: Vec<FieldPlan>,
    fillings: Vec<Filling>,
}

/// A value for one column, and how the database computes it if the loader is unsure.
pub(super) struct ColumnValue {
    pub typed: Typed,
    pub fallback: Remainder,
    pub in_utc: bool,
    pub by_name: Option<ByName>,
}

/// `is_sound` says of each mapping whether the database accepts it.
///
/// The plan leaves out whatever has a problem, and must not run unless there are none.
pub fn plan<'a>(
    job: &Job,
    is_sound: &[bool],
    table: &'a Table,
    environment: &'a Environment,
    type_lookup: TypeLookup<'a>,
) -> (Plan, Vec<String>) {
    let unfilled = |column: &Column| Filling { column: column.name.clone(), mapping: None, runs_in: None };
    let mut planner = Planner {
        compiler: Compiler::new(environment, Some(&job.input.format), type_lookup),
        inputs: Inputs::default(),
        table,
        layout: Layout::default(),
        fields: Vec::new(),
        fillings: table.columns.iter().map(unfilled).collect(),
    };
    let mut problems = Vec::new();
    for (mapping, is_sound) in job.output.mappings.iter().zip(is_sound) {
        if let Err(problem) = planner.add_mapping(mapping, *is_sound) {
            problems.push(format!("{}: {problem}", mapping.label()));
        }
    }
    for (index, column) in table.columns.iter().enumerate() {
        if planner.fillings[index].mapping.is_some() || column.default == ColumnDefault::Generated {
            continue;
        }
        if job.output.match_by_name && job.input.format.matches_keys {
            let value = planner.by_name(column);
            planner.add_column(index, value);
        } else if let Some(input) = planner.namesake(column).filter(|_| job.output.match_by_name) {
            problems.extend(planner.add_mapping(&Mapping::of_input(&column.name, &input), true).err());
        } else if column.refuses_null && column.default == ColumnDefault::None {
            problems.push(format!(
                "column {} is NOT NULL and has no default, but nothing fills it; add a mapping{}",
                column.name,
                if job.output.match_by_name { "" } else { ", or set match_by_name = true" }
            ));
        }
    }
    if planner.layout.outputs.is_empty() && job.output.mappings.is_empty() {
        problems.push("nothing fills any column; add [[kafka.output.mappings]], or match by name with columns named like the input's".into());
    }
    let Planner { compiler, inputs, layout, fields, fillings, .. } = planner;
    (
        Plan {
            layout,
            fillings,
            format: job.input.format.clone(),
            fields,
            paths: compiler.paths,
            wanted: inputs.paths,
            environment: environment.clone(),
        },
        problems,
    )
}

impl Planner<'_> {
    fn add_mapping(&mut self, mapping: &Mapping, is_sound: bool) -> Result<(), String> {
        let columns = mapping.columns.iter().map(|name| self.claim_column(name, &mapping.sql));
        let columns: Vec<usize> = columns.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
        if !is_sound {
            return Ok(());
        }
        let remainder = self.inputs.remainder(&mapping.sql, &mut self.compiler);
        if let [index] = columns[..]
            && let Some(typed) = self.compiled(&mapping.sql, &self.table.columns[index])
        {
            let value = self.assigned(typed, remainder, &self.table.columns[index]);
            self.add_column(index, value);
            return Ok(());
        }
        for (name, typed) in remainder.inputs {
            if self.layout.fields.iter().all(|field| field.name != name) {
                self.layout.fields.push(Field { name, ty: typed.ty.clone(), fallback: None, may_be_absent: false });
                let label = mapping.label();
                self.fields.push(FieldPlan {
                    label,
                    shortcut: Shortcut::of(&typed.expr, &typed.ty),
                    expr: typed.expr,
                    fallback_inputs: Vec::new(),
                    refuses_null: false,
                    by_name: None,
                });
            }
        }
        columns.iter().for_each(|index| self.fillings[*index].runs_in = Some(Place::Database));
        self.layout.outputs.push(Output { columns, origin: Origin::Sql(remainder.sql) });
        Ok(())
    }

    fn claim_column(&mut self, name: &Identifier, sql: &str) -> Result<usize, String> {
        let columns = &self.table.columns;
        let named = |name: &str| columns.iter().position(|column| column.name == name);
        let index = named(&name.name).or_else(|| named(&name.as_written)).ok_or_else(|| {
            let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
            format!("the table has no column {}; it has {}", name.as_written, names.join(", "))
        })?;
        if self.fillings[index].mapping.replace(sql.to_owned()).is_some() {
            return Err(format!("column {} is mapped twice; keep one mapping", name.as_written));
        }
        if columns[index].default == ColumnDefault::Generated {
            return Err(format!(
                "column {} is GENERATED ALWAYS; remove the mapping, or make the column one that takes values",
                name.as_written
            ));
        }
        Ok(index)
    }

    pub(super) fn compiled(&mut self, sql: &str, column: &Column) -> Option<Typed> {
        match parse::select_list(sql)?.as_slice() {
            [SelectItem::UnnamedExpr(tree) | SelectItem::ExprWithAlias { expr: tree, .. }] => {
                self.compiler.column_value(tree, column.type_id)
            }
            _ => None,
        }
    }

    /// Converts to the column's type where the loader can; the database does it otherwise.
    fn assigned(&mut self, typed: Typed, mut fallback: Remainder, column: &Column) -> ColumnValue {
        let typed = match &typed.expr {
            Expr::Path(path) if typed.ty.is_json() && !column.ty.is_json() && !column.ty.is_text() => {
                return self.converted_json(path.clone(), column);
            }
            _ => typed,
        };
        let typed = typed.clone().cast(&column.ty, false, &self.compiler.context).unwrap_or(typed);
        fallback.sql = format!("({}\n)::{}", fallback.sql, typed.ty.unbounded());
        ColumnValue { typed, fallback, in_utc: false, by_name: None }
    }

    fn add_column(&mut self, index: usize, value: ColumnValue) {
        let ColumnValue { typed, fallback, in_utc, by_name } = value;
        let column = &self.table.columns[index];
        self.fillings[index].runs_in =
            Some(if typed.ty == column.ty && typed.ty.is_known() { Place::Loader } else { Place::Database });
        self.layout.outputs.push(Output { columns: vec![index], origin: Origin::Field(self.fields.len()) });
        self.layout.fields.push(Field {
            name: format!("dgkafka_column_{index}"),
            ty: typed.ty.clone(),
            may_be_absent: by_name.as_ref().is_some_and(|it| it.when_missing.is_none()),
            fallback: Some(ServerExpression {
                sql: fallback.sql,
                inputs: fallback.inputs.iter().map(as_input).collect(),
                in_utc,
            }),
        });
        self.fields.push(FieldPlan {
            label: format!("column {}", column.name),
            shortcut: Shortcut::of(&typed.expr, &typed.ty),
            expr: typed.expr,
            fallback_inputs: fallback.inputs.into_iter().map(|(_, input)| input.expr).collect(),
            refuses_null: column.refuses_null,
            by_name,
        });
    }
}
