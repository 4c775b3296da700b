//! What the system catalogs say about tables and types.

use std::sync::Arc;

use tokio_postgres::types::Type as Pg;

use super::connection::Connection;
use crate::model::{
    Column, ColumnDefault, EnumType, Error, NamedType, Result, Table, TableName, Type, quote_identifier, quote_literal,
};

/// A name with its schema, whether or not the table exists yet.
pub(super) struct Resolved {
    pub name: TableName,
    /// Quoted only where it must be. Stored offsets know the output table by this.
    pub sql: String,
    pub exists: bool,
}

pub(super) fn resolve(connection: &Connection, name: &TableName) -> Result<Resolved> {
    let sql = "
        WITH found AS (
            SELECT c.relname::text, n.nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relname IN ($2::name, $3::name) AND coalesce(n.nspname = $1::name, pg_table_is_visible(c.oid)))
        SELECT schema, quote_ident(schema) || '.' || quote_ident($2), EXISTS (SELECT 1 FROM found WHERE relname = $2), EXISTS (SELECT 1 FROM found)
        FROM (SELECT coalesce((SELECT nspname FROM found WHERE relname = $2), $1, current_schema()::text, 'public') AS schema) chosen";
    let table = &name.table;
    let row = connection.query_one(
        sql,
        &[(&name.schema.as_ref().map(|it| &it.name), Pg::TEXT), (&table.name, Pg::TEXT), (&table.as_written, Pg::TEXT)],
    )?;
    let (exists, exists_as_written): (bool, bool) = (row.get(2), row.get(3));
    if exists_as_written && !exists {
        let quoted = quote_identifier(&table.as_written);
        return Err(Error::config(format!(
            "SQL reads {} as {}; to mean the table {quoted}, write it as '{quoted}'",
            table.as_written, table.name
        )));
    }
    Ok(Resolved {
        name: TableName { schema: Some(crate::model::Identifier::exactly(row.get(0))), table: table.clone() },
        sql: row.get(1),
        exists,
    })
}

/// The output table.
#[derive(Clone, Default)]
pub(super) struct Relation {
    pub sql: String,
    pub table: Table,
    /// For each column that is an array, the type id that its elements must carry.
    pub element_ids: Vec<u32>,
    pub is_view: bool,
    pub has_row_security: bool,
    pub has_rules: bool,
    /// Why rows and offsets could not commit together.
    pub unfit: Option<&'static str>,
    /// A query whose answer changes with any change to the above, and its answer.
    pub fingerprint_sql: String,
    pub fingerprint: String,
}

/// The comment on a column that `add_columns` made, by which its limit counts them.
pub(super) const ADDED: &str = "Added by dgkafka.";

/// SQL that starts a query with `family`: the table `$1` and all that inherit from it.
pub(super) const FAMILY: &str = "WITH RECURSIVE family(member) AS (
    SELECT $1::regclass::oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = member)";

impl Relation {
    pub(super) fn describe(connection: &Connection, sql: &str, version: i32) -> Result<Self> {
        // Each commit plans this anew. A change of default also writes the row in pg_attribute.
        let fingerprint_sql = format!(
            "SELECT concat(c.oid, ' ', c.xmin,
                ARRAY(SELECT xmin::text FROM pg_attribute WHERE attrelid = c.oid ORDER BY attnum),
                ARRAY(SELECT xmin::text FROM pg_trigger WHERE tgrelid = c.oid ORDER BY tgname))
            FROM pg_class c WHERE c.oid = {}::regclass",
            quote_literal(sql)
        );
        // Taken first, so that a change while the rest is read shows as a change.
        let fingerprint = connection.query_one(&fingerprint_sql, &[])?.get(0);
        let row_security = if version >= 90500 { "row_security_active(c.oid)" } else { "false" };
        let facts = format!(
            "{FAMILY} SELECT c.relkind::text, {row_security},
                EXISTS (SELECT 1 FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '3'),
                EXISTS (SELECT 1 FROM pg_trigger JOIN family ON tgrelid = member WHERE tgtype::int & 7 = 7),
                EXISTS (SELECT 1 FROM pg_class JOIN family ON oid = member WHERE relpersistence <> 'p' AND relkind = 'r'),
                EXISTS (SELECT 1 FROM pg_class JOIN family ON oid = member WHERE relkind = 'f')
            FROM pg_class c WHERE c.oid = $1::regclass"
        );
        let facts = connection.query_one(&facts, &[(&sql, Pg::TEXT)])?;
        let (kind, has_rules, has_before_trigger): (&str, bool, bool) = (facts.get(0), facts.get(2), facts.get(3));
        let unfit = match kind {
            _ if facts.get(4) => Some(
                "is UNLOGGED, or has a part that is, so a crash would empty it behind the stored offsets; run ALTER TABLE ... SET LOGGED",
            ),
            _ if facts.get(5) => Some(
                "is a foreign table, or has a part that is, so its rows would not commit with the offsets; load its server directly",
            ),
            "r" | "p" | "v" => None,
            _ => Some("is neither a table nor a view"),
        };
        let is_view = kind == "v";
        let (columns, element_ids) =
            columns(connection, sql, version, is_view, has_rules || has_before_trigger)?.into_iter().unzip();
        let (sql, table) = (sql.to_owned(), Table { columns });
        Ok(Self {
            sql,
            table,
            element_ids,
            is_view,
            has_row_security: facts.get(1),
            has_rules,
            unfit,
            fingerprint_sql,
            fingerprint,
        })
    }
}

fn columns(
    connection: &Connection,
    table: &str,
    version: i32,
    is_view: bool,
    rows_can_change: bool,
) -> Result<Vec<(Column, u32)>> {
    let identity = if version >= 100_000 { "a.attidentity::text" } else { "''::text" };
    let generated = if version >= 120_000 { "a.attgenerated <> ''" } else { "false" };
    let sql = format!(
        "SELECT a.attname::text, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod), t.typelem, a.attnotnull,
            pg_get_expr(d.adbin, d.adrelid), {identity}, {generated},
            (SELECT s FROM pg_get_serial_sequence($1, a.attname::text) s WHERE has_sequence_privilege(s, 'USAGE')),
            coalesce(col_description(a.attrelid, a.attnum) LIKE '{ADDED}%', false)
        FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
        WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"
    );
    let column = |row: &tokio_postgres::Row| {
        let described = match Type::built_in(row.get(3)) {
            Some(ty) => Described::plain(ty, row.get(4)),
            None => describe_type(connection, row.get(1), row.get(2))?,
        };
        let sequence = row.get::<_, Option<&str>>(9).map(|name| format!("nextval({})", quote_literal(name)));
        let default = match (row.get(7), row.get::<_, Option<String>>(6).or(described.default)) {
            (identity, _) if identity == "a" || row.get(8) => ColumnDefault::Generated,
            ("d", _) => sequence.map_or(ColumnDefault::Hidden, ColumnDefault::Sql),
            (_, Some(sql)) => ColumnDefault::Sql(sql),
            // The table beneath a view may have one.
            _ if is_view => ColumnDefault::Hidden,
            _ => ColumnDefault::None,
        };
        let refuses_null = described.is_not_null || row.get(5) && !rows_can_change;
        Ok((
            Column {
                environment: None,
                name: row.get(0),
                ty: described.ty,
                type_id: row.get(1),
                refuses_null,
                default,
                was_added: row.get(10),
            },
            described.element_id,
        ))
    };
    connection.query(&sql, &[(&table, Pg::TEXT)])?.iter().map(column).collect()
}

struct Described {
    ty: Type,
    element_id: u32,
    is_constrained: bool,
    is_not_null: bool,
    default: Option<String>,
}

impl Described {
    fn plain(ty: Type, element_id: u32) -> Self {
        Self { ty, element_id, is_constrained: false, is_not_null: false, default: None }
    }
}

fn describe_type(connection: &Connection, id: u32, modifier: i32) -> Result<Described> {
    let sql =
        "SELECT format_type(oid, $2), format_type(oid, -1), typtype::text, typelem, typbasetype, typtypmod, typnotnull,
            pg_get_expr(typdefaultbin, 0), EXISTS (SELECT 1 FROM pg_constraint WHERE contypid = $1),
            ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = $1)
        FROM pg_type WHERE oid = $1";
    let row = connection.query_one(sql, &[(&id, Pg::OID), (&modifier, Pg::INT4)])?;
    let (name, element_id): (String, u32) = (row.get(1), row.get(3));
    Ok(match (Type::built_in(row.get(0)), row.get(2)) {
        (Some(ty), _) => Described::plain(ty, element_id),
        (_, "e") => Described::plain(
            Type::Enum(Arc::new(EnumType { name, labels: row.get::<_, Vec<String>>(9).into_iter().collect() })),
            0,
        ),
        (_, "d") => {
            let base = describe_type(connection, row.get(4), row.get(5))?;
            let is_not_null = base.is_not_null || row.get(6);
            let is_constrained = base.is_constrained || is_not_null || row.get(8);
            Described { is_constrained, is_not_null, default: row.get(7), ..base }
        }
        _ if name.ends_with("[]") => {
            let element = describe_type(connection, element_id, modifier)?;
            let ty = match element.ty {
                Type::Array(_) => Type::Other(name),
                other => Type::Array(Box::new(other)),
            };
            Described { is_constrained: element.is_constrained, ..Described::plain(ty, element_id) }
        }
        _ => Described::plain(Type::Other(name), 0),
    })
}

pub(super) fn type_of(connection: &Connection, id: u32, modifier: i32) -> Result<Type> {
    Ok(describe_type(connection, id, modifier)?.ty)
}

pub(super) fn named_type(connection: &Connection, name: &str) -> Result<NamedType> {
    let type_id = connection.query_one("SELECT $1::regtype::oid", &[(&name, Pg::TEXT)])?.get(0);
    let Described { ty, is_constrained, .. } = describe_type(connection, type_id, -1)?;
    let unbounded_name =
        if ty.is_known() && !ty.element().is_text() { name.to_owned() } else { ty.unbounded().to_string() };
    // The look-up drops a modifier, so a name that has one is left to the server.
    let ty = if name.contains('(') { Type::Other(name.to_owned()) } else { ty };
    Ok(NamedType { ty, type_id, unbounded_name, is_constrained })
}
