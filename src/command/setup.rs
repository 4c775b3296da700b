//! `setup`: creates the tables that are missing. It never changes or drops one.

use crate::config::Job;
use crate::mapping::{self, Filling};
use crate::model::Result;
use crate::pipeline::Purpose;
use crate::{bridge, pipeline, sink, source};

pub struct Setup {
    /// Each table, and whether it is new.
    pub tables: Vec<(String, bool)>,
    pub fillings: Vec<Filling>,
    pub method: String,
}

pub fn run(job: &Job) -> Result<Setup> {
    source::check_settings(&job.input.origin)?;
    let mut sink = sink::open(job)?;
    let (name, is_new) = (sink.names().output_table.clone(), sink.table().is_none());
    if is_new {
        let mappings = pipeline::output_mappings(job, &*sink)?;
        sink.create_output_table(
            &mapping::available_inputs(&job.input.format),
            &mappings,
            &job.output.shaping.match_columns,
        )?;
        sink = sink::open(job)?;
    }
    let prepared = pipeline::prepare(job, &*sink, Purpose::Load)?;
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
