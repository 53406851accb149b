//! One module for each command, and two that they share.

pub mod broken;
pub mod check;
pub mod demo;
pub mod export;
pub mod ingest;
mod logs;
pub mod looker_pull;
mod snapshot;
pub mod sql;
pub mod stale;
pub mod trace;
pub mod usage;
