//! Loads over TLS, with logins, and through a pooler.

mod kafka_logins;
mod kafka_tokens;
mod pooler;
mod postgres_settings;
mod postgres_tls;
mod secrets;
mod servers;
mod token_endpoint;
