//! Answers that join a graph with its usage, as data. It knows nothing of files or of how they are
//! shown.

pub mod broken;
pub mod cost;
pub mod digest;
mod error;
mod evidence;
pub mod keep;
mod needs;
pub mod readers;
pub mod stale;
pub mod tags;
pub mod usage;

pub use error::AnalysisError;
pub use evidence::{
    Cause, Covered, DEFAULT_DAYS, LogQuery, LogSettings, Logs, Sighting, Undefined, Window,
};
pub use needs::Link;
