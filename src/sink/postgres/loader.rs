//! How one layout's rows reach the table: by COPY where they are ready, else by INSERT ... SELECT.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio_postgres::Client;

use super::catalog::Relation;
use super::connection::{Connection, PgResult};
use super::encode::{self, Columns};
use super::oracle::PostgresOracle;
use super::schema::Books;
use super::writer::PostgresWriter;
use super::{Postgres, keys, vet};
use crate::config::Database;
use crate::model::{Encoder, Field, Input, Layout, Origin, Result, Size, Type, Value};
use crate::sink::{Defaults, Loader, Oracle, Writer};

pub(super) struct TableLoader {
    database: Database,
    pub books: Books,
    pub relation: Relation,
    pub layout: Layout,
    /// Why COPY will not do.
    pub needs_insert: Option<&'static str>,
    /// For each field, the column that it fills, if it fills one as it is.
    pub columns: Vec<Option<usize>>,
    /// For each output and each of its columns, the cast that makes text fit it.
    pub casts: Vec<Vec<String>>,
    /// A mapping returns a set, so the count of rows says nothing about the messages.
    pub multiplies_rows: bool,
}

impl TableLoader {
    pub(super) fn new(postgres: &Postgres, layout: &Layout) -> Result<Self> {
        let relation = postgres.relation()?.clone();
        let mut columns = vec![None; layout.fields.len() + layout.asides.len()];
        let mut is_ready = true;
        for output in &layout.outputs {
            if let Origin::Field(field) = output.origin {
                columns[field] = Some(output.columns[0]);
            }
            is_ready &= matches!(output.origin, Origin::Field(field) if layout.fields[field].ty == relation.table.columns[output.columns[0]].ty && layout.fields[field].ty.is_known());
        }
        let obstacles = [
            (!layout.match_fields.is_empty(), "rows replace those with the same match columns"),
            (layout.is_preview, "this is a preview"),
            (!is_ready, "the database computes some values"),
            (relation.is_view, "the target is a view"),
            (relation.has_row_security, "row-level security applies"),
            (relation.has_rules, "the table has rules"),
        ];
        Ok(Self {
            database: postgres.database.clone(),
            books: postgres.books.clone(),
            needs_insert: obstacles.iter().find(|(applies, _)| *applies).map(|(_, why)| *why),
            layout: layout.clone(),
            casts: Vec::new(),
            multiplies_rows: false,
            relation,
            columns,
        })
    }

    /// Gives what keeps the rows from going in.
    pub(super) fn plan(&mut self, connection: &Connection) -> Result<Vec<String>> {
        let mut problems = Vec::from_iter(self.relation.unfit.map(|why| format!("{} {why}", self.relation.sql)));
        if self.needs_insert.is_none() {
            return Ok(problems);
        }
        let plan = async |output| vet::objection(self.plan_output(&connection.client, output).await);
        let planned = connection.run(try_join_all((0..self.layout.outputs.len()).map(&plan)))?;
        for (output, outcome) in self.layout.outputs.iter().zip(planned) {
            match outcome {
                Ok((casts, is_set)) => {
                    self.casts.push(casts);
                    self.multiplies_rows |= is_set;
                }
                Err(objection) => {
                    problems.push(format!("column {}: {objection}", self.column_list(output.columns.iter().copied())))
                }
            }
        }
        if problems.is_empty() && self.match_columns().next().is_some() && !self.layout.is_preview {
            let fields: Vec<usize> = (0..self.layout.fields.len()).collect();
            let no_rows = Columns::new(self.layout.fields.iter().map(named), 0);
            let upsert = format!("EXPLAIN {}", self.upsert(&self.selection(&fields, &no_rows, false)));
            let objection = connection
                .run(async { vet::objection(connection.client.query_typed(&upsert, &no_rows.parameters()).await) })?
                .err();
            let index =
                format!("CREATE UNIQUE INDEX ON {} ({})", self.relation.sql, self.column_list(self.match_columns()));
            problems.extend(objection.map(|why| {
                if why.contains("no unique") {
                    format!("match_columns need a unique index; run: {index}")
                } else {
                    format!("upsert: {why}")
                }
            }));
        }
        Ok(problems)
    }

    /// Finds an output's casts and whether it returns a set, by having the server plan an INSERT of that output alone.
    async fn plan_output(&self, client: &Client, index: usize) -> PgResult<(Vec<String>, bool)> {
        let output = &self.layout.outputs[index];
        let is_text = match &output.origin {
            Origin::Field(field) => vec![self.layout.fields[*field].ty.is_text()],
            Origin::Sql(sql) => {
                let inputs =
                    self.layout.fields.iter().map(|field| Input { name: field.name.clone(), ty: field.ty.clone() });
                vet::text_results(client, sql, output.columns.len(), &inputs.collect::<Vec<_>>()).await?
            }
        };
        // With no length in the cast, it is the column that checks one, and it never cuts.
        let cast = |(column, is_text): (&usize, bool)| match &self.relation.table.columns[*column].ty {
            ty if is_text && !ty.is_text() => format!("::{}", ty.unbounded()),
            _ => String::new(),
        };
        let casts: Vec<String> = output.columns.iter().zip(is_text).map(cast).collect();
        let no_rows = Columns::new(self.layout.fields.iter().map(named), 0);
        let selection = self.selection_of([(index, &casts)].into_iter(), &no_rows);
        let insert = if self.layout.is_preview { self.show(&selection) } else { self.insert(&selection) };
        let plan = client.query_typed(&format!("EXPLAIN {insert}"), &no_rows.parameters()).await?;
        // One such step turns the arrays into rows.
        Ok((casts, plan.iter().filter(|line| line.get::<_, &str>(0).contains("ProjectSet")).count() > 1))
    }

    /// An array parameter cannot hold arrays, so an INSERT gets them as text.
    pub(super) fn sends_as_text(&self, field: usize) -> bool {
        self.needs_insert.is_some() && matches!(self.layout.field(field).ty, Type::Array(_) | Type::Enum(_))
    }

    pub(super) fn element_id(&self, field: usize) -> u32 {
        self.columns[field].map_or(0, |column| self.relation.element_ids[column])
    }
}

pub(super) fn named(field: &Field) -> (&str, &Type) {
    (&field.name, &field.ty)
}

impl Encoder for TableLoader {
    fn start_row(&self, out: &mut Vec<u8>) {
        out.extend((self.layout.fields.len() as u16).to_be_bytes());
    }

    fn write_value(&self, field: usize, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Box<str>> {
        let ty = &self.layout.field(field).ty;
        match value {
            Value::Array(_) if self.sends_as_text(field) => encode::put_bytes(value.to_string().as_bytes(), out),
            Value::Array(elements) => encode::put_array(elements, ty.element(), self.element_id(field), out),
            _ => encode::put_value(value, ty, 0, out),
        };
        Ok(())
    }

    fn write_absent(&self, _: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(&encode::ABSENT);
    }

    fn key(&self, row: &[u8], fields: &[usize], key: &mut Vec<u8>) -> bool {
        key.clear();
        fields
            .iter()
            .all(|field| keys::put_comparable(encode::cell(row, *field), &self.layout.fields[*field].ty, key).is_some())
    }
}

impl Loader for TableLoader {
    fn defaults(&self) -> Defaults {
        // Each COPY costs the server over a millisecond before its first row.
        Defaults { batch: Size { messages: 50_000, bytes: 10 << 20 }, interval: Duration::ZERO, writers: 2 }
    }

    fn method(&self) -> String {
        self.needs_insert.map_or("binary COPY".into(), |why| format!("INSERT ... SELECT, because {why}"))
    }

    fn writer(self: Arc<Self>) -> Result<Box<dyn Writer>> {
        Ok(Box::new(PostgresWriter::new(Connection::open(&self.database)?, self)))
    }

    fn oracle(self: Arc<Self>) -> Result<Box<dyn Oracle>> {
        Ok(Box::new(PostgresOracle { connection: Connection::open(&self.database)?, loader: self }))
    }
}
