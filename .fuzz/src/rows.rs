//! Takes messages through a job's plan.

use std::path::Path;
use std::sync::LazyLock;

use crate::columns::{Checker, Target};
use crate::config::Job;
use crate::format::for_each_document;
use crate::mapping::{self, Outcome, RowOutput, Verdicts};
use crate::model::{Header, Message, Messages, Offset, Partition, Position, Table};

pub static JOB: LazyLock<Job> =
    LazyLock::new(|| Job::read(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/job.toml"))).unwrap());
static PARTITION: LazyLock<Partition> = LazyLock::new(|| Partition { topic: "topic".into(), id: "3".into() });
/// 2024-05-06 07:08:09, in microseconds.
pub const TIME: i64 = 1_714_979_289_000_000;

/// Each is its own key and header too. Their offsets count from zero.
pub struct Values(pub Vec<Vec<u8>>);

impl Values {
    pub fn iter(&self) -> impl Iterator<Item = Message<'_>> {
        (0..self.0.len()).map(|index| Message { partition: &PARTITION, messages: self, index })
    }
}

impl Messages for Values {
    fn value(&self, index: usize) -> Option<&[u8]> {
        Some(&self.0[index])
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        self.value(index)
    }

    fn headers(&self, index: usize) -> Vec<Header<'_>> {
        vec![Header { name: b"a", value: self.value(index) }]
    }

    fn timestamp(&self, index: usize) -> Option<i64> {
        Some(TIME + index as i64)
    }

    fn offset(&self, index: usize) -> Offset {
        Offset::from(index as i64)
    }

    fn position_after(&self, index: usize) -> Position {
        Position::at(index as i64 + 1)
    }
}

/// Loads into one column, named `a`. A job that `setup` would refuse goes no further.
pub fn build(job: &Job, target: &Target, has_summer_time: bool, values: &Values) {
    let (table, environment) = (Table { columns: vec![target.column()] }, target.environment(has_summer_time));
    let is_sound = vec![true; job.output.mappings.len() + job.output.shaping.rules.len()];
    let (plan, problems) = mapping::plan(job, &is_sound, &table, &environment, &mut |_| None);
    if !problems.is_empty() {
        return;
    }
    let (checker, verdicts) = (Checker(target, &plan.layout), Verdicts::new());
    let mut builder = plan.row_builder(&checker, &verdicts, TIME);
    for message in values.iter() {
        let value = &values.0[message.index];
        for_each_document(&plan.format, value, |place| {
            let mut out = RowOutput::default();
            let built = builder.build(&value[place.document], message, &mut out);
            assert!(built.outcome == Outcome::Row || out.bytes.is_empty() && out.questions.is_empty());
        });
        builder.build_tombstone(message, &mut RowOutput::default());
    }
}
