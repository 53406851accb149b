//! Which jobs can bear on a question about some nodes, told from the tables that they name.

use lineage_core::{NodeId, Tables};
use lineage_graph::Graph;
use rustc_hash::FxHashSet;

use super::bound::LoggedTable;
use super::views;

/// The nodes whose readers may read a selected node, or something that depends on one.
pub(super) struct Focus(FxHashSet<NodeId>);

impl Focus {
    pub fn new(graph: &Graph, tables: &Tables, selected: &[NodeId]) -> Self {
        let mut nodes = FxHashSet::default();
        let mut waiting = selected.to_vec();
        while let Some(node) = waiting.pop() {
            if nodes.insert(node) {
                waiting.extend(graph.children(node).map(|it| it.child));
                waiting.extend(tables.sharers(node));
            }
        }
        // A log may name only the tables behind a view.
        let is_view = |&it: &NodeId| views::is_view(graph, it);
        waiting.extend(nodes.iter().copied().filter(is_view));
        while let Some(view) = waiting.pop() {
            let parents = graph.parents(view).map(|it| it.parent);
            waiting.extend(parents.filter(|&it| nodes.insert(it)).filter(is_view));
        }
        Self(nodes)
    }

    pub fn has(&self, LoggedTable { referent, routines, stated }: &LoggedTable) -> bool {
        let mut nodes = referent.nodes.iter().chain(&referent.earlier).chain(routines);
        stated.is_some() || nodes.any(|it| self.0.contains(it))
    }
}
