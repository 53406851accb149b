//! BI tools: one model, one linker, and a folder for each tool that lowers its files to the model.
//! It knows nothing of the store, and it reaches tables and servers only through traits.
//!
//! A [`Tool`] recognises and reads its files, which the store keeps as documents. When the
//! warehouse has been resolved, the tool lowers the documents to a [`model::Model`], and [`link`]
//! turns that into nodes, edges and breakages.
//!
//! Looker keeps its own text, since `rename` edits it. Every other tool reads its files into an
//! `outline`, which has no hosts or credentials, and they share one way to `lower` that. To add a
//! tool, add its folder and its line below.

mod documents;
mod json;
mod link;
mod link_error;
pub mod looker;
mod lower;
pub mod metabase;
pub mod model;
mod outline;
mod power_bi;
mod pull_file;
mod settings;
mod snippet;
mod superset;
mod tableau;
mod tool;
pub mod transport;
mod warehouse;
mod words;

pub use link::{Findings, LinkedNode, link};
pub use settings::{SETTINGS_DOCUMENT, Settings};
pub use snippet::Snippet;
pub use tool::{Candidate, Editor, Files, ReadError, Tool, UnusedField};
pub use warehouse::{Context, LinkOptions, Warehouse};

pub const TOOLS: &[&dyn Tool] = &[
    &power_bi::PowerBi,
    &tableau::Tableau,
    &superset::Superset,
    &looker::Looker,
    &metabase::Metabase,
];

/// What edits the files of this kind of project. The other tools' files are changed by hand.
pub fn editor_of(kind: lineage_core::ProjectKind) -> Option<&'static dyn Editor> {
    looker::Looker.owns(kind).then_some(&looker::Looker)
}
