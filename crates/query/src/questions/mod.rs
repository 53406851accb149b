//! One module for each question. Their flags are public: never remove or rename one.

mod broken;
mod check;
mod diff;
mod explorer;
mod impact;
mod search;
mod show;
mod snapshots;
mod stale;
mod tags;
mod trace;
mod usage;

pub use broken::Broken;
pub use check::Check;
pub use diff::{Diff, DiffOptions, snapshot_version, with_stored};
pub use explorer::{Canvas, Catalog, Node, Overview, every_node};
pub use impact::{Impact, path_of};
pub use search::Search;
pub use show::Show;
pub use snapshots::{Snapshots, history, snapshot_entry};
pub use stale::Stale;
pub use tags::Tags;
pub use trace::Trace;
pub use usage::Usage;
