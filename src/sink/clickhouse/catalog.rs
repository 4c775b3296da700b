//! The output table, as the server describes it.

use std::collections::HashMap;

use super::connection::Connection;
use super::encode::zero;
use super::kind::Kind;
use super::sql::{Place, literal};
use crate::model::{Column, ColumnDefault, Environment, Result, Table, Type, Zone};

/// Marks a column that `add_columns` made.
pub(super) const ADDED: &str = "added by dgkafka";

#[derive(Clone, Default)]
pub(super) struct Relation {
    pub table: Table,
    /// For each column, its type as the server spells it.
    pub spellings: Vec<String>,
    /// For each column, the expression of its DEFAULT, MATERIALIZED or ALIAS, if any.
    pub expressions: Vec<String>,
    /// What `fingerprint_sql` gave.
    pub fingerprint: u64,
}

/// Changes whenever a column does, or the table's engine, keys, constraints, settings or views.
pub(super) fn fingerprint_sql(place: &Place) -> String {
    format!(
        "SELECT sum(cityHash64(create_table_query, dependencies_table)) FROM system.tables WHERE {}",
        place.condition("name")
    )
}

impl Relation {
    /// `None` if the table does not exist.
    pub(super) fn describe(connection: &Connection, place: &Place, server_zone: &str) -> Result<Option<Self>> {
        let sql = format!(
            "SELECT name, type, default_kind, default_expression, comment, ({}) FROM system.columns WHERE {} ORDER BY position",
            fingerprint_sql(place),
            place.condition("table")
        );
        let (mut relation, mut environments) = (Self::default(), HashMap::new());
        for row in connection.rows::<(String, String, String, String, String, u64)>(&sql)? {
            let (name, spelled, default_kind, expression, comment, fingerprint) = row;
            let zones = zones_of(&spelled, server_zone);
            relation.add(name, spelled, &default_kind, expression, comment == ADDED);
            relation.fingerprint = fingerprint;
            let (Some(column), Some(zone)) = (relation.table.columns.last_mut(), zones.first()) else { continue };
            if zones.iter().any(|other| other != zone) {
                column.ty = Type::Other("a type with several time zones".into());
            } else if zone != server_zone {
                if !environments.contains_key(zone) {
                    environments.insert(zone.clone(), environment(connection, zone)?);
                }
                column.environment = environments.get(zone).cloned();
            }
        }
        Ok((!relation.spellings.is_empty()).then_some(relation))
    }

    pub(super) fn add(
        &mut self,
        name: String,
        spelled: String,
        default_kind: &str,
        expression: String,
        was_added: bool,
    ) {
        let kind = Kind::parse(&spelled);
        let is_nullable = matches!(kind, Some(Kind::Nullable(_)));
        self.table.columns.push(Column {
            name,
            ty: kind.as_ref().map_or_else(|| Type::Other(spelled.clone()), Kind::ty),
            type_id: 0,
            refuses_null: !is_nullable,
            default: match default_kind {
                "MATERIALIZED" | "ALIAS" => ColumnDefault::Generated,
                "" if is_nullable || kind.as_ref().is_some_and(|kind| zero(kind).is_none()) => ColumnDefault::None,
                "" => ColumnDefault::Zero,
                _ => ColumnDefault::Hidden,
            },
            was_added,
            environment: None,
        });
        self.spellings.push(spelled);
        self.expressions.push(expression);
    }
}

fn zones_of(spelled: &str, server_zone: &str) -> Vec<String> {
    let zone = |kind: &Kind| match kind {
        Kind::Time { zone, .. } => Some(zone.as_deref().unwrap_or(server_zone).to_owned()),
        _ => None,
    };
    Kind::parse(spelled).map_or(Vec::new(), |kind| kind.all().into_iter().filter_map(zone).collect())
}

/// As a PostgreSQL database in that zone, with the C.UTF-8 locale.
pub(super) fn environment(connection: &Connection, zone: &str) -> Result<Environment> {
    Ok(Environment {
        zone: Zone::plain(zone).map_or_else(|| rules(connection, zone), Ok)?,
        runs_sql: false,
        is_utf8: true,
        iso_dates: true,
        short_floats: true,
        plain_ascii_case: true,
        bytewise_order: true,
    })
}

/// The server's offsets from 1900 to 2299. It changes them only on the quarter hour.
fn rules(connection: &Connection, zone: &str) -> Result<Zone> {
    const FIRST: i64 = -25_566 * 86_400;
    const DAYS: i64 = 146_095;
    let offset =
        |second: &str| format!("timezoneOffset(fromUnixTimestamp64Milli(toInt64({second}) * 1000, {}))", literal(zone));
    let (now, before, next_day) = (offset("second"), offset("second - 900"), offset("second + 86400"));
    let sql = format!(
        "SELECT second, {now} FROM (
            SELECT day + 900 * toInt64(arrayJoin(range(97))) AS second FROM (
                SELECT second AS day FROM (SELECT {FIRST} + toInt64(number) * 86400 AS second FROM numbers({DAYS}))
                WHERE second = {FIRST} OR {now} != {next_day}))
        WHERE second = {FIRST} OR {now} != {before} GROUP BY second ORDER BY second"
    );
    Ok(Zone::exact(&connection.rows(&sql)?, FIRST + DAYS * 86_400))
}
