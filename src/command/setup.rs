//! `setup`: creates the tables that are missing. It never changes or drops one.

use crate::config::Job;
use crate::mapping::{self, Filling};
use crate::model::{Error, ErrorKind, Result};
use crate::{pipeline, sink, source};

pub struct Setup {
    /// Each table, and whether it is new.
    pub tables: Vec<(String, bool)>,
    pub fillings: Vec<Filling>,
    pub method: String,
}

pub fn run(job: &Job) -> Result<Setup> {
    source::check_settings(&job.input)?;
    let mut sink = sink::open(job)?;
    let (name, is_new) = (sink.names().output_table.clone(), sink.table().is_none());
    if is_new {
        if job.output.mappings.is_empty() {
            return Err(Error::config(format!(
                "table {name} does not exist, and there are no mappings to type it from; create it with columns named like the messages' keys, \
                or add [[kafka.output.mappings]] such as name = \"id\", key = \"(jdata->>'id')::bigint\""
            )));
        }
        let problems: Vec<String> = pipeline::vet(job, &*sink)?.into_iter().flatten().collect();
        Error::all_of(ErrorKind::Config, &problems)?;
        sink.create_output_table(&mapping::available_inputs(&job.input.columns), &job.output.mappings)?;
        sink = sink::open(job)?;
    }
    let prepared = pipeline::prepare(job, &*sink)?;
    let mut tables = sink.create_bookkeeping()?;
    tables.insert(0, (name, is_new));
    sink.check_access()?;
    Ok(Setup { tables, method: prepared.loader.method(), fillings: prepared.plan.fillings })
}
