//! One [`Workspace`] resolves definitions into a graph, and answers what-if questions about it.
//! It reads no files.
//!
//! `registry` joins the projects, and `schedule` calls `resolve_node` for each definition once its
//! parents are resolved, with the SQL that `render` gives for a dbt template. `link` then adds the BI tools' nodes, `demand` adds the columns that are
//! known only because some SQL asks for them, and `assemble` numbers everything. `cache` saves
//! resolving what has not changed. `what_if` resolves one node again over other tables, through the
//! same `catalog`, and `relink` does that for the BI tools.

mod assemble;
mod cache;
mod catalog;
mod columns;
mod demand;
mod edges;
mod kept_columns;
mod link;
mod mentions;
mod numbering;
mod registry;
mod relink;
mod render;
mod rendered;
mod resolve_node;
mod schedule;
mod what_if;
mod workspace;

pub use cache::{Recall, ResolveCache};
pub use link::Linked;
pub use render::{BuiltTables, Exploration, RenderedQuery, closer, listed_schema, own_parts};
pub use what_if::{NodeResolver, WhatIf};
pub use workspace::{DefinitionStore, Workspace};
