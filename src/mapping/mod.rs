//! Mappings: SQL expressions compiled once, then run over each message.
//!
//! PostgreSQL is the oracle. Compiled code gives the server's value, fails where the server would,
//! or says that it is unsure, in which case the server is asked. What does not compile at all is
//! left to the server as SQL over values that the loader extracts.

mod builder;
mod by_name;
mod cast;
mod compile;
mod condition;
mod evaluate;
mod expr;
mod fault;
mod functions;
mod metadata;
mod new_columns;
mod operators;
mod parse;
mod plan;
mod planner;
mod remainder;
mod results;
mod rules;
mod shortcut;
mod text_check;

pub use builder::{Built, Outcome, RowBuilder, Verdicts};
pub use compile::TypeLookup;
pub use condition::{Condition, Region};
pub use metadata::{headers_json, spelled};
pub use plan::{Filling, Place, Plan, RowOutput};
pub use planner::{available_inputs, plan};
pub use results::result_columns;
pub use text_check::TextCheck;
