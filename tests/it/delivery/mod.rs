//! Every offset is loaded once: across crashes, holes in the log and releases.

mod crashes;
mod holes;
mod stored_format;
