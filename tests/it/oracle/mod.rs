//! Compiled expressions, held against the real server.
