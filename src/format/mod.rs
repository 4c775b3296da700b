//! Turns a message's bytes into the pieces that mappings read.

pub mod json;
