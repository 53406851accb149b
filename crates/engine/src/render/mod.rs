//! Renders dbt's templates over the columns that the graph has.
//!
//! `explore` renders every branch that can run, and `query` says where each piece of one came from.
//! `judge` compares those with dbt's SQL through `compare`, and decides which to use. `hooks` adds
//! a model's hooks, `doubts` finds what no render shows, `secrets` masks what must not be stored,
//! and `merge` joins the branches' lineage to the model's own. `memo` saves all but that last step
//! for a template that has not changed.

mod compare;
mod doubts;
mod explore;
mod hooks;
mod judge;
mod memo;
mod merge;
mod query;
mod secrets;
mod warehouse;

pub use compare::{closer, own_parts};
pub use explore::Exploration;
pub(crate) use explore::{described, explore};
pub(crate) use judge::Judged;
pub(crate) use memo::Surroundings;
pub(crate) use merge::{add_branch, without_unknown_names, writes_elsewhere};
pub use query::RenderedQuery;
pub(crate) use warehouse::Inferred;
pub use warehouse::{BuiltTables, listed_schema};

use lineage_core::{Code, Definition};
use lineage_template::Subject;

/// The code around a node's query, and what the renderer needs of the node.
pub(crate) fn subject(definition: &Definition) -> Option<(&Code, Subject<'_>)> {
    let (info, template) = (&definition.info, definition.template.as_deref()?);
    let frame = definition.code_or_frame()?;
    let subject = Subject {
        id: &info.id,
        package: &info.package,
        is_incremental: info.materialized.as_deref() == Some("incremental"),
        parents: &definition.parents,
        text: frame.source.as_deref()?,
        template,
    };
    // Where two projects have a node of one id, the later has `@project` after it.
    Some((frame, Subject { id: subject.id.split('@').next()?, ..subject }))
}
