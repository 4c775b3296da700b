//! `setup`: creates the tables that are missing. It never changes or drops one.

use crate::config::{Job, Mapping};
use crate::mapping::{self, Filling};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{self, Sink};
use crate::{bridge, pipeline, source};

pub struct Setup {
    /// Each table, and whether it is new.
    pub tables: Vec<(String, bool)>,
    pub fillings: Vec<Filling>,
    pub method: String,
}

pub fn run(job: &Job) -> Result<Setup> {
    source::check_settings(&job.input.cluster)?;
    let mut sink = sink::open(job)?;
    let (name, is_new) = (sink.names().output_table.clone(), sink.table().is_none());
    if is_new {
        create_output_table(job, &*sink)?;
        sink = sink::open(job)?;
    }
    let prepared = pipeline::prepare(job, &*sink)?;
    let mut tables = sink.create_bookkeeping()?;
    tables.insert(0, (name, is_new));
    sink.check_access()?;
    if let Some(bridge) = &job.bridge {
        let access = bridge::register(job, bridge, &*sink)?;
        if bridge.has_tables() {
            tables.extend(sink.create_bridge(bridge, &job.input.format, &access)?);
        }
    }
    Ok(Setup { tables, method: prepared.loader.method(), fillings: prepared.plan.fillings })
}

fn create_output_table(job: &Job, sink: &dyn Sink) -> Result<()> {
    let (format, mut mappings) = (&job.input.format, job.output.mappings.clone());
    if job.output.match_by_name && !format.matches_keys {
        let is_unmapped =
            |name: &str| job.output.mappings.iter().flat_map(|it| &it.columns).all(|column| column.name != name);
        let inputs = format.used_columns().map(|(_, column)| &column.name).filter(|name| is_unmapped(name));
        mappings.splice(..0, inputs.map(|name| Mapping::of_input(name, name)));
    }
    if mappings.is_empty() {
        return Err(Error::config(format!(
            "table {} does not exist, and there are no mappings to type it from; create it with columns named like the messages' keys, \
            or add [[kafka.output.mappings]] such as name = \"id\", key = \"(jdata->>'id')::bigint\"",
            sink.names().output_table
        )));
    }
    Error::all_of(ErrorKind::Config, &pipeline::vet(job, sink)?.into_iter().flatten().collect::<Vec<_>>())?;
    sink.create_output_table(&mapping::available_inputs(format), &mappings)
}
