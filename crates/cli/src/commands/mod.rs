//! One module for each command.

pub mod check;
pub mod demo;
pub mod export;
pub mod ingest;
mod snapshot;
pub mod sql;
pub mod trace;
