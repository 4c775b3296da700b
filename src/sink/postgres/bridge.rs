//! Creates the bridge's relations, replacing only what an earlier `setup` made.

use md5::{Digest, Md5};
use tokio_postgres::types::Type as Pg;

use super::Postgres;
use super::bridge_sql::{Definitions, Object};
use super::catalog::{Resolved, resolve};
use super::connection::Connection;
use crate::config::{Bridge, MessageFormat, is_loopback};
use crate::model::{Error, ErrorKind, Result, TableName, quote_identifier, quote_literal};
use crate::sink::BridgeAccess;

const OFFSETS: &str = "the offsets of all jobs";
/// Starts the comment on each of our objects. What it serves and a digest of the definitions follow.
const MARK: &str = "dgkafka bridge";

fn digest(text: &str) -> String {
    hex::encode(&Md5::digest(text)[..8])
}

pub(super) fn identity(postgres: &Postgres, bridge: &Bridge) -> Result<[String; 3]> {
    let sql =
        "SELECT concat(oid, ' ', datname), current_user::text FROM pg_database WHERE datname = current_database()";
    let row = postgres.connection.query_one(sql, &[])?;
    let database = digest(row.get(0));
    let login = digest(&format!("{database} {}", row.get::<_, &str>(1)));
    let tables = [&bridge.read_table, &bridge.write_table].map(|name| name.as_ref().map(ToString::to_string));
    let job = digest(&format!(
        "{:?}",
        (&postgres.names.group, &postgres.names.output_table, &postgres.topics, &bridge.mount, tables)
    ));
    Ok([database, format!("sql_{login}"), format!("sql_{login}_{job}")])
}

/// Gives the name of each relation that users see, and whether it is new.
pub(super) fn create(
    postgres: &Postgres,
    bridge: &Bridge,
    format: &MessageFormat,
    access: &BridgeAccess,
) -> Result<Vec<(String, bool)>> {
    let connection = &postgres.connection;
    require_wrapper(connection)?;
    let server = format!("xdrive_{}", digest(&format!("{} {} {}", bridge.host, bridge.port, access.login)));
    let definitions = Definitions { server: &server, job: &access.job, format, version: postgres.version };
    let resolved = |name: &Option<TableName>| name.as_ref().map(|name| Ok(resolve(connection, name)?.name)).transpose();
    let groups = [
        resolved(&bridge.read_table)?.map(|name| (definitions.read_tables(&name), false)),
        resolved(&bridge.write_table)?.map(|name| (definitions.write_table(&name), false)),
        resolved(&bridge.offset_table)?.map(|name| (definitions.offset_tables(&name, &postgres.books.offsets), true)),
    ];
    connection.execute("BEGIN")?;
    create_server(connection, &server, bridge, access)?;
    let mut relations = Vec::new();
    for (objects, is_shared) in groups.iter().flatten() {
        let topics = format!("topic {} of mount {}", postgres.topics.join(", "), bridge.mount);
        let is_new = replace(connection, objects, if *is_shared { OFFSETS } else { &topics })?;
        for object in objects.iter().filter(|object| !object.name.table.name.starts_with("_xdrive_")) {
            relations.push((resolve(connection, &object.name)?.sql, is_new));
        }
    }
    connection.execute("COMMIT")?;
    probe(connection, bridge).map(|()| relations)
}

/// Starting a scan is enough to make the database log in.
pub(super) fn probe(connection: &Connection, bridge: &Bridge) -> Result<()> {
    let Some(table) = bridge.read_table.as_ref().or(bridge.write_table.as_ref()).or(bridge.offset_table.as_ref())
    else {
        return Ok(());
    };
    connection.execute(&format!("SELECT 1 FROM {table} LIMIT (SELECT 0)")).map_err(|error| {
        let (host, port) = (&bridge.host, bridge.port);
        Error::new(ErrorKind::Target, format!("the database cannot use xdrive at {host}:{port} ({error}); see that it runs, that the database can reach that address, and that `dgkafka setup` has run since it was deployed"))
    })
}

fn require_wrapper(connection: &Connection) -> Result<()> {
    let sql = "SELECT (SELECT has_foreign_data_wrapper_privilege(oid, 'USAGE') FROM pg_foreign_data_wrapper WHERE fdwname = 'postgres_fdw'),
        current_user::text, current_database()::text";
    let row = connection.query_one(sql, &[])?;
    let grant = format!("GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO {};", quote_identifier(row.get(1)));
    let install = "CREATE EXTENSION IF NOT EXISTS postgres_fdw;";
    let (why, statements) = match row.get(0) {
        Some(true) => return Ok(()),
        Some(false) => ("this user may not use it".to_owned(), grant),
        None => match connection.execute(install) {
            Ok(()) => return Ok(()),
            Err(error) => (error.message, format!("{install}\n  {grant}")),
        },
    };
    let database: &str = row.get(2);
    Err(Error::new(
        ErrorKind::Target,
        format!(
            "the ext_* tables need postgres_fdw, but {why}. Have an administrator run this in database {database}:\n  {statements}"
        ),
    ))
}

/// The start-up cost keeps the planner from reading a topic once for each row of a join.
///
/// The mapping is for PUBLIC, so that a right to a table is all that another role needs.
fn create_server(connection: &Connection, server: &str, bridge: &Bridge, access: &BridgeAccess) -> Result<()> {
    if connection.query("SELECT 1 FROM pg_foreign_server WHERE srvname = $1::name", &[(&server, Pg::TEXT)])?.is_empty()
    {
        let (host, port, ssl_mode) =
            (quote_literal(&bridge.host), bridge.port, if is_loopback(&bridge.host) { "disable" } else { "require" });
        connection.execute(&format!(
            "CREATE SERVER {server} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host {host}, port '{port}', dbname 'xdrive', sslmode '{ssl_mode}', connect_timeout '10', fdw_startup_cost '5000')"
        ))?;
    }
    let (login, password) = (quote_literal(&access.login), quote_literal(&access.password));
    connection.execute(&format!(
        "DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER {server}; CREATE USER MAPPING FOR PUBLIC SERVER {server} OPTIONS (user {login}, password {password})"
    ))
}

/// Leaves objects that are up to date, with what users have granted and built on them.
fn replace(connection: &Connection, objects: &[Object], serves: &str) -> Result<bool> {
    let titled = |Object { kind, name, .. }: &Object| {
        format!("{kind} {name}{}", if *kind == "FUNCTION" { "(text[])" } else { "" })
    };
    let creates: String =
        objects.iter().map(|object| format!("CREATE {} {};\n", titled(object), object.definition)).collect();
    let purpose = format!("{MARK} to {serves}, ");
    let mark = format!("{purpose}{}", digest(&creates));
    let mut is_current = true;
    for object in objects.iter().rev().filter(|object| object.kind != "FUNCTION") {
        let Resolved { sql: name, exists, .. } = resolve(connection, &object.name)?;
        if !exists {
            is_current = false;
            continue;
        }
        let sql = "SELECT coalesce(obj_description(oid, 'pg_class'), ''), pg_get_userbyid(relowner) = current_user,
            has_table_privilege(oid, 'SELECT'), quote_ident(current_user) FROM pg_class WHERE oid = $1::regclass";
        let found = connection.query_one(sql, &[(&name, Pg::TEXT)])?;
        let (comment, is_ours, user): (&str, bool, &str) = (found.get(0), found.get(1), found.get(3));
        if !comment.starts_with(&purpose) {
            let whose = comment
                .strip_prefix(MARK)
                .and_then(|rest| rest.rsplit_once(", "))
                .map_or("was not made by `dgkafka setup`".into(), |(serves, _)| format!("leads{serves}"));
            return Err(Error::config(format!(
                "{name} exists and {whose}; drop it, or choose another name for the ext_* table"
            )));
        }
        // Any user's offset view serves every job of the database.
        if serves == OFFSETS && !is_ours {
            let grant = || {
                Error::new(
                    ErrorKind::Target,
                    format!("{name} belongs to another role. Have its owner run:\n  GRANT SELECT ON {name} TO {user};"),
                )
            };
            return found.get::<_, bool>(2).then_some(false).ok_or_else(grant);
        }
        is_current &= comment == mark;
    }
    if !is_current && serves == OFFSETS && still_works(connection, objects)? {
        return Ok(false);
    }
    if is_current {
        return Ok(false);
    }
    let drops: String = objects
        .iter()
        .rev()
        .map(|object| {
            format!("DROP {};\n", titled(object).replacen(object.kind, &format!("{} IF EXISTS", object.kind), 1))
        })
        .collect();
    let comments: String =
        objects.iter().map(|object| format!("COMMENT ON {} IS {};\n", titled(object), quote_literal(&mark))).collect();
    connection
        .execute(&(drops + &creates + &comments))
        .map(|()| true)
        .map_err(|error| error.context("cannot create the ext_* tables"))
}

/// The offset view is worded for the job that made it, so other jobs leave it while it is of use.
fn still_works(connection: &Connection, objects: &[Object]) -> Result<bool> {
    let Some(view) = objects.last() else { return Ok(false) };
    connection.execute("SAVEPOINT trial")?;
    let works = connection.execute(&format!("SELECT 1 FROM {} LIMIT (SELECT 0)", view.name)).is_ok();
    connection.execute("ROLLBACK TO trial").map(|()| works)
}
