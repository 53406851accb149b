//! Gives each node and column its id, and its row of the graph.

use lineage_bi::Findings;
use lineage_core::{Column, ColumnId, Logic, Node, NodeId, RenderStatus};
use lineage_sql::{ColumnTree, ResolvedNode};
use rayon::prelude::*;

use crate::registry::{NodeRegistry, Registered};

pub(crate) const NODES_PER_TASK: usize = 64;

/// Each list has an entry for each node of the registry.
pub(crate) struct Numbering {
    pub node_ids: Vec<NodeId>,
    first_columns: Vec<u32>,
    /// The id of each column of the node's tree.
    pub column_ids: Vec<Vec<ColumnId>>,
}

impl Numbering {
    pub fn new(resolved_nodes: &[ResolvedNode], order: &[usize]) -> Self {
        let (mut node_ids, mut first_columns) =
            (vec![NodeId(0); order.len()], vec![0; order.len()]);
        let mut next_column = 0;
        for (&node, position) in order.iter().zip(0..) {
            (node_ids[node], first_columns[node]) = (NodeId(position), next_column);
            next_column += resolved_nodes[node].tree.columns.len() as u32;
        }
        let numbered = |(resolved, &first): (&ResolvedNode, &u32)| {
            let mut ids = vec![ColumnId(0); resolved.tree.columns.len()];
            for ((column, _), id) in resolved.tree.in_order().into_iter().zip(first..) {
                ids[column] = ColumnId(id);
            }
            ids
        };
        let column_ids = resolved_nodes.par_iter().zip(&first_columns).map(numbered).collect();
        Self { node_ids, first_columns, column_ids }
    }

    pub fn node(&self, node: usize, entry: &Registered, resolved: &ResolvedNode) -> Node {
        let first = self.first_columns[node];
        let rendering = entry.code().and_then(|it| it.rendering.as_deref());
        let has_failed = entry.rendered == Some(&Logic::Opaque);
        Node {
            info: entry.definition.info.clone(),
            project: entry.project.name.clone(),
            status: resolved.status,
            columns: first..first + self.column_ids[node].len() as u32,
            columns_complete: resolved.schema.complete,
            render_status: rendering
                .map(|it| it.status)
                .or(has_failed.then_some(RenderStatus::Failed)),
            render_difference: rendering.and_then(|it| it.difference.clone()),
            diagnostics: resolved.diagnostics.clone(),
        }
    }

    pub fn numbered(&self, mut findings: Findings) -> Findings {
        let number = |node: &mut NodeId, column: &mut Option<ColumnId>| {
            *column = column.map(|it| self.column_ids[node.0 as usize][it.0 as usize]);
            *node = self.node_ids[node.0 as usize];
        };
        findings.breakages.iter_mut().for_each(|it| number(&mut it.node, &mut None));
        findings.declarations.iter_mut().for_each(|it| number(&mut it.node, &mut it.column));
        findings.visits.iter_mut().for_each(|it| number(&mut it.node, &mut it.column));
        findings.breakages.sort_unstable();
        findings.breakages.dedup();
        findings.declarations.sort_unstable();
        findings.visits.sort_unstable();
        findings
    }

    /// Takes each node's tree. The columns are most of a graph, so each is made in its place.
    pub fn columns(
        &self,
        registry: &NodeRegistry,
        resolved_nodes: &mut [ResolvedNode],
        order: &[usize],
    ) -> Vec<Column> {
        let count = self.column_ids.iter().map(Vec::len).sum();
        let mut columns: Vec<Column> = rayon::iter::repeat_n(Column::default(), count).collect();
        let mut rest = &mut columns[..];
        let task = |&node: &usize| {
            let tree = std::mem::take(&mut resolved_nodes[node].tree);
            Some((node, rest.split_off_mut(..tree.columns.len())?, tree))
        };
        let tasks = Vec::from_iter(order.iter().filter_map(task)).into_par_iter();
        tasks
            .with_max_len(NODES_PER_TASK)
            .for_each(|(node, own, tree)| self.fill(node, &registry.nodes[node], &tree, own));
        columns
    }

    fn fill(&self, node: usize, entry: &Registered, tree: &ColumnTree, columns: &mut [Column]) {
        let (definition, ids) = (&entry.definition, &self.column_ids[node]);
        for (place, (position, parent)) in columns.iter_mut().zip(tree.in_order()) {
            let column = &tree.columns[position];
            let inferred_type = || column.ty.text(entry.dialect()).map(Into::into);
            *place = Column {
                node: self.node_ids[node],
                parent: parent.map(|parent| ids[parent]),
                name: column.name.to_shared(),
                data_type: column.declared_type.clone().or_else(inferred_type),
                description: None,
                tags: Default::default(),
                inferred: column.inferred,
                array_depth: column.ty.array_depth() as u32,
                is_scalar: !column.ty.may_have_fields(),
            };
        }
        // The docs come last, so that they replace the warehouse's comments.
        let catalog = definition.catalog.as_deref().unwrap_or_default();
        let described = catalog.iter().chain(&definition.documented);
        for docs in described.filter(|it| it.description.is_some() || !it.tags.is_empty()) {
            let Some(position) = tree.called(&docs.name) else { continue };
            let column = &mut columns[(ids[position].0 - self.first_columns[node]) as usize];
            column.description = docs.description.clone().or(column.description.take());
            column.tags.extend_from_slice(&docs.tags);
        }
    }
}
