//! A job whose settings are known to make sense together.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::read::read_toml;
use super::{Bridge, Database, MessageFormat, Shaping, file, values};
use crate::model::{Error, ErrorKind, Identifier, Result, Start, TableName, quote_identifier};

#[derive(Clone)]
pub struct Job {
    pub database: Database,
    pub input: KafkaInput,
    pub output: Output,
    pub commit: Commit,
    pub bridge: Option<Bridge>,
}

/// Has no `Debug`, because the options may hold secrets.
#[derive(Clone)]
pub struct Cluster {
    /// Empty until it is filled in from the xdrive mount.
    pub brokers: String,
    pub options: BTreeMap<String, String>,
    pub topics: Vec<String>,
}

#[derive(Clone)]
pub struct KafkaInput {
    pub cluster: Cluster,
    pub consumer_group: Option<String>,
    pub start_from: Option<Start>,
    pub sharing: Sharing,
    pub expected_partitions: Option<usize>,
    pub format: MessageFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// This process reads every partition.
    All,
    /// The consumer group shares them out among copies.
    Group,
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
#[derive(Default)]
struct Problems(Vec<String>);

impl Problems {
    fn check<T>(&mut self, key: &str, parsed: Result<T, String>) -> Option<T> {
        parsed.map_err(|why| self.0.push(format!("{key} {why}").trim().to_owned())).ok()
    }

    fn optional<W, T>(&mut self, key: &str, written: Option<W>, parse: impl Fn(W) -> Result<T, String>) -> Option<T> {
        self.check(key, parse(written?))
    }
}

impl Job {
    pub fn read(path: &Path) -> Result<Self> {
        let written: file::File = read_toml(path)?;
        let mut problems = Problems::default();
        let database = problems.check("", Database::new(&written.dgkafka));
        let input = input(&written.kafka.input, &mut problems);
        let encoding = input.as_ref().map(|input| &input.format.encoding);
        let shaping =
            problems.check("kafka.output:", Shaping::new(&written.kafka.output, &written.kafka.input, encoding));
        let output = output(&written.kafka.output, shaping.unwrap_or_default(), &mut problems);
        let bridge = problems.check("", Bridge::new(&written.dgkafka, &written.kafka.input));
        let commit = commit(&written.kafka.commit, &mut problems);
        Error::all_of(ErrorKind::Config, &problems.0).map_err(|error| error.context(path.display()))?;
        let job = || Some(Self { database: database?, input: input?, output: output?, commit, bridge: bridge? });
        job().ok_or_else(|| Error::config(format!("{} is incomplete", path.display())))
    }
}

fn input(written: &file::Input, problems: &mut Problems) -> Option<KafkaInput> {
    let brokers = problems.optional("kafka.input.brokers", written.brokers.as_ref(), values::list);
    let topics = problems.check("kafka.input.topic", values::list(&written.topic).and_then(topic_names));
    let options = problems.check("kafka.input.options:", values::flattened(&written.options));
    let start_from = problems.optional("kafka.input.start_from", written.start_from.as_ref(), values::start);
    let sharing = problems.optional("kafka.input.assignment", written.assignment.as_deref(), values::sharing);
    let format = problems.check("kafka.input", MessageFormat::new(written));
    Some(KafkaInput {
        cluster: Cluster { brokers: brokers.unwrap_or_default().join(","), options: options?, topics: topics? },
        consumer_group: written.consumer_group.clone().filter(|group| !group.is_empty()),
        start_from,
        sharing: sharing.unwrap_or(Sharing::All),
        expected_partitions: written.partition_num,
        format: format?,
    })
}

fn topic_names(names: Vec<String>) -> Result<Vec<String>, String> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    match names.iter().find(|name| !name.chars().all(is_legal)) {
        Some(name) => Err(format!("{name:?} is no topic name: Kafka allows letters, digits and . _ -")),
        None => Ok(names),
    }
}

fn output(written: &file::Output, shaping: Shaping, problems: &mut Problems) -> Option<Output> {
    let offset_table = written.offset_table.as_deref().unwrap_or("kafka_offset_summary");
    let table = problems.check("kafka.output.output_table:", TableName::parse(&written.output_table));
    let offset_table = problems.check("kafka.output.offset_table:", TableName::parse(offset_table));
    let reject_table =
        problems.optional("kafka.output.reject_table:", written.reject_table.as_deref(), TableName::parse);
    let error_limit = problems.optional("kafka.output.error_limit", written.error_limit.as_ref(), values::error_limit);
    let mappings = written.mappings.iter().filter_map(|mapping| {
        let columns = problems.check("kafka.output.mappings:", Identifier::parse_list(&mapping.name, ','))?;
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
        max_rows: problems.optional("kafka.commit.max_row", written.max_row.as_ref(), values::count),
        max_bytes: problems.optional("kafka.commit.max_bytes", written.max_bytes.as_ref(), values::size),
        interval: problems.optional(
            "kafka.commit.minimal_interval",
            written.minimal_interval.as_ref(),
            values::interval,
        ),
        writers: problems.optional("kafka.commit.writers", written.writers.as_ref(), values::count),
    }
}
