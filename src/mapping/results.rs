//! The columns that mappings give, where no database can be asked.

use super::compile::Compiler;
use super::planner::NOT_COMPILED;
use crate::config::{Job, Mapping};
use crate::model::{Environment, Error, ErrorKind, Result, Type};

pub fn result_columns(job: &Job, mappings: &[Mapping], environment: &Environment) -> Result<Vec<(String, Type)>> {
    let mut no_named_types = |_: &str| None;
    let mut compiler = Compiler::new(environment, Some(&job.input.format), &mut no_named_types);
    let (mut columns, mut problems) = (Vec::new(), Vec::new());
    for mapping in mappings {
        match (&mapping.columns[..], compiler.single(&mapping.sql, 0)) {
            ([name], Some(typed)) if typed.ty.is_known() => columns.push((name.as_written.clone(), typed.ty)),
            _ => problems.push(format!("{}: {NOT_COMPILED}", mapping.label())),
        }
    }
    Error::all_of(ErrorKind::Config, &problems).map(|()| columns)
}
