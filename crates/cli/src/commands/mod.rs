//! One module for each command, and three that they share.

pub mod broken;
pub mod check;
pub mod demo;
pub mod export;
pub mod impact;
pub mod ingest;
mod logs;
pub mod looker_pull;
mod places;
pub mod rename;
mod snapshot;
pub mod sql;
pub mod stale;
pub mod trace;
pub mod usage;
