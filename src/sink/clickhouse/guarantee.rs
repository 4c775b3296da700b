//! Whether every table that an insert reaches will drop a repeat of it.

use super::catalog::Relation;
use super::connection::Connection;
use super::sql::{Place, call, list, literal, names_in, take_name};
use super::unsteady::{is_left_to_chance, is_unsteady};
use crate::model::{Error, ErrorKind, Result};

/// How many inserted parts the tables that `setup` creates or alters remember.
pub(super) const WINDOW: u64 = 10_000;
const SMALLEST_WINDOW: u64 = 100;
const MAX_TABLES: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct Guarantee {
    /// The smallest window on the way.
    pub window: Option<u64>,
    pub views: Vec<Place>,
    /// The table behind a Distributed one.
    pub shard: Option<Place>,
    /// The statements that give tables the windows that they lack.
    pub alterations: Vec<String>,
    problems: Vec<String>,
    /// Expressions that decide where a row of the output table goes, each with its name.
    keys: Vec<(String, String)>,
    /// The same of the tables that views fill, whose columns mostly come from the output table's namesakes.
    view_keys: Vec<(String, String)>,
    sorting_key: String,
    visits: usize,
}

type Description = (String, String, String, String, String, String, Vec<String>, Vec<String>);

impl Guarantee {
    pub(super) fn examine(connection: &Connection, table: &Place) -> Result<Self> {
        let mut found = Self::default();
        found.visit(connection, table, None, None)?;
        Ok(found)
    }

    /// `cluster` is where the table is, if not on this server. `view` is the statement of the view that fills it.
    fn visit(
        &mut self,
        connection: &Connection,
        place: &Place,
        cluster: Option<&str>,
        view: Option<&str>,
    ) -> Result<()> {
        self.visits += 1;
        let system = |table| {
            cluster
                .map_or(format!("system.{table}"), |it| format!("clusterAllReplicas({}, system.{table})", literal(it)))
        };
        let sql = format!(
            "SELECT DISTINCT engine, engine_full, partition_key, sorting_key, if(engine = 'MaterializedView', create_table_query, ''),
                if(engine = 'MaterializedView', toString(uuid), ''), dependencies_database, dependencies_table FROM {} WHERE {}",
            system("tables"),
            place.condition("name")
        );
        let copies: Vec<Description> = connection.rows(&sql)?;
        if copies.is_empty() || self.visits > MAX_TABLES {
            self.problems
                .push(format!("rows would go on to {place}, which does not exist or which this user may not see"));
        }
        for (engine, definition, partition_key, sorting_key, statement, uuid, databases, names) in copies {
            if self.visits > MAX_TABLES {
                break;
            }
            match engine.as_str() {
                "MaterializedView" => {
                    self.views.push(place.clone());
                    self.visit(connection, &view_target(place, &statement, &uuid), cluster, Some(&statement))?;
                }
                "Distributed" => {
                    let (_, arguments) = call(&definition);
                    let [cluster, database, name] = [0, 1, 2].map(|at| take_name(arguments.get(at).unwrap_or(&"")).0);
                    let (shard, key) = (Place { database, name }, arguments.get(3).unwrap_or(&""));
                    self.note_key(connection, &system("columns"), place, view, ("sharding key", key))?;
                    if view.is_none() {
                        self.shard = Some(shard.clone());
                    }
                    self.visit(connection, &shard, Some(&cluster), view)?;
                }
                "Null" if !names.is_empty() => {}
                _ if engine.ends_with("MergeTree") => {
                    self.note_key(connection, &system("columns"), place, view, ("partition key", &partition_key))?;
                    if view.is_none() {
                        self.sorting_key = sorting_key.replace(" DESC", "");
                    }
                    let is_replicated = engine.starts_with("Replicated") || engine.starts_with("Shared");
                    let (setting, defaults) = match is_replicated {
                        true => ("replicated_deduplication_window", "replicated_merge_tree_settings"),
                        false => ("non_replicated_deduplication_window", "merge_tree_settings"),
                    };
                    let own = definition.split_once(&format!(" {setting} = ")).map(|(_, rest)| rest.split(',').next());
                    let window = match own.flatten().and_then(|number| number.trim_matches(['\'', ' ']).parse().ok()) {
                        Some(window) => window,
                        None => {
                            let sql = format!("SELECT min(toUInt64(value)) FROM {} WHERE name = '{setting}'", system(defaults));
                            connection.row::<[u64; 1]>(&sql)?[0]
                        }
                    };
                    self.window = Some(self.window.map_or(window, |smallest| smallest.min(window)));
                    let on_cluster = cluster.map_or(String::new(), |it| format!(" ON CLUSTER {}", literal(it)));
                    let alteration = format!("ALTER TABLE {place}{on_cluster} MODIFY SETTING {setting} = {WINDOW}");
                    if window < SMALLEST_WINDOW && !self.alterations.contains(&alteration) {
                        self.alterations.push(alteration);
                    }
                }
                _ => self.problems.push(format!(
                    "{place} has the engine {engine}, which cannot drop a repeated insert; use a table of the MergeTree family"
                )),
            }
            for (database, name) in databases.into_iter().zip(names) {
                self.visit(connection, &Place { database, name }, cluster, Some(""))?;
            }
        }
        Ok(())
    }

    /// `columns` is the system table that describes `place`.
    fn note_key(
        &mut self,
        connection: &Connection,
        columns: &str,
        place: &Place,
        view: Option<&str>,
        (what, key): (&str, &str),
    ) -> Result<()> {
        let named = (format!("{what} {key} of {place}"), key.to_owned());
        match view {
            None => self.keys.push(named),
            Some(view) if is_unsteady(key) || is_left_to_chance(connection, columns, place, key, view)? => {
                self.problems.push(format!(
                    "the {} depends on the clock or on chance, so a repeated insert could be stored twice; \
                    base it on a column that its view fills from the rows",
                    named.0
                ))
            }
            Some(_) => self.view_keys.push(named),
        }
        Ok(())
    }

    /// A list of the output table's keys that are more than columns, and so may fail on a row.
    pub(super) fn computed_keys(&self) -> Option<String> {
        let keys = self.keys.iter().map(|(_, key)| key).chain([&self.sorting_key]).filter(|key| is_computed(key));
        Some(list(keys.cloned())).filter(|keys| !keys.is_empty())
    }

    pub(super) fn has_computed_order(&self) -> bool {
        is_computed(&self.sorting_key)
    }

    pub(super) fn check(&self) -> Result<()> {
        let mut problems = self.problems.clone();
        if !self.alterations.is_empty() {
            problems.push(format!(
                "exactly once needs a de-duplication window of {SMALLEST_WINDOW} or more on each table that rows reach:\n  {};\n\
                With a window, the table also drops an insert of any other writer that is identical to a recent one. \
                If that is acceptable, run `dgkafka setup --alter`",
                self.alterations.join(";\n  ")
            ));
        }
        Error::all_of(ErrorKind::Config, &problems)
    }

    /// Keys that could put a row elsewhere when its batch is repeated, where the token is not known.
    ///
    /// `sources` says of each column whether the server may compute it, and whether the loader draws it by chance.
    pub(super) fn unsteady_keys(&self, relation: &Relation, sources: &[(bool, bool)]) -> Vec<String> {
        let mut problems = Vec::new();
        for (what, key) in self.keys.iter().chain(&self.view_keys) {
            let (mut expressions, mut seen) = (vec![key.as_str()], Vec::new());
            let mut is_random = false;
            while let Some(expression) = expressions.pop() {
                is_random |= is_unsteady(expression);
                for (name, _) in names_in(expression) {
                    let column = relation.table.columns.iter().position(|column| column.name == name);
                    let Some(column) = column.filter(|column| !seen.contains(column)) else { continue };
                    seen.push(column);
                    is_random |= sources[column].1;
                    expressions.extend(sources[column].0.then_some(relation.expressions[column].as_str()));
                }
            }
            problems.extend(is_random.then(|| {
                format!(
                    "the {what} depends on the clock or on chance, so a repeated insert could be stored twice; \
                base it on a column that a mapping fills from the message, or with now(), which is fixed for each batch"
                )
            }));
        }
        problems
    }
}

fn is_computed(key: &str) -> bool {
    key.contains(['(', '%', '/'])
}

/// From `CREATE MATERIALIZED VIEW a.b TO c.d ...`; a view with no TO has a table of its own.
fn view_target(view: &Place, statement: &str, uuid: &str) -> Place {
    fn take_place(text: &str) -> (Place, &str) {
        let (database, rest) = take_name(text);
        let (name, rest) = take_name(rest.trim_start_matches('.'));
        (Place { database, name }, rest)
    }
    let (_, rest) = take_place(statement.trim_start_matches("CREATE MATERIALIZED VIEW "));
    match rest.strip_prefix(" TO ").filter(|rest| !rest.starts_with("INNER ")) {
        Some(target) => take_place(target).0,
        None if uuid.starts_with("00000000-0000") => Place { name: format!(".inner.{}", view.name), ..view.clone() },
        None => Place { name: format!(".inner_id.{uuid}"), ..view.clone() },
    }
}
