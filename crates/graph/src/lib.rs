//! Selectors and walks over one snapshot. It knows nothing of files or of how answers are shown.

mod column_names;
mod column_uses;
mod error;
mod fqn_index;
mod graph;
mod keys;
mod selector;
mod trace;

pub use column_uses::ColumnUse;
pub use error::QueryError;
pub use graph::Graph;
pub use keys::{Key, KeyUse};
pub use trace::{Follow, Hop, Link, Place, Reach, Stop, Trace, TraceRequest, TracedNode, Walk};
