//! A database for one test, in PostgreSQL or ClickHouse.

use std::cell::RefCell;

use postgres::{Client, NoTls, SimpleQueryMessage};

use super::{ClickHouse, Target, service_variable, unique_name};

/// A PostgreSQL server, and a superuser who needs no password.
#[derive(Clone)]
pub(crate) struct Server {
    pub host: String,
    pub port: u16,
    pub user: String,
}

impl Server {
    pub(crate) fn shared() -> Self {
        let port = service_variable("PGPORT").parse().expect("PGPORT is a port");
        Self { host: service_variable("PGHOST"), port, user: service_variable("PGUSER") }
    }

    /// For the program under test. `LOADER_PGPORT` puts a pooler between it and the shared server.
    pub(crate) fn url(&self, user: &str, database: &str) -> String {
        let pooler = std::env::var("LOADER_PGPORT").ok().filter(|_| self.port == Self::shared().port);
        format!("postgres://{user}@{}:{}/{database}", self.host, pooler.unwrap_or(self.port.to_string()))
    }

    pub(crate) fn connect(&self, database: &str) -> Result<Client, postgres::Error> {
        Client::configure().host(&self.host).port(self.port).user(&self.user).dbname(database).connect(NoTls)
    }
}

enum Link {
    Postgres(Box<RefCell<Client>>),
    ClickHouse(ClickHouse),
}

pub(crate) struct Database {
    pub server: Server,
    pub name: String,
    link: Link,
    roles: RefCell<Vec<String>>,
}

impl Database {
    pub(crate) fn new() -> Self {
        Self::create(&Server::shared(), "")
    }

    /// `options` follow `CREATE DATABASE name`.
    pub(crate) fn create(server: &Server, options: &str) -> Self {
        let name = unique_name();
        let mut admin = server.connect("postgres").expect("PostgreSQL is running");
        admin.batch_execute(&format!("CREATE DATABASE {name} {options}")).expect("the database is created");
        let client = RefCell::new(server.connect(&name).expect("the new database takes connections"));
        Self { server: server.clone(), name, link: Link::Postgres(client.into()), roles: RefCell::default() }
    }

    pub(crate) fn in_clickhouse(clickhouse: ClickHouse) -> Self {
        let name = unique_name();
        clickhouse.rows("default", &format!("CREATE DATABASE {name}")).expect("ClickHouse is running");
        Self { server: clickhouse.server(), name, link: Link::ClickHouse(clickhouse), roles: RefCell::default() }
    }

    pub(crate) fn target(&self) -> Target {
        if matches!(self.link, Link::Postgres(_)) { Target::Postgres } else { Target::ClickHouse }
    }

    pub(crate) fn url(&self) -> String {
        self.url_at(&self.server)
    }

    /// For a relay that stands before the server.
    pub(crate) fn url_at(&self, server: &Server) -> String {
        match &self.link {
            Link::Postgres(_) => server.url(&server.user, &self.name),
            Link::ClickHouse(clickhouse) => clickhouse.url_at(server, &self.name),
        }
    }

    fn client(&self) -> &RefCell<Client> {
        let Link::Postgres(client) = &self.link else { panic!("only PostgreSQL can do this") };
        client
    }

    /// A connection apart from the one that the other methods share.
    pub(crate) fn connect(&self) -> Client {
        self.server.connect(&self.name).expect("the database takes connections")
    }

    /// For after the server has restarted.
    pub(crate) fn reconnect(&self) {
        self.client().replace(self.connect());
    }

    /// Gives every session of this database the setting.
    pub(crate) fn set(&self, setting: &str, value: &str) {
        self.execute(&format!("ALTER DATABASE {} SET {setting} = '{value}'; SET {setting} = '{value}'", self.name));
    }

    /// A role that can log in and has no rights yet.
    pub(crate) fn create_role(&self) -> String {
        let role = unique_name();
        self.execute(&format!("CREATE ROLE {role} LOGIN"));
        self.roles.borrow_mut().push(role.clone());
        role
    }

    /// Each row as the server spells it, with `|` between values and `NULL` for a null.
    pub(crate) fn try_rows(&self, sql: &str) -> Result<Vec<String>, postgres::Error> {
        let spelled = |message| match message {
            SimpleQueryMessage::Row(row) => {
                Some((0..row.len()).map(|index| row.get(index).unwrap_or("NULL")).collect::<Vec<_>>().join("|"))
            }
            _ => None,
        };
        Ok(self.client().borrow_mut().simple_query(sql)?.into_iter().filter_map(spelled).collect())
    }

    #[track_caller]
    pub(crate) fn rows(&self, sql: &str) -> Vec<String> {
        let rows = match &self.link {
            Link::Postgres(_) => self.try_rows(sql).map_err(|error| format!("{error:?}")),
            Link::ClickHouse(clickhouse) => clickhouse.rows(&self.name, sql),
        };
        match rows {
            Ok(rows) => rows,
            Err(error) => panic!("{sql}\n{error}"),
        }
    }

    #[track_caller]
    pub(crate) fn execute(&self, sql: &str) {
        self.rows(sql);
    }

    #[track_caller]
    pub(crate) fn row(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "{sql}");
        rows.remove(0)
    }

    /// `from` is a table, and may go on with `WHERE`.
    #[track_caller]
    pub(crate) fn count(&self, from: &str) -> u64 {
        self.row(&format!("SELECT count(*) FROM {from}")).parse().expect("a count is a number")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // A test may have stopped its own server.
        if let Link::ClickHouse(clickhouse) = &self.link {
            return drop(clickhouse.rows("default", &format!("DROP DATABASE {} SYNC", self.name)));
        }
        let Ok(mut admin) = self.server.connect("postgres") else { return };
        let name = &self.name;
        // `WITH (FORCE)` would do all this, but only from PostgreSQL 13 on.
        for sql in [
            format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"),
            format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"),
            format!("DROP DATABASE {name}"),
        ] {
            let _ = admin.batch_execute(&sql);
        }
        for role in self.roles.get_mut() {
            let _ = admin.batch_execute(&format!("DROP ROLE {role}"));
        }
    }
}
