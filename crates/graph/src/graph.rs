//! The indexes that make each step of a walk cheap.

use std::sync::OnceLock;

use lineage_core::{ColumnId, Dependency, Edge, EdgeId, Lineage, NodeId, Status, text};
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use crate::fqn_index::NodesByWord;

pub(crate) type NodeSet = FxHashSet<NodeId>;

/// A valid [`Lineage`], ready for questions. Columns are indexed only when a question needs them.
pub struct Graph<'a> {
    lineage: &'a Lineage,
    nodes: DiGraph<(), &'a Dependency>,
    by_source: OnceLock<EdgesByColumn>,
    by_target: OnceLock<EdgesByColumn>,
    /// For each node, its columns sorted by their struct and then their name.
    by_name: Vec<OnceLock<Box<[ColumnId]>>>,
    /// Made only by [`Graph::index_all`], since one search of the nodes costs less than making it.
    pub(crate) by_word: OnceLock<NodesByWord>,
    unattached: OnceLock<Vec<NodeId>>,
}

impl<'a> Graph<'a> {
    pub fn new(lineage: &'a Lineage) -> Self {
        let mut nodes = DiGraph::with_capacity(lineage.nodes().len(), lineage.dependencies().len());
        for _ in lineage.nodes() {
            nodes.add_node(());
        }
        // petgraph yields the newest edge first, so this leaves neighbours in order of id.
        for dependency in lineage.dependencies().rev() {
            nodes.add_edge(index(dependency.parent), index(dependency.child), dependency);
        }
        let (by_source, by_target, by_word, unattached) = Default::default();
        let by_name = lineage.nodes().map(|_| OnceLock::new()).collect();
        Self { lineage, nodes, by_source, by_target, by_name, by_word, unattached }
    }

    pub fn lineage(&self) -> &'a Lineage {
        self.lineage
    }

    pub fn parents(&self, node: NodeId) -> impl Iterator<Item = &'a Dependency> {
        self.dependencies(node, Direction::Incoming)
    }

    pub fn reads_itself(&self, node: NodeId) -> bool {
        self.parents(node).any(|it| it.parent == node)
    }

    pub fn children(&self, node: NodeId) -> impl Iterator<Item = &'a Dependency> {
        self.dependencies(node, Direction::Outgoing)
    }

    /// SQL that could not be read and declares no parents has no edges, yet may read anything.
    pub(crate) fn unattached(&self) -> &[NodeId] {
        let is_unattached = |&id: &NodeId| {
            self.lineage.node(id).status == Status::Opaque && self.parents(id).next().is_none()
        };
        self.unattached.get_or_init(|| self.lineage.node_ids().filter(is_unattached).collect())
    }

    /// Everything upstream of any of these.
    pub fn ancestors(&self, nodes: impl IntoIterator<Item = NodeId>) -> FxHashSet<NodeId> {
        let parents = nodes.into_iter().flat_map(|node| self.parents(node)).map(|link| link.parent);
        self.spread(&parents.collect(), Direction::Incoming, u32::MAX)
    }

    /// Everything downstream of any of these.
    pub fn descendants(&self, nodes: impl IntoIterator<Item = NodeId>) -> FxHashSet<NodeId> {
        let children =
            nodes.into_iter().flat_map(|node| self.children(node)).map(|link| link.child);
        self.spread(&children.collect(), Direction::Outgoing, u32::MAX)
    }

    /// For each node, a number above those of its parents. The nodes of a cycle share one.
    pub fn levels(&self) -> Vec<u32> {
        let mut levels = vec![0; self.lineage.nodes().len()];
        for group in kosaraju_scc(&self.nodes).iter().rev() {
            let parents =
                group.iter().flat_map(|&it| self.nodes.neighbors_directed(it, Direction::Incoming));
            let level = 1 + parents.map(|parent| levels[parent.index()]).max().unwrap_or(0);
            group.iter().for_each(|node| levels[node.index()] = level);
        }
        levels
    }

    fn dependencies(&self, node: NodeId, way: Direction) -> impl Iterator<Item = &'a Dependency> {
        self.nodes.edges_directed(index(node), way).map(|edge| *edge.weight())
    }

    pub(crate) fn label(&self, node: NodeId) -> &'a str {
        &self.lineage.node(node).info.label
    }

    /// `from`, and all that lies within `depth` steps of it.
    pub(crate) fn spread(&self, from: &NodeSet, way: Direction, depth: u32) -> NodeSet {
        let mut found = from.clone();
        let mut layer: Vec<NodeId> = from.iter().copied().collect();
        for _ in 0..depth {
            layer = layer
                .into_iter()
                .flat_map(|node| self.nodes.neighbors_directed(index(node), way))
                .map(|next| NodeId(next.index() as u32))
                .filter(|&next| found.insert(next))
                .collect();
            if layer.is_empty() {
                break;
            }
        }
        found
    }

    /// For a graph that will be asked many questions.
    pub fn index_all(&self) {
        self.by_word.get_or_init(|| NodesByWord::new(self.lineage));
        self.source_index();
        self.target_index();
    }

    fn source_index(&self) -> &EdgesByColumn {
        self.by_source.get_or_init(|| EdgesByColumn::new(self.lineage, |edge| Some(edge.from)))
    }

    fn target_index(&self) -> &EdgesByColumn {
        self.by_target.get_or_init(|| EdgesByColumn::new(self.lineage, |edge| edge.to_column))
    }

    pub(crate) fn edges_from(&self, column: ColumnId) -> impl Iterator<Item = &'a Edge> {
        self.source_index().of(self.lineage, column)
    }

    pub(crate) fn edges_to(&self, column: ColumnId) -> impl Iterator<Item = &'a Edge> {
        self.target_index().of(self.lineage, column)
    }

    pub(crate) fn field(&self, parent: ColumnId, name: &str) -> Option<ColumnId> {
        self.member(self.lineage.column(parent).node, Some(parent), name)
    }

    /// The top-level column, or the field of a struct, with this name or else with the same letters.
    pub fn member(&self, node: NodeId, of: Option<ColumnId>, name: &str) -> Option<ColumnId> {
        let key = |&id: &ColumnId| {
            let column = self.lineage.column(id);
            (column.parent, column.name.as_str())
        };
        let sorted = self.by_name[node.0 as usize].get_or_init(|| {
            let mut columns: Box<[_]> = self.lineage.columns_of(node).collect();
            columns.sort_by_key(key);
            columns
        });
        let first = sorted.get(sorted.partition_point(|it| key(it) < (of, name)));
        first.copied().filter(|it| key(it) == (of, name)).or_else(|| {
            let members = self.lineage.members(node, of);
            members.into_iter().find(|it| text::eq_ignore_case(key(it).1, name))
        })
    }
}

fn index(node: NodeId) -> NodeIndex {
    NodeIndex::new(node.0 as usize)
}

/// A list of edges for each column, threaded through two flat arrays: one pass builds it.
struct EdgesByColumn {
    first: Vec<u32>,
    next: Vec<u32>,
}

impl EdgesByColumn {
    const END: u32 = u32::MAX;

    fn new(lineage: &Lineage, column_of: impl Fn(&Edge) -> Option<ColumnId>) -> Self {
        let mut first = vec![Self::END; lineage.columns().len()];
        let mut next = vec![Self::END; lineage.edges().len()];
        for (position, edge) in lineage.edges().enumerate().rev() {
            if let Some(column) = column_of(edge) {
                next[position] = std::mem::replace(&mut first[column.0 as usize], position as u32);
            }
        }
        Self { first, next }
    }

    fn of<'a>(&self, lineage: &'a Lineage, column: ColumnId) -> impl Iterator<Item = &'a Edge> {
        let present = |position: u32| (position != Self::END).then_some(position as usize);
        let first = present(self.first[column.0 as usize]);
        std::iter::successors(first, move |&position| present(self.next[position]))
            .map(|position| lineage.edge(EdgeId(position as u32)))
    }
}
