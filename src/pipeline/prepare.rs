//! Fits a job's mappings to its table.

use std::sync::Arc;

use super::dedup::Dedup;
use crate::config::{Job, Mapping};
use crate::mapping::{self, Plan};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{Loader, Sink};

pub struct Prepared {
    pub plan: Plan,
    pub loader: Arc<dyn Loader>,
    pub(super) dedup: Option<Dedup>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Load,
    Preview,
}

/// What the database has against each mapping, then against each rule.
fn vet(job: &Job, sink: &dyn Sink) -> Result<Vec<Option<String>>> {
    let rules = job.output.shaping.rules.iter();
    let conditions = rules.map(|rule| {
        (
            rule.label(),
            Mapping { sql: format!("CASE WHEN {}\n THEN 1 END", rule.sql), ..Mapping::of_input("condition", "") },
        )
    });
    let (labels, all): (Vec<String>, Vec<Mapping>) =
        job.output.mappings.iter().map(|it| (it.label(), it.clone())).chain(conditions).unzip();
    let objections = sink.vet(&mapping::available_inputs(&job.input.format), &all)?;
    let explained = |objection: String| objection.replace("argument of CASE/WHEN", "the condition");
    Ok(labels
        .iter()
        .zip(objections)
        .map(|(label, objection)| Some(format!("{label}: {}", explained(objection?))))
        .collect())
}

/// The mappings that type an output table which does not exist yet.
pub fn output_mappings(job: &Job, sink: &dyn Sink) -> Result<Vec<Mapping>> {
    let (format, mut mappings) = (&job.input.format, job.output.mappings.clone());
    if job.output.match_by_name && !format.matches_keys {
        let is_unmapped =
            |name: &str| job.output.mappings.iter().flat_map(|it| &it.columns).all(|column| column.name != name);
        let inputs = format.used_columns().map(|(_, column)| &column.name).filter(|name| is_unmapped(name));
        mappings.splice(..0, inputs.map(|name| Mapping::of_input(name, name)));
    }
    if mappings.is_empty() && job.output.shaping.added_columns.is_none() {
        return Err(Error::config(format!(
            "table {} does not exist, and there are no mappings to type it from; create it with columns named like the messages' keys, \
            or add [[{}.output.mappings]] such as name = \"id\", key = \"(jdata->>'id')::bigint\", as `dgkafka init` does",
            sink.names().output_table,
            job.input.section()
        )));
    }
    Error::all_of(ErrorKind::Config, &vet(job, sink)?.into_iter().flatten().collect::<Vec<_>>())?;
    Ok(mappings)
}

/// Fails with all that is wrong with the mappings and rules.
pub fn prepare(job: &Job, sink: &dyn Sink, purpose: Purpose) -> Result<Prepared> {
    let objections = vet(job, sink)?;
    let mut problems: Vec<String> = objections.iter().flatten().cloned().collect();
    let Some(table) = sink.table() else {
        problems.push(format!("table {} does not exist; run `dgkafka setup`", sink.names().output_table));
        return Err(Error::listing(ErrorKind::Config, &problems));
    };
    let environment = sink.environment()?;
    let is_sound: Vec<bool> = objections.iter().map(Option::is_none).collect();
    let (mut plan, misfits) = mapping::plan(job, &is_sound, table, &environment, &mut |name| sink.named_type(name));
    problems.extend(misfits);
    plan.layout.is_preview = purpose == Purpose::Preview;
    let dedup = job.output.shaping.dedup.as_ref().map(|settings| Dedup::new(settings, &sink.names().group));
    match sink.loader(&plan.layout)? {
        Ok(loader) if problems.is_empty() => return Ok(Prepared { plan, loader, dedup }),
        Ok(_) => {}
        Err(refusals) => problems.extend(refusals),
    }
    Err(Error::listing(ErrorKind::Config, &problems))
}
