//! A copy of the output table that stores nothing, by which the rows that it refuses are found.

use std::sync::{Mutex, PoisonError};

use super::connection::Connection;
use super::loader::TableLoader;
use super::sql::Place;
use crate::model::Result;

/// It is made when it is first needed. The writers share it, so it lasts as long as their loader.
#[derive(Default)]
pub(super) struct TrialTable(Mutex<Option<(Place, Connection)>>);

impl TrialTable {
    pub(super) fn get(&self, loader: &TableLoader) -> Result<Place> {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((table, _)) = &*made {
            return Ok(table.clone());
        }
        let (output, shard) = (&loader.books.output, loader.guarantee.shard.as_ref());
        let table = Place { name: format!("{}_dgkafka_trial", output.name), ..output.clone() };
        let why = format!("the table refuses a row, and finding it needs the scratch table {table}");
        let connection = loader.server.connect()?;
        let execute = |sql: String| connection.execute(&sql).map_err(|error| error.context(&why));
        execute(format!("CREATE OR REPLACE TABLE {table} AS {} ENGINE = Null", shard.unwrap_or(output)))?;
        // The copy has no keys, so a column stands in for the expressions in them.
        if let Some(keys) = loader.guarantee.computed_keys() {
            execute(format!(
                "ALTER TABLE {table} ADD COLUMN IF NOT EXISTS `table keys` String MATERIALIZED toString(tuple({keys}))"
            ))?;
        }
        Ok(made.insert((table, connection)).0.clone())
    }
}

impl Drop for TrialTable {
    fn drop(&mut self) {
        // One that is left behind holds no data, and the next trial replaces it.
        if let Ok(Some((table, connection))) = self.0.get_mut() {
            let _ = connection.execute(&format!("DROP TABLE IF EXISTS {table}"));
        }
    }
}
