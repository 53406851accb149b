//! Finds models, columns, fields and dashboards by their words. It knows nothing of SQL or files.
//!
//! Documents are indexed most used first. A search keeps the first documents of each kind of
//! match, so it never scores or sorts.

mod details;
mod index;
mod request;
mod search;
mod texts;
mod words;

use lineage_core::usage::UseState;
use lineage_graph::Place;

pub use details::Detail;
pub use index::Index;

#[derive(Debug, thiserror::Error)]
#[error("the search index failed: {0}. This is a bug in lineage; please report it")]
pub struct SearchError(#[from] tantivy::TantivyError);

/// What the logs say of a node or a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct UsageFacts {
    pub reads: u64,
    pub state: Option<UseState>,
}

#[derive(Debug, Default)]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    pub has_more: bool,
    /// A filter asks what only logs can tell.
    pub needs_logs: bool,
    /// Whole sentences.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Hit {
    pub place: Place,
    /// It is present if the hit is something inside that column.
    pub detail: Option<Detail>,
    pub matched: Match,
    pub usage: UsageFacts,
}

/// How a hit has the words that were typed, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Match {
    Exact,
    /// Its name starts with them, or has each whole.
    Name,
    /// Each starts a word of its name.
    Prefix,
    /// Some of the words are in the name of the column's model.
    Qualified,
    /// Some are in a description, a tag or an owner.
    Text,
    Typo,
    /// There were only filters.
    Filter,
}
