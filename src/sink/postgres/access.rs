//! Whether the job's tables are there, are ours, and may be written.

use tokio_postgres::types::Type as Pg;

use super::Postgres;
use super::catalog::{FAMILY, Relation};
use super::connection::Connection;
use super::schema::Book;
use crate::model::{Error, ErrorKind, Result, quote_identifier};

pub(super) fn check(postgres: &Postgres) -> Result<()> {
    let connection = &postgres.connection;
    let session =
        connection.query_one("SELECT current_setting('transaction_read_only')::bool, current_user::text", &[])?;
    if session.get(0) {
        return Err(Error::new(ErrorKind::TargetDown, "the database is read-only"));
    }
    let user = quote_identifier(session.get(1));
    let mut problems = Vec::new();
    let mut needs = |table: &str, rights: &[&str]| {
        let sql = "SELECT string_agg(r, ', ') FROM unnest($2) r WHERE NOT CASE r WHEN 'DELETE' THEN has_table_privilege($1, r) ELSE has_any_column_privilege($1, r) END";
        let lacking: Option<String> =
            connection.query_one(sql, &[(&table, Pg::TEXT), (&rights, Pg::TEXT_ARRAY)])?.get(0);
        problems.extend(
            lacking
                .map(|rights| format!("a right is missing; have the owner run: GRANT {rights} ON {table} TO {user}")),
        );
        Ok(())
    };
    let mut unusable = Vec::new();
    for book in postgres.books.all() {
        match unusable_book(connection, &book, postgres.books.section)? {
            Some(problem) => unusable.push(problem),
            None => needs(book.name, book.rights)?,
        }
    }
    if let Some(relation) = &postgres.relation {
        needs(&relation.sql, if postgres.upserts { &["SELECT", "INSERT", "UPDATE", "DELETE"] } else { &["INSERT"] })?;
    }
    let kind = if unusable.is_empty() { ErrorKind::Target } else { ErrorKind::Config };
    Error::all_of(kind, &[unusable, problems].concat())
}

fn unusable_book(connection: &Connection, book: &Book<'_>, section: &str) -> Result<Option<String>> {
    let Book { name, config_key, .. } = book;
    let Some(stored) = book.stored_columns(connection)? else {
        return Ok(Some(format!("table {name} does not exist; run `dgkafka setup`")));
    };
    let mut wanted = book.columns.split(", ").filter_map(|column| column.split(' ').next());
    let lacking = wanted.find(|column| !stored.iter().any(|other| other == column));
    let foreign = lacking.map(|column| format!("table {name} was not made by this program (it has no column {column}); name another in {section}.output.{config_key}"));
    let to_add = book.columns_to_add(&stored);
    Ok(foreign.or(to_add.first().map(|column| format!("table {name} lacks the column {column}; run `dgkafka setup`"))))
}

/// A user who cannot see every row goes by the size on disk.
pub(super) fn may_have_rows(connection: &Connection, relation: &Relation) -> Result<bool> {
    let table = &relation.sql;
    let sql = format!(
        "{FAMILY} SELECT has_any_column_privilege($1, 'SELECT'), (SELECT sum(pg_relation_size(member)) > 0 FROM family)"
    );
    let row = connection.query_one(&sql, &[(table, Pg::TEXT)])?;
    if row.get(0) && !relation.has_row_security {
        return Ok(connection.query_one(&format!("SELECT EXISTS (SELECT 1 FROM {table})"), &[])?.get(0));
    }
    Ok(relation.is_view || row.get(1))
}
