//! Decides what fills each column of the table, and where it is computed.

use super::compile::{Compiler, TypeLookup, Typed};
use super::expr::Expr;
use super::metadata::metadata_of;
use super::new_columns::Room;
use super::parse;
use super::plan::{ByName, FieldPlan, Filling, Place, Plan};
use super::remainder::{Inputs, Remainder};
use super::shortcut::Shortcut;
use crate::config::{Job, Mapping, MessageFormat};
use crate::model::{
    Column, ColumnDefault, Environment, Field, Identifier, Input, Layout, Origin, Output, ServerExpression, Table, Type,
};

pub(super) const SECRET_ON_SERVER: &str = "it runs in the database, and an excluded field is never sent there; use only what the loader compiles, such as md5, sha256, lower and trim";

pub(super) const NOT_COMPILED: &str = "the loader cannot compile this, and this database runs no mappings; check its spelling (mappings are PostgreSQL's SQL), or load the plain value into an EPHEMERAL column and compute the rest in a DEFAULT";

/// All that a mapping can read by name.
pub fn available_inputs(format: &MessageFormat) -> Vec<Input> {
    let columns = format.used_columns().map(|(_, column)| Input { name: column.name.clone(), ty: column.ty() });
    columns.chain(metadata_of(Some(format)).map(|(name, _, ty)| Input { name: name.into(), ty })).collect()
}

fn as_input((name, typed): &(String, Typed)) -> Input {
    Input { name: name.clone(), ty: typed.ty.clone() }
}

pub(super) struct Planner<'a> {
    pub compiler: Compiler<'a>,
    pub inputs: Inputs,
    pub table: &'a Table,
    pub layout: Layout,
    pub fields: Vec<FieldPlan>,
    fillings: Vec<Filling>,
}

/// A value for one column, and how the database computes it if the loader is unsure.
pub(super) struct ColumnValue {
    pub typed: Typed,
    pub fallback: Remainder,
    pub in_utc: bool,
    pub by_name: Option<ByName>,
}

/// `is_sound` says of each mapping, then of each rule, whether the database accepts it.
///
/// The plan leaves out whatever has a problem, and must not run unless there are none.
pub fn plan<'a>(
    job: &'a Job,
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
    let (shaping, mut problems) = (&job.output.shaping, Vec::new());
    planner.compiler.exclude = &shaping.exclude;
    for (mapping, is_sound) in job.output.mappings.iter().zip(is_sound) {
        if let Err(problem) = planner.add_mapping(mapping, *is_sound) {
            problems.push(format!("{}: {problem}", mapping.label()));
        }
        planner.compiler.context.environment = environment;
    }
    for (index, column) in table.columns.iter().enumerate() {
        if planner.fillings[index].mapping.is_some() || column.default == ColumnDefault::Generated {
            continue;
        }
        planner.compiler.context.environment = column.environment.as_ref().unwrap_or(environment);
        if job.output.match_by_name && job.input.format.matches_keys {
            let value = planner.by_name(column);
            planner.add_column(index, value);
        } else if let Some(input) = planner.namesake(column).filter(|_| job.output.match_by_name) {
            let added = planner.add_mapping(&Mapping::of_input(&column.name, &input), true);
            problems.extend(added.err().map(|problem| format!("column {}: {problem}", column.name)));
        } else if column.refuses_null && column.default == ColumnDefault::None {
            problems.push(format!(
                "column {} is NOT NULL and has no default, but nothing fills it; add a mapping{}",
                column.name,
                if job.output.match_by_name { "" } else { ", or set match_by_name = true" }
            ));
        }
    }
    if planner.layout.outputs.is_empty() && job.output.mappings.is_empty() && shaping.added_columns.is_none() {
        problems.push(format!("nothing fills any column; add [[{}.output.mappings]], or match by name with columns named like the input's", job.input.section()));
    }
    planner.compiler.context.environment = environment;
    let mut rules = Vec::new();
    for (rule, _) in shaping.rules.iter().zip(&is_sound[job.output.mappings.len()..]).filter(|(_, is_sound)| **is_sound)
    {
        match planner.add_rule(rule) {
            Ok(condition) => rules.push((rule.action, condition)),
            Err(problem) => problems.push(format!("{}: {problem}", rule.label())),
        }
    }
    let mut key_fields = |key: &str, names| {
        planner.key_fields(names).map_err(|problem| problems.push(format!("{key}: {problem}"))).unwrap_or_default()
    };
    let matched = key_fields("match_columns", &shaping.match_columns);
    let repeated = key_fields("dedup", shaping.dedup.as_ref().map_or(&[], |dedup| &dedup.columns));
    planner.layout.dedup_fields = repeated.into_iter().map(|(field, _)| field).collect();
    planner.layout.hides_values = !shaping.exclude.is_empty();
    let key_columns = matched.into_iter().map(|(field, column)| planner.add_match_column(field, column)).collect();
    let Planner { compiler: Compiler { mut paths, .. }, inputs, layout, fields, fillings, .. } = planner;
    let room = shaping.added_columns.map(|limit| Room::new(table, limit));
    paths.known_keys = room.as_ref().map(|room| room.taken.clone());
    let (format, shaping, environment) = (job.input.format.clone(), shaping.clone(), environment.clone());
    (
        Plan {
            layout,
            fillings,
            format,
            shaping,
            fields,
            rules,
            key_columns,
            room,
            paths,
            wanted: inputs.paths,
            environment,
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
        let (table, shared) = (self.table, self.compiler.context.environment);
        self.compiler.context.environment = table.columns[columns[0]].environment.as_ref().unwrap_or(shared);
        let remainder = self.inputs.remainder(&mapping.sql, &mut self.compiler)?;
        if let [index] = columns[..]
            && let Some(typed) = self.compiler.single(&mapping.sql, self.table.columns[index].type_id)
        {
            if typed.expr.reveals_secret() {
                return Err("it would store an excluded field; hash it with md5 or sha256".into());
            }
            let value = self.assigned(typed, remainder, &self.table.columns[index]);
            if !shared.runs_sql && value.typed.ty != table.columns[index].ty {
                return Err(format!(
                    "it gives {}, which does not convert to the column's type; cast it",
                    value.typed.ty
                ));
            }
            self.add_column(index, value);
            return Ok(());
        }
        if !shared.runs_sql {
            return Err(NOT_COMPILED.into());
        }
        if remainder.reads_secret {
            return Err(SECRET_ON_SERVER.into());
        }
        for (name, typed) in remainder.inputs {
            if self.layout.fields.iter().all(|field| field.name != name) {
                self.layout.fields.push(Field {
                    name,
                    ty: typed.ty.clone(),
                    fallback: None,
                    may_be_absent: false,
                    is_random: false,
                });
                let label = mapping.label();
                self.fields.push(FieldPlan {
                    label,
                    shortcut: Shortcut::of(&typed.expr, &typed.ty, &shared.zone),
                    expr: typed.expr,
                    fallback_inputs: None,
                    environment: None,
                    refuses_null: false,
                    by_name: None,
                });
            }
        }
        columns.iter().for_each(|index| self.fillings[*index].runs_in = Some(Place::Database));
        self.layout.outputs.push(Output { columns, origin: Origin::Sql(remainder.sql) });
        Ok(())
    }

    pub(super) fn column_named(&self, name: &Identifier) -> Result<usize, String> {
        let columns = &self.table.columns;
        let named = |name: &str| columns.iter().position(|column| column.name == name);
        named(&name.name).or_else(|| named(&name.as_written)).ok_or_else(|| {
            let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
            format!("the table has no column {}; it has {}", name.as_written, names.join(", "))
        })
    }

    fn claim_column(&mut self, name: &Identifier, sql: &str) -> Result<usize, String> {
        let index = self.column_named(name)?;
        if self.fillings[index].mapping.replace(sql.to_owned()).is_some() {
            return Err(format!("column {} is mapped twice; keep one mapping", name.as_written));
        }
        if self.table.columns[index].default == ColumnDefault::Generated {
            return Err(format!(
                "column {} is GENERATED ALWAYS; remove the mapping, or make the column one that takes values",
                name.as_written
            ));
        }
        Ok(index)
    }

    /// Converts to the column's type where the loader can; the database does it otherwise.
    fn assigned(&mut self, typed: Typed, mut fallback: Remainder, column: &Column) -> ColumnValue {
        let typed = match &typed.expr {
            Expr::Path(path) if typed.ty.is_json() && !column.ty.is_json() && !column.ty.is_text() => {
                return self.converted_json(path.clone(), column);
            }
            _ if self.compiler.context.environment.runs_sql => typed,
            // Such a database keeps bytes in its strings, and often truth in its integers.
            _ => match (&typed.ty, &column.ty) {
                (Type::Bytea, Type::Text) => Typed::new(typed.expr, Type::Text),
                (Type::Bool, Type::Int8) => {
                    typed.clone().cast(&Type::Int4, true, &self.compiler.context).unwrap_or(typed)
                }
                _ => typed,
            },
        };
        let typed = typed.clone().cast(&column.ty, false, &self.compiler.context).unwrap_or(typed);
        fallback.sql = format!("({}\n)::{}", fallback.sql, typed.ty.unbounded());
        ColumnValue { typed, fallback, in_utc: false, by_name: None }
    }

    fn add_column(&mut self, index: usize, value: ColumnValue) {
        let (column, ty) = (&self.table.columns[index], &value.typed.ty);
        self.fillings[index].runs_in =
            Some(if *ty == column.ty && ty.is_known() { Place::Loader } else { Place::Database });
        self.layout.outputs.push(Output { columns: vec![index], origin: Origin::Field(self.fields.len()) });
        let mut field = self.add_plan(format!("column {}", column.name), value, column.refuses_null);
        field.is_random =
            self.fillings[index].mapping.as_ref().is_some_and(|sql| parse::mentions(sql, "gen_random_uuid"));
        self.fields[self.layout.fields.len()].environment = column.environment.clone();
        self.layout.fields.push(field);
    }

    /// Must come after all the fields. Gives its number.
    pub(super) fn add_aside(&mut self, label: String, value: ColumnValue, refuses_null: bool) -> usize {
        let field = self.add_plan(label, value, refuses_null);
        self.layout.asides.push(field);
        self.fields.len() - 1
    }

    fn add_plan(&mut self, label: String, value: ColumnValue, refuses_null: bool) -> Field {
        let ColumnValue { typed, fallback: Remainder { sql, inputs, reads_secret }, in_utc, by_name } = value;
        let field = Field {
            name: format!("dgkafka_field_{}", self.fields.len()),
            ty: typed.ty.clone(),
            is_random: false,
            may_be_absent: by_name.as_ref().is_some_and(|it| it.when_missing.is_none()),
            fallback: Some(ServerExpression { sql, inputs: inputs.iter().map(as_input).collect(), in_utc }),
        };
        let fallback_inputs = (!reads_secret).then(|| inputs.into_iter().map(|(_, input)| input.expr).collect());
        let shortcut = Shortcut::of(&typed.expr, &typed.ty, &self.compiler.context.environment.zone);
        self.fields.push(FieldPlan {
            label,
            shortcut,
            expr: typed.expr,
            fallback_inputs,
            environment: None,
            refuses_null,
            by_name,
        });
        field
    }
}
