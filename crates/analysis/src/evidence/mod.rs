//! Stored usage as it bears on one graph: which columns, which readers, which days.
//!
//! `binder` turns logged names into nodes and columns. `audit` goes through the same days for what
//! the logs fail to prove, which every verdict of "unused" or "safe" must then rule out.

mod audience;
mod audit;
mod binder;
mod bound;
mod builds;
mod column_index;
mod coverage;
mod databases;
mod days;
mod doubt;
mod focus;
mod logs;
mod model_inputs;
mod names;
mod namesakes;
mod spending;
mod stated;
mod undefined;
mod views;
mod window;

pub(crate) use audience::Audience;
pub(crate) use audit::{Audit, AuditResult};
pub(crate) use binder::Binder;
pub(crate) use bound::{BoundPeriod, BoundRead, Jobs, Target};
pub use coverage::Covered;
pub(crate) use coverage::ReadDays;
pub(crate) use days::Evidence;
pub use doubt::{Cause, Sighting, Undefined};
pub(crate) use doubt::{Doubts, Rank, Scope};
pub use logs::{DEFAULT_DAYS, LogQuery, LogSettings, Logs};
pub(crate) use spending::Spending;
pub use window::Window;
