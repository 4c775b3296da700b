//! xdrive: topics as tables.
