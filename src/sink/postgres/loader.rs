//! How one layout's rows reach the table: by COPY where they are ready, else by INSERT ... SELECT.

use std::sync::Arc;
use std::time::Duration;

use bytes::BufMut;
use futures_util::future::try_join_all;
use tokio_postgres::Client;

use super::catalog::Relation;
use super::connection::{Connection, PgResult};
use super::encode::{self, Columns};
use super::oracle::PostgresOracle;
use super::schema::Books;
use super::writer::PostgresWriter;
use super::{Postgres, vet};
use crate::config::Database;
use crate::model::{Encoder, Field, Input, Layout, Origin, Result, Size, Type, Value, quote_identifier};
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
    casts: Vec<Vec<String>>,
    /// A mapping returns a set, so the count of rows says nothing about the messages.
    pub multiplies_rows: bool,
}

impl TableLoader {
    pub(super) fn new(postgres: &Postgres, layout: &Layout) -> Result<Self> {
        let relation = postgres.relation()?.clone();
        let mut columns = vec![None; layout.fields.len()];
        let mut is_ready = true;
        for output in &layout.outputs {
            if let Origin::Field(field) = output.origin {
                columns[field] = Some(output.columns[0]);
            }
            is_ready &= matches!(output.origin, Origin::Field(field) if layout.fields[field].ty == relation.table.columns[output.columns[0]].ty && layout.fields[field].ty.is_known());
        }
        let obstacles = [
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
        let insert = self.insert_of([(index, &casts)].into_iter(), &no_rows);
        let plan = client.query_typed(&format!("EXPLAIN {insert}"), &no_rows.parameters()).await?;
        // One such step turns the arrays into rows.
        Ok((casts, plan.iter().filter(|line| line.get::<_, &str>(0).contains("ProjectSet")).count() > 1))
    }

    fn column_list(&self, columns: impl Iterator<Item = usize>) -> String {
        let names = columns.map(|column| quote_identifier(&self.relation.table.columns[column].name));
        names.collect::<Vec<_>>().join(", ")
    }

    /// For rows that have just these fields.
    pub(super) fn copy_statement(&self, fields: &[usize]) -> String {
        let columns = self.column_list(fields.iter().filter_map(|field| self.columns[*field]));
        format!("COPY {} ({columns}) FROM STDIN (FORMAT binary)", self.relation.sql)
    }

    pub(super) fn insert_statement(&self, fields: &[usize], rows: &Columns) -> String {
        let is_given = |index: &usize| !matches!(self.layout.outputs[*index].origin, Origin::Field(field) if !fields.contains(&field));
        self.insert_of(self.casts.iter().enumerate().filter(|(index, _)| is_given(index)), rows)
    }

    fn insert_of<'a>(&self, outputs: impl Iterator<Item = (usize, &'a Vec<String>)>, rows: &Columns) -> String {
        let (mut columns, mut expressions, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, casts) in outputs {
            let output = &self.layout.outputs[index];
            expressions.push(match &output.origin {
                Origin::Field(field) => quote_identifier(&self.layout.fields[*field].name),
                Origin::Sql(sql) => format!("{sql}\n"),
            });
            for (column, cast) in output.columns.iter().zip(casts) {
                columns.push(*column);
                names.push(format!("c{column}"));
                values.push(format!("c{column}{cast}"));
            }
        }
        let (columns, expressions, names, values) =
            (self.column_list(columns.into_iter()), expressions.join(", "), names.join(", "), values.join(", "));
        format!(
            "INSERT INTO {} ({columns}) SELECT {values} FROM (SELECT {expressions} FROM {}) result({names})",
            self.relation.sql, rows.subquery
        )
    }

    /// An array parameter cannot hold arrays, so an INSERT gets them as text.
    pub(super) fn sends_as_text(&self, field: usize) -> bool {
        self.needs_insert.is_some() && matches!(self.layout.fields[field].ty, Type::Array(_) | Type::Enum(_))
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
        out.put_u16(self.layout.fields.len() as u16);
    }

    fn write_value(&self, field: usize, value: &Value<'_>, out: &mut Vec<u8>) {
        let ty = &self.layout.fields[field].ty;
        match value {
            Value::Array(_) if self.sends_as_text(field) => encode::put_bytes(value.to_string().as_bytes(), out),
            Value::Array(elements) => encode::put_array(elements, ty.element(), self.element_id(field), out),
            _ => encode::put_value(value, ty, 0, out),
        }
    }

    fn write_absent(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&encode::ABSENT);
    }
}

impl Loader for TableLoader {
    fn defaults(&self) -> Defaults {
        // Each COPY costs the server over a millisecond before its first row.
        Defaults { batch: Size { messages: 30_000, bytes: 8 << 20 }, interval: Duration::ZERO, writers: 2 }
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
