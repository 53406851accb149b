//! Renders results as text, data and diagrams. It knows nothing of how they were found.
//!
//! Text is always written in colour; the caller strips that where it is not wanted. A writer
//! whose output may be long buffers it, and flushes it.

pub mod broken;
pub mod check;
mod coverage;
mod diagram;
pub mod diff;
mod document;
mod doubts;
mod error;
mod escape;
pub mod explorer;
pub mod export;
pub mod impact;
pub mod ingest;
pub mod json;
mod location;
pub mod migrate;
mod page;
pub mod query;
mod readers;
pub mod rename;
pub mod rollback;
pub mod search;
pub mod snapshots;
pub mod stale;
pub mod style;
mod table;
pub mod tags;
pub mod trace;
pub mod usage;
mod wording;

pub use diagram::Graphviz;
pub use error::ReportError;
pub use escape::{printable, shell_word};
pub use location::PathOf;
pub use wording::counted;
