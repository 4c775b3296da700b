//! xdrive, and the tables through which SQL reaches it.

mod control;
mod door;
mod formats;
mod reading;
mod rig;
mod setup;
mod walkthrough;
mod writing;
