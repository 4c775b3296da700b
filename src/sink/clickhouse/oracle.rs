//! What the making of rows asks of the server. It works out no values: every mapping is compiled.

use std::sync::Arc;

use super::catalog::ADDED;
use super::codes;
use super::connection::Connection;
use super::kind::spelling_for;
use super::loader::TableLoader;
use super::sql::{column, list, literal};
use crate::model::{Error, Question, Result, Type};
use crate::sink::{Answer, Oracle};

pub(super) struct ClickHouseOracle {
    pub connection: Connection,
    pub loader: Arc<TableLoader>,
}

impl Oracle for ClickHouseOracle {
    fn answer(&mut self, questions: &[&Question]) -> Result<Vec<Answer>> {
        Ok(vec![Err("ClickHouse runs no mappings".into()); questions.len()])
    }

    fn render(&mut self, row: &[u8], _: bool) -> Result<Result<String, String>> {
        let cells = self.loader.targets.iter().zip(self.loader.cells(row));
        let (columns, values): (Vec<String>, Vec<&[u8]>) = cells
            .filter_map(|(target, cell)| Some((format!("{} {}", column(&target.name), target.spelled), cell?)))
            .unzip();
        if columns.is_empty() {
            return Ok(Ok("{}".into()));
        }
        let sql = format!(
            "SELECT * FROM format(RowBinary, {}, unhex('{}'))",
            literal(&list(columns)),
            hex::encode(values.concat())
        );
        match self.connection.bytes(&sql, "JSONEachRow") {
            Err(error) if codes::may_be_a_rows_fault(&error) => {
                Ok(Err(codes::row_fault(&error, self.loader.hides_values).0))
            }
            answer => Ok(Ok(String::from_utf8_lossy(&answer?).trim().to_owned())),
        }
    }

    fn add_columns(&mut self, columns: &[(String, Type)]) -> Result<()> {
        let table = &self.loader.books.output;
        if let Some(shard) = &self.loader.guarantee.shard {
            let names = list(columns.iter().map(|(name, _)| column(name)));
            return Err(Error::config(format!(
                "add_columns cannot change the Distributed table {table}; add {names} to it and to {shard}"
            )));
        }
        let addition = |(name, ty): &(String, Type)| {
            format!("ADD COLUMN IF NOT EXISTS {} {} COMMENT '{ADDED}'", column(name), spelling_for(ty))
        };
        let added = self.connection.execute(&format!("ALTER TABLE {table} {}", list(columns.iter().map(addition))));
        added.map_err(|error| error.context(format_args!("cannot add columns to {table}")))
    }
}
