//! Each command as its user meets it: arguments and config in, output and exit code out.

mod batches;
mod check;
mod config;
pub(crate) mod examples;
mod linking;
mod load;
mod manual;
mod produce;
mod setup;
mod start;
