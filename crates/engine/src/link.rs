//! Finishes the graph once the warehouse's SQL is resolved, by linking each BI tool to it.

use lineage_bi::{Context, Findings, LinkOptions, LinkedNode, Snippet, TOOLS, Warehouse};
use lineage_core::{Dialect, Lineage, NodeInfo, Project, TableName};
use lineage_sql::ResolvedNode;

use crate::registry::{Held, NodeRegistry, Registered};
use crate::{ResolveCache, assemble, demand};

pub struct Linked {
    pub lineage: Lineage,
    /// In order of place.
    pub snippets: Vec<Snippet>,
}

struct Resolved<'a>(&'a NodeRegistry<'a>, &'a [ResolvedNode]);

pub(crate) fn link<'a>(
    projects: &'a [Project],
    mut registry: NodeRegistry<'a>,
    mut nodes: Vec<ResolvedNode>,
    options: &LinkOptions,
    cache: &ResolveCache,
) -> Linked {
    let mut findings = Findings::default();
    for tool in TOOLS.iter().filter(|tool| projects.iter().any(|it| tool.owns(it.kind))) {
        let warehouse = Resolved(&registry, &nodes);
        let context = Context::new(&warehouse, projects, options);
        let linked = lineage_bi::link(tool.lower(&context), &context, &mut findings);
        for LinkedNode { project, definition, resolved } in linked {
            let definition = Held::Owned(definition.into());
            registry.push(Registered::new(definition, &projects[project]));
            nodes.push(resolved);
        }
    }
    demand::add_unknown_tables(&mut registry, &mut nodes);
    demand::infer_columns(&mut nodes);
    let mut snippets = std::mem::take(&mut findings.snippets);
    snippets.sort_by(|a, b| (&a.file, a.source, &a.sql).cmp(&(&b.file, b.source, &b.sql)));
    Linked { lineage: assemble::assemble(&registry, nodes, findings, cache), snippets }
}

impl Warehouse for Resolved<'_> {
    fn nodes(&self) -> &[ResolvedNode] {
        self.1
    }

    fn info(&self, node: usize) -> &NodeInfo {
        &self.0.nodes[node].definition.info
    }

    fn dialect(&self, node: usize) -> Dialect {
        self.0.nodes[node].dialect()
    }

    fn tables_called(&self, name: &TableName) -> Vec<usize> {
        self.0.tables_called(name)
    }

    fn tables_named_in(&self, sql: &str) -> Vec<usize> {
        self.0.tables_named_in(sql)
    }
}
