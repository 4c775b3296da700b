//! `setup`: creates the tables that are missing. It drops none, and changes one only if told to.

use crate::config::Job;
use crate::mapping::{self, Filling};
use crate::model::Result;
use crate::pipeline::Purpose;
use crate::{bridge, pipeline, sink, source};

pub struct Setup {
    /// Each table, and whether it is new.
    pub tables: Vec<(String, bool)>,
    /// The statements that changed existing tables.
    pub alterations: Vec<String>,
    pub fillings: Vec<Filling>,
    pub method: String,
}

pub fn run(job: &Job, may_alter: bool) -> Result<Setup> {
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
    let alterations = if may_alter { sink.alter_tables()? } else { Vec::new() };
    if !alterations.is_empty() {
        sink = sink::open(job)?;
    }
    let prepared = pipeline::prepare(job, &*sink, Purpose::Load)?;
    let mut tables = sink.create_bookkeeping()?;
    tables.insert(0, (name, is_new));
    sink.check_access()?;
    if let Some((bridge, host)) = job.bridge.as_ref().zip(sink.bridge_host()) {
        let access = bridge::register(job, bridge, &*sink, host)?;
        if bridge.has_tables() {
            tables.extend(host.create_bridge(bridge, &job.input.format, &access)?);
        }
    }
    Ok(Setup { tables, alterations, method: prepared.loader.method(), fillings: prepared.plan.fillings })
}
