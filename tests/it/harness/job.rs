//! A config file that joins a topic or a stream to the table `events` of a database.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use toml::{Table, Value};

use super::{Database, Feed, Finished, Running, Summary, Topic, dgkafka};

pub(crate) struct Job<F = Topic> {
    pub db: Database,
    pub topic: F,
    pub folder: TempDir,
    config: Table,
}

impl Job {
    /// On one partition, with no table yet.
    pub(crate) fn new() -> Self {
        Self::of(Database::new(), Topic::new(1))
    }

    /// On one partition, set up to fill `events (columns)` by name.
    #[track_caller]
    pub(crate) fn with_table(columns: &str) -> Self {
        let job = Self::new();
        job.create_table(columns);
        job
    }
}

impl<F: Feed> Job<F> {
    pub(crate) fn of(db: Database, topic: F) -> Self {
        let (url, settings) = (db.url(), topic.settings());
        let mut job = Self { db, topic, folder: TempDir::new().expect("a folder is made"), config: Table::new() };
        for (key, value) in settings {
            job.set(&format!("{}.input.{key}", F::SECTION), value);
        }
        job.set("dgkafka.url", url).set(&format!("{}.output.output_table", F::SECTION), "events");
        job
    }

    /// Creates `events (columns)` and runs `setup`.
    #[track_caller]
    pub(crate) fn create_table(&self, columns: &str) {
        self.db.execute(&format!("CREATE TABLE events ({columns}) {}", self.db.target().storage()));
        self.setup();
    }

    /// The section that holds a dotted key, and the key's last part.
    fn section<'a>(&mut self, key: &'a str) -> (&mut Table, &'a str) {
        let (path, last) = key.rsplit_once('.').expect("the key has a section");
        let section = path.split('.').fold(&mut self.config, |table, name| {
            table.entry(name).or_insert(Table::new().into()).as_table_mut().expect("it is a section")
        });
        (section, last)
    }

    /// `key` is dotted, as in `kafka.commit.max_row`.
    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        let (section, last) = self.section(key);
        section.insert(last.into(), value.into());
        self
    }

    pub(crate) fn unset(&mut self, key: &str) -> &mut Self {
        let (section, last) = self.section(key);
        section.remove(last);
        self
    }

    pub(crate) fn map(&mut self, column: &str, expression: &str) -> &mut Self {
        let mapping = Table::from_iter([("name".into(), column.into()), ("key".into(), expression.into())]);
        let key = format!("{}.output.mappings", F::SECTION);
        let (section, last) = self.section(&key);
        section.entry(last).or_insert(Value::Array(Vec::new())).as_array_mut().unwrap().push(mapping.into());
        self
    }

    /// Writes a file into the job's folder.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, content).expect("the file is written");
        path
    }

    /// `dgkafka ARGUMENTS CONFIG`, with the config as it is now.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = dgkafka(arguments);
        // A file of its own, as an earlier command may still be reading the last one.
        command.arg(self.write(&format!("{}.toml", super::unique_name()), self.config.to_string()));
        command
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments))
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> Finished {
        self.start(arguments).finish()
    }

    #[track_caller]
    pub(crate) fn setup(&self) {
        self.run(&["setup"]).succeeds();
    }

    /// Loads to the ends of the partitions.
    #[track_caller]
    pub(crate) fn try_load(&self) -> Finished {
        self.run(&["load", "--quit-at-eof"])
    }

    #[track_caller]
    pub(crate) fn load(&self) -> Summary {
        self.try_load().succeeds().summary()
    }

    /// The report of a `check` that passes.
    #[track_caller]
    pub(crate) fn check(&self) -> serde_json::Value {
        self.run(&["check", "--json"]).succeeds().json()
    }

    /// The stored counters of these names.
    #[track_caller]
    pub(crate) fn totals<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        let report = self.check();
        names.map(|name| report["totals"][name].as_u64().unwrap_or(0))
    }

    /// `columns` of every row of `events`, in the order of the first.
    #[track_caller]
    pub(crate) fn events(&self, columns: &str) -> Vec<String> {
        self.db.rows(&format!("SELECT {columns} FROM events ORDER BY 1"))
    }

    /// `columns` of every reject, in the order of the messages.
    #[track_caller]
    pub(crate) fn rejects(&self, columns: &str) -> Vec<String> {
        // ClickHouse stores offsets as text.
        let order = "r.partition_id, length(r.message_offset::text), r.message_offset, r.part";
        self.db.rows(&format!("SELECT {columns} FROM events_rejects r ORDER BY {order}"))
    }
}
