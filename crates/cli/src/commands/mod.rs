//! One module for each command, and those that they share.

pub mod broken;
pub mod check;
pub mod demo;
pub mod diff;
pub mod export;
pub mod impact;
pub mod ingest;
mod logs;
pub mod looker_pull;
pub mod migrate;
mod places;
pub mod rename;
pub mod rollback;
mod sides;
mod snapshot;
pub mod snapshots;
pub mod sql;
pub mod stale;
pub mod trace;
pub mod usage;
