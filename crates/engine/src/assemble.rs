//! Numbers nodes and columns, and puts the graph together. `edges.rs` turns uses into its edges.

use std::collections::BTreeMap;

use lineage_bi::Findings;
use lineage_core::{
    Column, ColumnId, Dependency, KeptColumn, Lineage, LineageRows, Logic, Node, NodeId, NodeKind,
    RenderStatus, Role, Status,
};
use lineage_sql::ResolvedNode;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::registry::NodeRegistry;
use crate::{ResolveCache, kept_columns, mentions};

const NODES_PER_TASK: usize = 64;

pub(crate) struct Assembly<'a> {
    pub registry: &'a NodeRegistry<'a>,
    pub resolved_nodes: &'a [ResolvedNode],
    pub node_ids: Vec<NodeId>,
    first_columns: Vec<u32>,
    /// For each node, the id of each column of its tree.
    pub column_ids: Vec<Vec<ColumnId>>,
}

pub(crate) fn assemble(
    registry: &NodeRegistry,
    resolved_nodes: Vec<ResolvedNode>,
    findings: Findings,
    cache: &ResolveCache,
) -> Lineage {
    let mut order: Vec<usize> = (0..resolved_nodes.len()).collect();
    order.par_sort_unstable_by_key(|&node| &registry.nodes[node].definition.info.id);
    let assembly = Assembly::new(registry, &resolved_nodes, &order);
    // The columns are most of a graph, and their number is known, so each is made in its place.
    let count =
        |nodes: &[usize]| nodes.iter().map(|&it| resolved_nodes[it].tree.columns.len()).sum();
    let mut columns: Vec<Column> =
        rayon::iter::repeat_n(Column::default(), count(&order)).collect();
    let mut rest = &mut columns[..];
    let tasks = order.chunks(NODES_PER_TASK);
    let tasks = tasks.filter_map(|nodes| Some((nodes, rest.split_off_mut(..count(nodes))?)));
    let part = |(nodes, mut columns): (&[usize], &mut [Column])| {
        let mut part = LineageRows::default();
        for &node in nodes {
            assembly.add_node(node, cache, &mut part);
            assembly
                .fill_columns(node, columns.split_off_mut(..count(&[node])).unwrap_or_default());
        }
        part.edges.shrink_to_fit();
        part
    };
    let mut parts: Vec<LineageRows> =
        Vec::from_iter(tasks).into_par_iter().with_max_len(1).map(part).collect();
    let found = assembly.numbered(findings);
    // These go first, so that the joined lists can take their room.
    drop(assembly);
    resolved_nodes.into_par_iter().for_each(drop);
    let mut lineage = LineageRows {
        nodes: joined(&mut parts, |it| &mut it.nodes),
        columns,
        edges: joined(&mut parts, |it| &mut it.edges),
        key_edges: joined(&mut parts, |it| &mut it.key_edges),
        filter_values: joined(&mut parts, |it| &mut it.filter_values),
        dependencies: joined(&mut parts, |it| &mut it.dependencies),
        kept_columns: joined(&mut parts, |it| &mut it.kept_columns),
        breakages: found.breakages,
        declarations: found.declarations,
        visits: found.visits,
    };
    lineage.filter_values.sort_unstable();
    lineage.filter_values.dedup();
    tell_labels_apart(&mut lineage.nodes);
    lineage.into()
}

fn joined<T>(parts: &mut [LineageRows], list: impl Fn(&mut LineageRows) -> &mut Vec<T>) -> Vec<T> {
    let mut all = Vec::with_capacity(parts.iter_mut().map(|it| list(it).len()).sum());
    parts.iter_mut().for_each(|it| all.append(&mut std::mem::take(list(it))));
    all
}

/// Where nodes of different projects or packages would read the same, those names come first.
fn tell_labels_apart(nodes: &mut [Node]) {
    let owners: [fn(&Node) -> &str; 2] = [|node| &node.project, |node| &node.info.package];
    for owner in owners {
        let mut first_owner: FxHashMap<&str, &str> = FxHashMap::default();
        let repeats = nodes.iter().filter(|node| {
            *first_owner.entry(&node.info.label).or_insert(owner(node)) != owner(node)
        });
        let repeated: FxHashSet<String> = repeats.map(|node| node.info.label.clone()).collect();
        for node in nodes.iter_mut().filter(|node| repeated.contains(&node.info.label)) {
            node.info.label = format!("{}.{}", owner(node), node.info.label);
        }
    }
}

impl<'a> Assembly<'a> {
    fn new(
        registry: &'a NodeRegistry<'a>,
        resolved_nodes: &'a [ResolvedNode],
        order: &[usize],
    ) -> Self {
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
        Self { registry, resolved_nodes, node_ids, first_columns, column_ids }
    }

    fn add_node(&self, node: usize, cache: &ResolveCache, lineage: &mut LineageRows) {
        let (entry, resolved) = (&self.registry.nodes[node], &self.resolved_nodes[node]);
        let first = self.first_columns[node];
        let rendering = entry.code().and_then(|it| it.rendering.as_deref());
        let has_failed = entry.rendered == Some(&Logic::Opaque);
        lineage.nodes.push(Node {
            info: entry.definition.info.clone(),
            project: entry.project.name.clone(),
            status: resolved.status,
            columns: first..first + resolved.tree.columns.len() as u32,
            columns_complete: resolved.schema.complete,
            render_status: rendering
                .map(|it| it.status)
                .or(has_failed.then_some(RenderStatus::Failed)),
            render_difference: rendering.and_then(|it| it.difference.clone()),
            diagnostics: resolved.diagnostics.clone(),
        });
        let roles = self.add_edges(node, lineage);
        lineage.filter_values.extend(self.filter_values(node));
        lineage.dependencies.extend(self.dependencies(node, &roles));
        lineage.kept_columns.extend(self.kept_columns(node, cache));
    }

    fn numbered(&self, mut findings: Findings) -> Findings {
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

    fn fill_columns(&self, node: usize, columns: &mut [Column]) {
        let (entry, tree) = (&self.registry.nodes[node], &self.resolved_nodes[node].tree);
        let (definition, ids) = (&entry.definition, &self.column_ids[node]);
        for (place, (position, parent)) in columns.iter_mut().zip(tree.in_order()) {
            let column = &tree.columns[position];
            let inferred_type = || column.ty.text(entry.dialect()).map(Into::into);
            *place = Column {
                node: self.node_ids[node],
                parent: parent.map(|parent| ids[parent]),
                name: column.name.as_str().into(),
                data_type: column.declared_type.clone().or_else(inferred_type),
                description: None,
                tags: Vec::new(),
                inferred: column.inferred,
                array_depth: column.ty.array_depth() as u32,
                is_scalar: !column.ty.may_have_fields(),
            };
        }
        // The docs come last, so that they replace the warehouse's comments.
        let described = definition.catalog.iter().flatten().chain(&definition.documented);
        for docs in described.filter(|it| it.description.is_some() || !it.tags.is_empty()) {
            let Some(position) = tree.called(&docs.name) else { continue };
            let column = &mut columns[(ids[position].0 - self.first_columns[node]) as usize];
            column.description = docs.description.clone().or(column.description.take());
            column.tags.extend_from_slice(&docs.tags);
        }
    }

    fn kept_columns(&self, node: usize, cache: &ResolveCache) -> Vec<KeptColumn> {
        let numbered = |(column, reason): (kept_columns::KeptPosition, _)| KeptColumn {
            node: self.node_ids[node],
            column: column.map(|(owner, column)| self.column_ids[owner][column]),
            reason,
        };
        let kept = kept_columns::of(self.registry, self.resolved_nodes, node, cache);
        let mut kept: Vec<KeptColumn> = kept.into_iter().map(numbered).collect();
        kept.sort_unstable();
        kept.dedup();
        kept
    }

    fn dependencies(&self, node: usize, roles: &BTreeMap<usize, Role>) -> Vec<Dependency> {
        let (entry, resolved) = (&self.registry.nodes[node], &self.resolved_nodes[node]);
        let is_known =
            resolved.status == Status::Resolved && entry.definition.info.kind != NodeKind::Exposure;
        let own: FxHashSet<usize> = self.registry.parents(node).collect();
        let declared = own.iter().chain(&resolved.guessed_parents).copied();
        // What a function returns may be used anywhere in its caller, and so decide its rows.
        let is_function =
            |it: usize| self.registry.nodes[it].definition.info.kind == NodeKind::Function;
        let mut takes_rows: BTreeMap<usize, bool> =
            declared.map(|parent| (parent, is_function(parent))).collect();
        for (parent, takes) in mentions::parents(self.registry, node) {
            *takes_rows.entry(parent).or_default() |= takes;
        }
        for table in &resolved.tables {
            let Some(parent) = table.key else { continue };
            // The table that is written, and ephemeral ancestors, are named without being read.
            let info = &self.registry.nodes[parent].definition.info;
            let is_inlined = info.relation.is_none() && !info.kind.is_bi();
            if table.takes_rows || roles.contains_key(&parent) || !(parent == node || is_inlined) {
                *takes_rows.entry(parent).or_default() |= table.takes_rows;
            }
        }
        let dependency = |(parent, takes_rows): (usize, bool)| {
            let open = resolved.open.iter().flat_map(|open| &open.uses);
            let passes_on = open.filter(|source| resolved.tables[source.table].key == Some(parent));
            let found =
                roles.get(&parent).copied().into_iter().chain(passes_on.map(|source| source.role));
            let role =
                found.chain(takes_rows.then_some(Role::Auxiliary)).min().unwrap_or(Role::Mentioned);
            Dependency {
                parent: self.node_ids[parent],
                child: self.node_ids[node],
                role: (is_known || role == Role::Direct).then_some(role),
                takes_rows: takes_rows || !is_known,
                is_declared: own.contains(&parent),
            }
        };
        let mut dependencies: Vec<Dependency> = takes_rows.into_iter().map(dependency).collect();
        dependencies.sort_unstable_by_key(|dependency| dependency.parent);
        dependencies
    }
}
