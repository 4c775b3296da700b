//! What becomes of a message and of each value in it.

mod by_name;
mod mappings;
mod messages;
mod metadata;
mod types;
