//! Holds the compiled path against the server: a row has the server's value, and a reject is the server's error.

mod by_name;
mod casts;
pub(crate) mod dice;
mod documents;
mod expressions;
mod grammar;
mod json;
mod reference;
mod settings;
mod spellings;
mod trees;
mod trial;
mod types;
