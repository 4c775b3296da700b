//! Has the server compute single values, and hands them back as cells of a row.

use std::sync::Arc;

use futures_util::future::join3;
use tokio_postgres::Client;

use super::catalog::ADDED;
use super::connection::{Connection, PgResult};
use super::encode::{self, Columns};
use super::loader::TableLoader;
use super::{abandoned, defaults, sqlstate};
use crate::model::{Error, ErrorKind, Question, Result, Type, quote_identifier};
use crate::sink::{Answer, Oracle};

/// The value of `sql` for each of `rows`, as a cell of `field`.
pub(super) async fn cells(
    client: &Client,
    loader: &TableLoader,
    field: usize,
    sql: &str,
    rows: &Columns,
) -> PgResult<Vec<Vec<u8>>> {
    /// A record starts with its count of cells, and each cell with its type.
    const RECORD_HEADER: usize = 8;
    /// Where in an array's cell the type of its elements is.
    const ELEMENT_ID: std::ops::Range<usize> = 12..16;
    let ty = &loader.layout.field(field).ty;
    let as_text = if loader.sends_as_text(field) { "::text" } else { "" };
    // As bytea, the value needs no look-up of its type, and is already in the binary format.
    let sql = format!("SELECT record_send(ROW(({sql})::{}{as_text})) FROM {}", ty.unbounded(), rows.subquery);
    let cell = |row: &tokio_postgres::Row| {
        let mut cell = row.get::<_, &[u8]>(0)[RECORD_HEADER..].to_vec();
        if let (Type::Array(_), "", Some(id)) = (ty, as_text, cell.get_mut(ELEMENT_ID)) {
            id.copy_from_slice(&loader.element_id(field).to_be_bytes());
        }
        cell
    };
    Ok(client.query_typed(&sql, &rows.parameters()).await?.iter().map(cell).collect())
}

pub(super) struct PostgresOracle {
    pub connection: Connection,
    pub loader: Arc<TableLoader>,
}

impl PostgresOracle {
    fn ask(&self, field: usize, questions: &[&Question]) -> Result<PgResult<Vec<Vec<u8>>>> {
        let fallback = self.loader.layout.field(field).fallback.as_ref();
        let fallback = fallback.ok_or_else(|| Error::new(ErrorKind::Other, "a value has no SQL to compute it"))?;
        let mut rows =
            Columns::new(fallback.inputs.iter().map(|input| (input.name.as_str(), &input.ty)), questions.len());
        for question in questions {
            for ((out, value), input) in rows.ends().zip(&question.inputs).zip(&fallback.inputs) {
                encode::put_value(value, &input.ty, 0, out);
            }
        }
        let client = &self.connection.client;
        let begin = client.batch_execute(if fallback.in_utc { "BEGIN; SET LOCAL TimeZone = 'UTC'" } else { "BEGIN" });
        let all =
            join3(begin, cells(client, &self.loader, field, &fallback.sql, &rows), client.batch_execute("ROLLBACK"));
        let (begun, cells, ended) = self.connection.attempt(all)?;
        Ok(begun.and(ended).and(cells))
    }
}

impl Oracle for PostgresOracle {
    /// One bad value fails the whole query, so a failed list is asked again in halves.
    fn answer(&mut self, questions: &[&Question]) -> Result<Vec<Answer>> {
        let Some(first) = questions.first() else {
            return Ok(Vec::new());
        };
        let error = match self.ask(first.field, questions)? {
            Ok(cells) => return Ok(cells.into_iter().map(Ok).collect()),
            Err(error) => error,
        };
        let reason =
            sqlstate::row_fault(&error, self.loader.layout.hides_values).ok_or_else(|| sqlstate::to_error(&error))?;
        if questions.len() == 1 {
            return Ok(vec![Err(reason)]);
        }
        let (front, back) = questions.split_at(questions.len() / 2);
        Ok([self.answer(front)?, self.answer(back)?].concat())
    }

    fn render(&mut self, row: &[u8], is_deletion: bool) -> Result<Result<String, String>> {
        let (client, loader) = (&self.connection.client, &*self.loader);
        self.connection.execute("BEGIN READ ONLY")?;
        let shown = self.connection.attempt(async {
            let mut shown = Vec::new();
            for stretch in defaults::stretches(client, loader, &[row.to_vec().into()], 1).await? {
                let columns = stretch.columns(loader);
                shown = client
                    .query_typed(
                        &loader.show(&loader.selection(&stretch.fields, &columns, is_deletion)),
                        &columns.parameters(),
                    )
                    .await?;
            }
            Ok(shown.first().map_or("{}".into(), |row| row.get(0)))
        })?;
        self.connection.execute("ROLLBACK")?;
        shown.map(Ok).or_else(|error| {
            sqlstate::row_fault(&error, loader.layout.hides_values).map(Err).ok_or_else(|| sqlstate::to_error(&error))
        })
    }

    fn add_columns(&mut self, columns: &[(String, Type)]) -> Result<()> {
        let (table, books) = (&self.loader.relation.sql, &self.loader.books);
        let add = |(name, ty): &(String, Type)| {
            let name = quote_identifier(name);
            format!("ALTER TABLE {table} ADD COLUMN {name} {ty}; COMMENT ON COLUMN {table}.{name} IS '{ADDED}';")
        };
        let sql = format!(
            "{}; {} COMMIT",
            abandoned::begin(&books.job_id, books.version),
            columns.iter().map(add).collect::<String>()
        );
        self.connection.execute(&sql).map_err(|error| error.context(format_args!("cannot add a column to {table}")))
    }
}
