//! Fits a job's mappings to its table.

use std::sync::Arc;

use crate::config::Job;
use crate::mapping::{self, Plan};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{Loader, Sink};

pub struct Prepared {
    pub plan: Plan,
    pub loader: Arc<dyn Loader>,
}

/// What the database has against each mapping.
pub fn vet(job: &Job, sink: &dyn Sink) -> Result<Vec<Option<String>>> {
    let mappings = &job.output.mappings;
    let objections = sink.vet(&mapping::available_inputs(&job.input.format), mappings)?;
    Ok(mappings
        .iter()
        .zip(objections)
        .map(|(mapping, objection)| Some(format!("{}: {}", mapping.label(), objection?)))
        .collect())
}

/// Fails with all that is wrong with the mappings.
pub fn prepare(job: &Job, sink: &dyn Sink) -> Result<Prepared> {
    let objections = vet(job, sink)?;
    let mut problems: Vec<String> = objections.iter().flatten().cloned().collect();
    let Some(table) = sink.table() else {
        problems.push(format!("table {} does not exist; run `dgkafka setup`", sink.names().output_table));
        return Err(Error::listing(ErrorKind::Config, &problems));
    };
    let environment = sink.environment()?;
    let is_sound: Vec<bool> = objections.iter().map(Option::is_none).collect();
    let (plan, misfits) = mapping::plan(job, &is_sound, table, &environment, &mut |name| sink.named_type(name));
    problems.extend(misfits);
    match sink.loader(&plan.layout)? {
        Ok(loader) if problems.is_empty() => return Ok(Prepared { plan, loader }),
        Ok(_) => {}
        Err(refusals) => problems.extend(refusals),
    }
    Err(Error::listing(ErrorKind::Config, &problems))
}
