//! What only the ClickHouse target has. `contract` holds what it shares with PostgreSQL.

mod server;
