//! The tables that `setup` creates. Later releases must go on reading them.

use tokio_postgres::types::Type as Pg;

use super::catalog::{Resolved, resolve, type_of};
use super::connection::{Connection, Parameter};
use super::{Postgres, vet};
use crate::config::{Job, Mapping};
use crate::model::{Error, Identifier, Input, Result, Type, quote_identifier};

/// Every stored row says which format it has.
pub(super) const FORMAT_VERSION: i32 = 1;

/// Picks a job's rows, given `Books::parameters`.
pub(super) const OF_JOB: &str = "consumer_group = $1 AND output_table = $2";

const JOB_COLUMNS: &str =
    "consumer_group text NOT NULL, topic text NOT NULL, partition_id text NOT NULL, output_table text NOT NULL";
const JOB_KEY: &str = "consumer_group, output_table, topic, partition_id";

/// A shard's watermark. They are added to an offset table when a job needs them, and other jobs never name them.
const SHARD_COLUMNS: &[&str] = &["read_to timestamptz", "retention_hours integer"];

/// One job's place in the bookkeeping tables, which several jobs may share.
#[derive(Clone)]
pub(super) struct Books {
    pub offsets: String,
    pub counters: String,
    pub rejects: String,
    /// Only for a job that drops duplicates.
    pub keys: Option<String>,
    pub group: String,
    pub output_table: String,
    pub job_id: String,
    pub is_utf8: bool,
    pub version: i32,
    /// Of the config.
    pub section: &'static str,
    /// The job needs `SHARD_COLUMNS`.
    pub has_shards: bool,
}

/// A bookkeeping table.
pub(super) struct Book<'a> {
    pub name: &'a str,
    pub config_key: &'static str,
    pub columns: &'static str,
    /// Those that `setup` adds if the table lacks them.
    added_columns: &'static [&'static str],
    pub rights: &'static [&'static str],
    /// What its primary key has besides the job's columns; `None` if it has none.
    key: Option<&'static str>,
    has_job_columns: bool,
}

impl Books {
    pub(super) fn new(connection: &Connection, job: &Job, table: &Resolved, group: &str, version: i32) -> Result<Self> {
        let output = &job.output;
        let offsets = resolve(connection, &output.offset_table)?;
        let rejects = output.reject_table.clone().unwrap_or_else(|| table.name.with_suffix("_rejects"));
        // Object ids survive a failover, and are seldom the same on two unrelated servers.
        let sql = "SELECT current_setting('server_encoding') = 'UTF8', left(md5(concat($1, ' ', $2, ' ',
            (SELECT oid FROM pg_database WHERE datname = current_database()), ' ', (SELECT min(oid::bigint) FROM pg_class WHERE relname = $3::name))), 16)";
        let facts = connection
            .query_one(sql, &[(&group, Pg::TEXT), (&table.sql, Pg::TEXT), (&offsets.name.table.name, Pg::TEXT)])?;
        Ok(Self {
            version,
            section: job.input.section(),
            has_shards: job.input.format.is_from_shards,
            job_id: facts.get(1),
            counters: resolve(connection, &offsets.name.with_suffix("_counters"))?.sql,
            rejects: resolve(connection, &rejects)?.sql,
            keys: output
                .shaping
                .dedup
                .as_ref()
                .map(|_| Ok(resolve(connection, &table.name.with_suffix("_dedup"))?.sql))
                .transpose()?,
            offsets: offsets.sql,
            group: group.to_owned(),
            output_table: table.sql.clone(),
            is_utf8: facts.get(0),
        })
    }

    /// The group and the output table, then `more`.
    pub(super) fn parameters<'a>(&'a self, more: &[Parameter<'a>]) -> Vec<Parameter<'a>> {
        let job: [Parameter<'a>; 2] = [(&self.group, Pg::TEXT), (&self.output_table, Pg::TEXT)];
        [&job, more].concat()
    }

    pub(super) fn all(&self) -> Vec<Book<'_>> {
        const READ_WRITE: &[&str] = &["SELECT", "INSERT", "UPDATE"];
        let mut books = vec![
            Book {
                name: &self.offsets,
                config_key: "offset_table",
                columns: "committed_offset numeric NOT NULL, latest_offset numeric, batch_start timestamptz, batch_end timestamptz, \
                    cluster_id text NOT NULL, topic_id text NOT NULL, leader_epoch integer, owner text NOT NULL, \
                    owner_epoch bigint NOT NULL, generation bigint NOT NULL, finished boolean NOT NULL",
                added_columns: if self.has_shards { SHARD_COLUMNS } else { &[] },
                rights: READ_WRITE,
                key: Some(""),
                has_job_columns: true,
            },
            Book {
                name: &self.counters,
                config_key: "offset_table",
                columns: "name text NOT NULL, value bigint NOT NULL",
                added_columns: &[],
                rights: READ_WRITE,
                key: Some(", name"),
                has_job_columns: true,
            },
            Book {
                name: &self.rejects,
                config_key: "reject_table",
                columns: "message_offset numeric NOT NULL, part integer NOT NULL, reason text NOT NULL, payload bytea, \
                    message_key bytea, message_time timestamptz, headers bytea[], rejected_at timestamptz NOT NULL DEFAULT now()",
                added_columns: &[],
                rights: &["INSERT"],
                key: None,
                has_job_columns: true,
            },
        ];
        // It can have a row for every message, so its keys say whose they are in four bytes.
        books.extend(self.keys.as_ref().map(|name| Book {
            name,
            config_key: "output_table",
            columns: "key bytea PRIMARY KEY, latest bigint NOT NULL, earlier bigint[]",
            added_columns: &[],
            rights: &["SELECT", "INSERT", "DELETE"],
            key: None,
            has_job_columns: false,
        }));
        books
    }
}

impl Book<'_> {
    /// The definitions of the columns that `setup` has yet to add.
    pub(super) fn columns_to_add(&self, stored: &[String]) -> Vec<&str> {
        let is_stored = |column: &&str| stored.iter().any(|name| column.split(' ').next() == Some(name));
        self.added_columns.iter().copied().filter(|column| !is_stored(column)).collect()
    }

    /// The names of its columns, or `None` if the table does not exist.
    pub(super) fn stored_columns(&self, connection: &Connection) -> Result<Option<Vec<String>>> {
        let sql = "SELECT ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid)
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE quote_ident(nspname) || '.' || quote_ident(relname) = $1";
        Ok(connection.query(sql, &[(&self.name, Pg::TEXT)])?.first().map(|row| row.get(0)))
    }
}

pub(super) fn create_bookkeeping(postgres: &Postgres) -> Result<Vec<(String, bool)>> {
    let create = |book: Book<'_>| {
        let Book { name, columns, .. } = book;
        let is_new = book.stored_columns(&postgres.connection)?.is_none();
        if is_new {
            let (job, spread) = if book.has_job_columns {
                (format!("{JOB_COLUMNS}, "), "consumer_group")
            } else {
                (String::new(), "key")
            };
            // Greenplum's default storage may be one that locks the whole table for an update.
            let storage = if postgres.is_greenplum {
                format!("WITH (appendonly = false) DISTRIBUTED BY ({spread})")
            } else {
                String::new()
            };
            let key = book.key.map_or(String::new(), |more| format!(", PRIMARY KEY ({JOB_KEY}{more})"));
            let sql = format!(
                "CREATE TABLE IF NOT EXISTS {name} ({job}{columns}, format_version integer NOT NULL{key}) {storage}"
            );
            create(postgres, name, &sql)?;
        }
        let stored = book.stored_columns(&postgres.connection)?.unwrap_or_default();
        // A table of somebody else's is left alone, and is named by the check of access.
        if stored.iter().any(|column| column == "owner_epoch") {
            for column in book.columns_to_add(&stored) {
                let added = postgres.connection.execute(&format!("ALTER TABLE {name} ADD COLUMN {column}"));
                added.map_err(|error| error.context(format_args!("cannot add the column {column} to {name}")))?;
            }
        }
        Ok((name.to_owned(), is_new))
    };
    postgres.books.all().into_iter().map(create).collect()
}

fn select_all(inputs: &[Input], mappings: &[Mapping]) -> String {
    vet::over_no_rows(
        &mappings.iter().map(|mapping| format!("{}\n", mapping.sql)).collect::<Vec<_>>().join(", "),
        inputs,
    )
}

/// The server gives each column the type of its expression.
pub(super) fn create_output_table(
    postgres: &Postgres,
    inputs: &[Input],
    mappings: &[Mapping],
    key: &[Identifier],
) -> Result<()> {
    let name = &postgres.names.output_table;
    let list = |names: Vec<&Identifier>| {
        names.iter().map(|column| quote_identifier(&column.name)).collect::<Vec<_>>().join(", ")
    };
    let columns = list(mappings.iter().flat_map(|mapping| &mapping.columns).collect());
    let rows =
        if mappings.is_empty() { String::new() } else { format!("AS {} WITH NO DATA", select_all(inputs, mappings)) };
    postgres.connection.execute("BEGIN")?;
    create(postgres, name, &format!("CREATE TABLE {name} ({columns}) {rows}"))?;
    if !key.is_empty() {
        create(postgres, name, &format!("ALTER TABLE {name} ADD PRIMARY KEY ({})", list(key.iter().collect())))?;
    }
    postgres.connection.execute("COMMIT")
}

pub(super) fn result_columns(
    connection: &Connection,
    inputs: &[Input],
    mappings: &[Mapping],
) -> Result<Vec<(String, Type)>> {
    // Within a transaction, a pooler keeps the statement's name on one connection.
    connection.execute("BEGIN")?;
    let statement = connection.run(connection.client.prepare(&select_all(inputs, mappings)))?;
    let types: Vec<(u32, i32)> =
        statement.columns().iter().map(|column| (column.type_().oid(), column.type_modifier())).collect();
    drop(statement);
    connection.execute("ROLLBACK")?;
    let names = mappings.iter().flat_map(|mapping| &mapping.columns);
    names.zip(types).map(|(name, (id, modifier))| Ok((name.name.clone(), type_of(connection, id, modifier)?))).collect()
}

fn create(postgres: &Postgres, name: &str, sql: &str) -> Result<()> {
    let created = postgres.connection.query(sql, &[]).map(drop);
    created.map_err(|error| match error.message.strip_prefix("permission denied for schema ") {
        Some(schema) => {
            let grant = format!(
                "GRANT CREATE ON SCHEMA {} TO {};",
                quote_identifier(schema),
                quote_identifier(&postgres.database.user)
            );
            Error::new(
                error.kind,
                format!("cannot create table {name}: {error}. Have an administrator run:\n  {grant}"),
            )
        }
        None => error.context(format_args!("cannot create table {name}")),
    })
}
