//! The columns and tables that a node's settings, hooks and fixtures name.

use lineage_core::{HoldReason, Mention, NodeKind};

use super::draft::Draft;
use super::universe::Universe;

/// Each as the node that has it, its place in that one's tree, and why it is needed.
pub(super) fn columns(
    universe: &Universe,
    drafts: &[Draft],
    node: usize,
) -> Vec<(usize, usize, HoldReason)> {
    let mut found = Vec::new();
    for mention in &universe.entries[node].definition.mentions {
        let named = tables(universe, node, mention).map(|it| (it, mention.takes_whole_rows));
        let count = if mention.has_computed_table { drafts.len() } else { 0 };
        let any = (0..count).filter(|&it| universe.entries[it].definition.info.relation.is_some());
        for (table, is_whole) in named.chain(any.map(|it| (it, false))) {
            let tree = &drafts[table].tree;
            let is_needed =
                |&&it: &&usize| is_whole || mention.may_name(tree.columns[it].name.as_str());
            found.extend(tree.top.iter().filter(is_needed).map(|&it| (table, it, mention.reason)));
        }
    }
    found
}

/// The other nodes among those, and whether it takes their rows.
pub(super) fn parents(universe: &Universe, node: usize) -> Vec<(usize, bool)> {
    let definition = &universe.entries[node].definition;
    // A source or a seed that has a parent is that parent's table.
    if matches!(definition.info.kind, NodeKind::Source | NodeKind::Seed) {
        return Vec::new();
    }
    // Foreign keys may go both ways between two tables, and order no build.
    let mentions = definition.mentions.iter().filter(|it| it.reason != HoldReason::Constraint);
    let others = mentions.flat_map(|it| tables(universe, node, it)).filter(|&it| it != node);
    others.map(|it| (it, definition.info.kind != NodeKind::Test)).collect()
}

fn tables<'a>(
    universe: &'a Universe,
    node: usize,
    mention: &'a Mention,
) -> impl Iterator<Item = usize> + 'a {
    mention.tables.iter().filter_map(move |id| universe.find(universe.entries[node].project, id))
}
