//! Links the BI tools again, over a warehouse as a change would leave it.

use lineage_bi::LinkOptions;
use lineage_core::{Definition, Project};
use lineage_sql::{ResolvedNode, Schema};

use crate::link::{Linked, link};
use crate::registry::{Held, NodeRegistry, Registered};
use crate::{ResolveCache, WhatIf, Workspace};

impl Workspace {
    /// `projects` are those of [`Self::bi_projects`]. The new graph has ids of its own and, of the
    /// warehouse, only the tables' columns. Each piece of a tool's SQL that has `word` is a snippet.
    pub fn relink(&self, projects: &[Project], what_if: &WhatIf, word: Option<&str>) -> Linked {
        let graph = self.lineage();
        let (mut nodes, mut resolved, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        for id in graph.node_ids() {
            let node = graph.node(id);
            let Some(table) = &node.info.relation else { continue };
            if what_if.dropped.contains(&id) {
                dropped.push(table.clone());
            } else if let Some(project) = projects.iter().find(|it| it.name == node.project) {
                let definition = Definition { info: node.info.clone(), ..Definition::default() };
                nodes.push(Registered::new(Held::Owned(definition.into()), project));
                let schema = what_if.schemas.get(&id).cloned();
                let schema = schema.unwrap_or_else(|| Schema::from_node(graph, id).into());
                resolved.push(ResolvedNode::from_schema(schema));
            }
        }
        let (registry, options) = (NodeRegistry::from_tables(nodes), LinkOptions { dropped, word });
        link(projects, registry, resolved, &options, &ResolveCache::default())
    }
}
