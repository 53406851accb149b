//! Renders results as text, data and diagrams. It knows nothing of how they were found.
//!
//! Each answer is a [`Report`], whose table of writers says which formats it has. Text is always
//! written in colour, and the caller strips that where it is not wanted.

pub mod bi;
pub mod broken;
pub mod check;
mod cost;
mod coverage;
mod diagram;
pub mod diff;
mod document;
mod doubts;
mod error;
mod escape;
pub mod explorer;
pub mod export;
mod format;
pub mod impact;
pub mod ingest;
pub mod json;
mod location;
pub mod migrate;
mod page;
mod patch;
mod readers;
pub mod remove;
pub mod rename;
mod report;
pub mod rollback;
pub mod search;
pub mod show;
pub mod snapshots;
pub mod sql;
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
pub use format::Format;
pub use report::{Report, Writer, choose_format};
pub use wording::counted;
