//! Puts the graph together. `numbering.rs` makes its nodes and columns, and `edges.rs` its edges.

use std::collections::BTreeMap;

use lineage_bi::Findings;
use lineage_core::{Dependency, KeptColumn, Lineage, LineageRows, Node, NodeKind, Role, Status};
use lineage_sql::{ResolvedNode, Schema};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::numbering::{NODES_PER_TASK, Numbering};
use crate::registry::NodeRegistry;
use crate::{ResolveCache, kept_columns, mentions};

pub(crate) struct Assembly<'a> {
    pub registry: &'a NodeRegistry<'a>,
    pub resolved_nodes: &'a [ResolvedNode],
    pub numbering: &'a Numbering,
}

pub(crate) fn assemble(
    registry: &NodeRegistry,
    mut resolved_nodes: Vec<ResolvedNode>,
    findings: Findings,
    cache: &ResolveCache,
) -> Lineage {
    let mut order: Vec<usize> = (0..resolved_nodes.len()).collect();
    order.par_sort_unstable_by_key(|&node| &registry.nodes[node].definition.info.id);
    let numbering = Numbering::new(&resolved_nodes, &order);
    let assembly = Assembly { registry, resolved_nodes: &resolved_nodes, numbering: &numbering };
    let part = |nodes: &[usize]| {
        let mut part = LineageRows::default();
        nodes.iter().for_each(|&node| assembly.add_links(node, cache, &mut part));
        part.edges.shrink_to_fit();
        part
    };
    let mut parts: Vec<_> = order.par_chunks(NODES_PER_TASK).with_max_len(1).map(part).collect();
    // What each step has finished with is freed, so that the next list can take its room.
    resolved_nodes.par_iter_mut().for_each(forget_uses);
    let columns = numbering.columns(registry, &mut resolved_nodes, &order);
    let node = |&node: &usize| numbering.node(node, &registry.nodes[node], &resolved_nodes[node]);
    let found = numbering.numbered(findings);
    let mut lineage = LineageRows {
        nodes: order.par_iter().map(node).collect(),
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

fn forget_uses(resolved: &mut ResolvedNode) {
    resolved.tree.columns.iter_mut().for_each(|it| it.uses = Vec::new());
    (resolved.tables, resolved.other_uses, resolved.positional) = Default::default();
    resolved.schema = Schema::new(Vec::new(), resolved.schema.complete).into();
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
            node.info_mut().label = format!("{}.{}", owner(node), node.info.label);
        }
    }
}

impl Assembly<'_> {
    fn add_links(&self, node: usize, cache: &ResolveCache, lineage: &mut LineageRows) {
        let roles = self.add_edges(node, lineage);
        lineage.filter_values.extend(self.filter_values(node));
        lineage.dependencies.extend(self.dependencies(node, &roles));
        lineage.kept_columns.extend(self.kept_columns(node, cache));
    }

    fn kept_columns(&self, node: usize, cache: &ResolveCache) -> Vec<KeptColumn> {
        let numbered = |(column, reason): (kept_columns::KeptPosition, _)| KeptColumn {
            node: self.numbering.node_ids[node],
            column: column.map(|(owner, column)| self.numbering.column_ids[owner][column]),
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
                parent: self.numbering.node_ids[parent],
                child: self.numbering.node_ids[node],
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
