//! Links Looker again, over a warehouse that has been changed in thought.

use std::borrow::Cow;
use std::sync::Arc;

use lineage_core::{Definition, Lineage, NodeId, Project, TableName};
use lineage_sql::Schema;
use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::looker::{self, Inquiry, Snippet};
use super::universe::{Entry, Universe};
use super::{Memory, assemble, demand};
use crate::schema_of;

/// How the warehouse differs from a graph.
#[derive(Clone, Default)]
pub struct Altered {
    pub schemas: FxHashMap<NodeId, Arc<Schema>>,
    pub dropped: Vec<NodeId>,
}

pub struct Relinked {
    /// Of the warehouse, it has only the tables' columns. Its ids are its own.
    pub lineage: Lineage,
    pub snippets: Vec<Snippet>,
}

/// `projects` are all those of `graph`, and only Looker's need their definitions. There is a
/// snippet for each piece of SQL in LookML that has `word`.
pub fn relink(
    graph: &Lineage,
    projects: &[Project],
    altered: &Altered,
    word: Option<&str>,
) -> Relinked {
    let (mut entries, mut drafts, mut dropped) = (Vec::new(), Vec::new(), Vec::<TableName>::new());
    for id in graph.node_ids() {
        let node = graph.node(id);
        let Some(table) = &node.info.relation else { continue };
        if altered.dropped.contains(&id) {
            dropped.push(table.clone());
        } else if let Some(project) = projects.iter().find(|it| it.name == node.project) {
            let definition = Definition { info: node.info.clone(), ..Definition::default() };
            entries.push(Entry { definition: Cow::Owned(definition), project });
            let schema = altered.schemas.get(&id).cloned();
            drafts.push(Draft::of_schema(schema.unwrap_or_else(|| schema_of(graph, id).into())));
        }
    }
    let mut universe = Universe::of_tables(entries);
    let inquiry = Inquiry { dropped, word, ..Inquiry::default() };
    let facts = looker::add(projects, &mut universe, &mut drafts, &inquiry);
    demand::add_unknown_tables(&mut universe, &mut drafts);
    demand::infer_columns(&mut drafts);
    Relinked {
        lineage: assemble::assemble(&universe, drafts, facts, &Memory::default()),
        snippets: inquiry.into_snippets(),
    }
}
