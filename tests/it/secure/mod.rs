//! Loads over TLS and with logins.
