//! A job whose settings are known to make sense together.

use std::path::Path;
use std::time::Duration;

use super::read::read_toml;
use super::{Bridge, Database, JobInput, Shaping, Words, file, values};
use crate::model::{Error, ErrorKind, Identifier, Result, TableName, quote_identifier};

#[derive(Clone)]
pub struct Job {
    pub database: Database,
    pub input: JobInput,
    pub output: Output,
    pub commit: Commit,
    pub bridge: Option<Bridge>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub table: TableName,
    pub offset_table: TableName,
    pub reject_table: Option<TableName>,
    pub error_limit: Option<ErrorLimit>,
    pub match_by_name: bool,
    pub mappings: Vec<Mapping>,
    pub shaping: Shaping,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub columns: Vec<Identifier>,
    pub sql: String,
}

#[derive(Clone, Copy, Debug)]
pub enum ErrorLimit {
    Count(u64),
    Percent(f64),
}

/// What is left out falls to the sink's defaults.
#[derive(Clone, Copy, Debug)]
pub struct Commit {
    pub max_rows: Option<usize>,
    pub max_bytes: Option<usize>,
    pub interval: Option<Duration>,
    pub writers: Option<usize>,
}

impl Mapping {
    /// Fills `column` with the input column `input`.
    pub fn of_input(column: &str, input: &str) -> Self {
        Self {
            columns: vec![Identifier { name: column.into(), as_written: column.into() }],
            sql: quote_identifier(input),
        }
    }

    /// How messages refer to it.
    pub fn label(&self) -> String {
        let names: Vec<&str> = self.columns.iter().map(|it| it.as_written.as_str()).collect();
        format!("mapping {}", names.join(", "))
    }
}

/// Collects what is wrong, so that one run reports all of it.
pub(super) struct Problems {
    section: &'static str,
    found: Vec<String>,
}

impl Problems {
    /// `key` is within the job's section. With none, `why` names its own.
    pub(super) fn refuse(&mut self, key: &str, why: &str) {
        let gap = if key.ends_with('.') { "" } else { " " };
        self.found.push(if key.is_empty() { why.to_owned() } else { format!("{}.{key}{gap}{why}", self.section) });
    }

    pub(super) fn check<T>(&mut self, key: &str, parsed: Result<T, String>) -> Option<T> {
        parsed.map_err(|why| self.refuse(key, &why)).ok()
    }

    pub(super) fn optional<W, T>(
        &mut self,
        key: &str,
        written: Option<W>,
        parse: impl Fn(W) -> Result<T, String>,
    ) -> Option<T> {
        self.check(key, parse(written?))
    }
}

impl Job {
    pub fn read(path: &Path) -> Result<Self> {
        let written: file::File = read_toml(path)?;
        let refusal = |why: &str| Error::config(format!("{}: {why}", path.display()));
        let (sections, words) = match (&written.kafka, &written.kinesis) {
            (Some(sections), None) => (sections, Words::KAFKA),
            (None, Some(sections)) => (sections, Words::KINESIS),
            (Some(_), Some(_)) => return Err(refusal("a job has [kafka.*] or [kinesis.*] sections, not both")),
            (None, None) => {
                return Err(refusal(
                    "a job needs [kafka.input] and [kafka.output], or [kinesis.input] and [kinesis.output]",
                ));
            }
        };
        let mut problems = Problems { section: words.section, found: Vec::new() };
        let database = problems.check("", Database::new(&written.dgkafka));
        let input = JobInput::new(&sections.input, words, &mut problems);
        let encoding = input.as_ref().map(|input| &input.format.encoding);
        let shaping = problems.check("output:", Shaping::new(&sections.output, &sections.input, encoding));
        let output = output(&sections.output, shaping.unwrap_or_default(), &mut problems);
        let bridge = if words == Words::KAFKA { Bridge::new(&written.dgkafka, &sections.input) } else { Ok(None) };
        let bridge = problems.check("", bridge);
        let commit = commit(&sections.commit, &mut problems);
        Error::all_of(ErrorKind::Config, &problems.found).map_err(|error| error.context(path.display()))?;
        let job = || Some(Self { database: database?, input: input?, output: output?, commit, bridge: bridge? });
        job().ok_or_else(|| Error::config(format!("{} is incomplete", path.display())))
    }
}

fn output(written: &file::Output, shaping: Shaping, problems: &mut Problems) -> Option<Output> {
    let offset_table = written.offset_table.as_deref().unwrap_or("kafka_offset_summary");
    let table = problems.check("output.output_table:", TableName::parse(&written.output_table));
    let offset_table = problems.check("output.offset_table:", TableName::parse(offset_table));
    let reject_table = problems.optional("output.reject_table:", written.reject_table.as_deref(), TableName::parse);
    let error_limit = problems.optional("output.error_limit", written.error_limit.as_ref(), values::error_limit);
    let mappings = written.mappings.iter().filter_map(|mapping| {
        let columns = problems.check("output.mappings:", Identifier::parse_list(&mapping.name, ','))?;
        Some(Mapping { columns, sql: mapping.key.trim().to_owned() })
    });
    Some(Output {
        mappings: mappings.collect(),
        table: table?,
        offset_table: offset_table?,
        reject_table,
        error_limit,
        match_by_name: written.match_by_name.unwrap_or(written.mappings.is_empty() || shaping.added_columns.is_some()),
        shaping,
    })
}

fn commit(written: &file::Commit, problems: &mut Problems) -> Commit {
    Commit {
        max_rows: problems.optional("commit.max_row", written.max_row.as_ref(), values::count),
        max_bytes: problems.optional("commit.max_bytes", written.max_bytes.as_ref(), values::size),
        interval: problems.optional("commit.minimal_interval", written.minimal_interval.as_ref(), values::interval),
        writers: problems.optional("commit.writers", written.writers.as_ref(), values::count),
    }
}
