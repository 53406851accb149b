//! The columns and tables that a node's settings, hooks and fixtures name.

use lineage_core::{KeepReason, Mention, NodeKind};
use lineage_sql::ResolvedNode;

use crate::registry::NodeRegistry;

/// Each as the node that has it, its place in that one's tree, and why it is needed.
pub(crate) fn columns(
    registry: &NodeRegistry,
    resolved_nodes: &[ResolvedNode],
    node: usize,
) -> Vec<(usize, usize, KeepReason)> {
    let mut found = Vec::new();
    for mention in needed(registry, node) {
        let named = tables(registry, node, mention).map(|it| (it, mention.takes_whole_rows));
        let count = if mention.has_computed_table { resolved_nodes.len() } else { 0 };
        let any = (0..count).filter(|&it| registry.nodes[it].definition.info.relation.is_some());
        // An operation's `select *` is no reason to doubt every column, but a model's is.
        let takes_any = mention.takes_whole_rows && mention.place == Mention::GRAPH;
        for (table, is_whole) in named.chain(any.map(|it| (it, takes_any))) {
            let tree = &resolved_nodes[table].tree;
            let is_needed =
                |&&it: &&usize| is_whole || mention.may_name(tree.columns[it].name.as_str());
            found.extend(tree.top.iter().filter(is_needed).map(|&it| (table, it, mention.reason)));
        }
    }
    found
}

/// The other nodes among those, and whether it takes their rows.
pub(crate) fn parents(registry: &NodeRegistry, node: usize) -> Vec<(usize, bool)> {
    let definition = &registry.nodes[node].definition;
    // A source or a seed that has a parent is that parent's table.
    if matches!(definition.info.kind, NodeKind::Source | NodeKind::Seed) {
        return Vec::new();
    }
    // Foreign keys may go both ways between two tables, and order no build.
    let mentions = needed(registry, node).filter(|it| it.reason != KeepReason::Constraint);
    let mentions = mentions.filter(|it| it.place != Mention::OTHER_VARS);
    let others = mentions.flat_map(|it| tables(registry, node, it)).filter(|&it| it != node);
    others.map(|it| (it, definition.info.kind != NodeKind::Test)).collect()
}

/// A guess at what a template does is needless once all of that is rendered.
fn needed<'a>(registry: &'a NodeRegistry, node: usize) -> impl Iterator<Item = &'a Mention> {
    let entry = &registry.nodes[node];
    let is_whole = entry.code().is_some_and(|it| it.is_whole());
    entry.definition.mentions.iter().filter(move |it| !(is_whole && it.is_about_template()))
}

fn tables<'a>(
    registry: &'a NodeRegistry,
    node: usize,
    mention: &'a Mention,
) -> impl Iterator<Item = usize> + 'a {
    mention.tables.iter().filter_map(move |id| registry.find(registry.nodes[node].project, id))
}
