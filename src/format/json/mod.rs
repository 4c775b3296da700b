//! JSON as PostgreSQL reads it. Values stay spans of the message's own text until they are used.

mod access;
mod jsonb;
mod scan;
mod scrub;
mod shape;
mod skip;
mod split;
mod strings;

pub use access::{Step, elements, members};
pub use jsonb::{check_numbers, normalized};
pub use scan::{Document, Paths, Scanner, Slot, validate};
pub use scrub::without;
pub use split::{documents, without_registry_prefix};
pub use strings::{check_strings, unescape_into, unquote};
