//! Resolves all projects together into one graph.
//!
//! `universe` joins the projects. `schedule` resolves each node into a `draft` once its parents
//! have one, and `looker` adds the nodes that follow those. `demand` adds the columns that are known
//! only because some SQL asks for them, and `assemble` numbers everything, with the `holds` that
//! keep columns in place. `relink` does the part for Looker again, over other tables.
//! `memory` saves resolving what has not changed since the last ingest.

mod assemble;
mod column_tree;
mod demand;
mod draft;
mod holds;
mod looker;
mod lookup;
mod memory;
mod mentions;
mod relink;
mod schedule;
mod universe;

use lineage_core::{Lineage, Project};

pub use looker::Snippet;
pub use memory::Memory;
pub use relink::{Altered, Relinked, relink};

/// Told, from any thread, how many nodes with SQL are resolved and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub fn build(projects: &[Project], memory: &Memory, progress: Progress) -> Lineage {
    let mut universe = universe::Universe::new(projects);
    let mut drafts = schedule::resolve_all(&universe, memory, progress);
    let facts = looker::add(projects, &mut universe, &mut drafts, &Default::default());
    demand::add_unknown_tables(&mut universe, &mut drafts);
    demand::infer_columns(&mut drafts);
    assemble::assemble(&universe, drafts, facts, memory)
}
