//! The tables that `setup` creates. Later releases must go on reading them.

use super::codes::{self, ACCESS_DENIED};
use super::connection::Connection;
use super::guarantee::WINDOW;
use super::sql::{Place, identifier, list, literal};
use crate::config::Job;
use crate::model::{Error, ErrorKind, Result, TableName};

/// Every stored row says which format it has.
pub(super) const FORMAT_VERSION: u8 = 1;
const JOB_COLUMNS: &str = "consumer_group String, output_table String, topic String";

/// One job's place in the bookkeeping tables, which several jobs may share.
#[derive(Clone)]
pub(super) struct Books {
    pub output: Place,
    pub offsets: Place,
    pub counters: Place,
    pub rejects: Place,
    /// Only for a job that drops duplicates.
    pub keys: Option<Place>,
    pub group: String,
    pub topics: Vec<String>,
}

struct Book<'a> {
    place: &'a Place,
    definition: String,
    rights: &'static str,
}

impl Books {
    pub(super) fn new(job: &Job) -> Self {
        // Names are case-sensitive here.
        let place = |name: &TableName, suffix: &str| Place {
            database: name.schema.as_ref().map_or(&job.database.name, |it| &it.as_written).clone(),
            name: format!("{}{suffix}", name.table.as_written),
        };
        let (output, table) = (&job.output, place(&job.output.table, ""));
        Self {
            offsets: place(&output.offset_table, ""),
            counters: place(&output.offset_table, "_counters"),
            rejects: output.reject_table.as_ref().map_or(place(&output.table, "_rejects"), |name| place(name, "")),
            keys: output.shaping.dedup.as_ref().map(|_| place(&output.table, "_dedup")),
            group: job.input.consumer_group.clone().unwrap_or_else(|| format!("dgkafka.{table}")),
            topics: job.input.topics().to_vec(),
            output: table,
        }
    }

    /// Picks the job's rows.
    pub(super) fn of_job(&self) -> String {
        format!(
            "consumer_group = {} AND output_table = {} AND topic IN ({})",
            literal(&self.group),
            literal(&self.output.to_string()),
            list(self.topics.iter().map(|topic| literal(topic)))
        )
    }

    fn all(&self) -> Vec<Book<'_>> {
        let book = |place, columns: &str, engine: &str, rights| Book {
            place,
            definition: format!(
                "({columns}, format_version UInt8 DEFAULT {FORMAT_VERSION}) ENGINE = {engine} \
                SETTINGS non_replicated_deduplication_window = {WINDOW}, old_parts_lifetime = 30"
            ),
            rights,
        };
        let mut books = vec![
            book(
                &self.offsets,
                &format!(
                    "{JOB_COLUMNS}, partition_id String, committed_offset String, latest_offset String, \
                    batch_start Nullable(DateTime64(6, 'UTC')), batch_end Nullable(DateTime64(6, 'UTC')), cluster_id String, topic_id String, \
                    position String, owner String, owner_epoch Int64, generation Int64, pending String, repeats String, \
                    entry_id String, version UInt64"
                ),
                "ReplacingMergeTree(version) ORDER BY (consumer_group, output_table, topic, partition_id)",
                "SELECT, INSERT",
            ),
            book(
                &self.counters,
                &format!(
                    "{JOB_COLUMNS}, name String, value Int64, \
                    expires Date DEFAULT ifNull(toDateOrNull(substring(name, 1, 10)) + 3, toDate('2100-01-01'))"
                ),
                "SummingMergeTree(value) ORDER BY (consumer_group, output_table, topic, name) TTL expires",
                "SELECT, INSERT",
            ),
            book(
                &self.rejects,
                &format!(
                    "{JOB_COLUMNS}, partition_id String, message_offset String, part UInt32, reason String, payload Nullable(String), \
                    message_key Nullable(String), message_time Nullable(DateTime64(6, 'UTC')), headers Array(Nullable(String)), \
                    rejected_at DateTime64(6, 'UTC') DEFAULT now64(6), id UUID DEFAULT generateUUIDv4()"
                ),
                "MergeTree ORDER BY (consumer_group, output_table, rejected_at)",
                "INSERT",
            ),
        ];
        books.extend(self.keys.as_ref().map(|place| {
            let columns = "key String, version Int64, times Array(Int64), times_before Array(Int64), token LowCardinality(String)";
            book(place, columns, "ReplacingMergeTree(version) ORDER BY key", "SELECT, INSERT, ALTER DELETE")
        }));
        books
    }

    pub(super) fn missing(&self, connection: &Connection) -> Result<Vec<Place>> {
        let books = self.all();
        let conditions: Vec<String> = books.iter().map(|book| book.place.condition("name")).collect();
        let found: Vec<(String, String)> =
            connection.rows(&format!("SELECT database, name FROM system.tables WHERE {}", conditions.join(" OR ")))?;
        let is_missing = |place: &&Place| !found.contains(&(place.database.clone(), place.name.clone()));
        Ok(books.iter().map(|book| book.place).filter(is_missing).cloned().collect())
    }

    pub(super) fn create(&self, connection: &Connection) -> Result<Vec<(String, bool)>> {
        let missing = self.missing(connection)?;
        let create = |Book { place, definition, .. }| {
            let is_new = missing.contains(place);
            if is_new {
                create_table(connection, place, &definition)?;
            }
            Ok((place.to_string(), is_new))
        };
        self.all().into_iter().map(create).collect()
    }

    pub(super) fn check_access(&self, connection: &Connection, user: &str) -> Result<()> {
        let missing = self.missing(connection)?;
        let absence = |place: &Place| format!("table {place} does not exist; run `dgkafka setup`");
        Error::all_of(ErrorKind::Config, &missing.iter().map(absence).collect::<Vec<_>>())?;
        let has = |rights: &str| match connection.rows::<[u8; 1]>(&format!("CHECK GRANT {rights}")) {
            Err(error) if error.is_transient() => Err(error),
            // Releases before 24.12 cannot be asked. They name the right when it is needed.
            answer => Ok(answer.ok().map(|answer| answer != [[0]])),
        };
        let books = self.all();
        let places = books.iter().map(|it| (it.place, it.rights)).chain([(&self.output, "INSERT")]);
        let needed: Vec<String> = places.map(|(place, rights)| format!("{rights} ON {place}")).collect();
        if has(&needed.join(", "))? == Some(true) {
            return Ok(());
        }
        let mut grants = Vec::new();
        for rights in needed {
            grants.extend((has(&rights)? == Some(false)).then(|| format!("GRANT {rights} TO {};", identifier(user))));
        }
        match grants.is_empty() {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Target,
                format!("the user lacks rights. Have an administrator run:\n  {}", grants.join("\n  ")),
            )),
        }
    }
}

pub(super) fn create_table(connection: &Connection, place: &Place, definition: &str) -> Result<()> {
    let created = connection.execute(&format!("CREATE TABLE IF NOT EXISTS {place} {definition}"));
    created.map_err(|error| error.context(format_args!("cannot create table {place}")))
}

/// `None` if the user may not do it.
pub(super) fn if_allowed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if codes::code_of(&error) == Some(ACCESS_DENIED) => Ok(None),
        other => other.map(Some),
    }
}
