//! The kinds of database that a job can load.

use super::{ClickHouse, Database, Job, Topic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Postgres,
    ClickHouse,
}

impl Target {
    pub(crate) fn database(self) -> Database {
        match self {
            Self::Postgres => Database::new(),
            Self::ClickHouse => Database::in_clickhouse(ClickHouse::shared()),
        }
    }

    /// With no table yet.
    pub(crate) fn job(self, partitions: i32) -> Job {
        Job::of(self.database(), Topic::new(partitions))
    }

    /// Words of the first request with which a batch writes.
    pub(crate) fn first_write(self) -> &'static str {
        match self {
            Self::Postgres => "BEGIN",
            Self::ClickHouse => "query=INSERT",
        }
    }

    /// What follows the columns in `CREATE TABLE`.
    pub(crate) fn storage(self) -> &'static str {
        match self {
            Self::Postgres => "",
            Self::ClickHouse => "ENGINE MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 1000",
        }
    }
}
