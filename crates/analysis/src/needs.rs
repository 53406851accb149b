//! What each part of the graph needs, one step upstream.

use lineage_core::{ColumnId, Edge, KeepReason, Lineage, NodeId, NodeInfo, NodeKind, Role, Status};
use lineage_graph::{Graph, Place};

use crate::Cause;
use crate::evidence::Binder;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// That the node exists, with the rows that it has.
    Rows(NodeId),
    /// That the column exists, though perhaps with only some of its fields.
    Column(ColumnId),
    /// The column's values, with every field.
    Values(ColumnId),
}

/// Why one place needs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link<'a> {
    Edge(&'a Edge),
    /// It takes rows from that node.
    Rows,
    Kept(KeepReason),
    /// One is a column of the other, or a field.
    Within,
    /// Two nodes describe one table.
    SameTable,
    /// What it needs is not known, so it may need anything.
    Unknown,
}

pub(crate) struct Needs<'a, 'g> {
    pub graph: &'g Graph<'g>,
    pub lineage: &'g Lineage,
    pub binder: &'a Binder<'a>,
    /// A column is not needed merely because its own query counts through it or uses its alias.
    pub edits_queries: bool,
}

impl Link<'_> {
    pub(crate) fn is_sure(self) -> bool {
        match self {
            Self::Edge(edge) => !edge.uncertain,
            Self::Kept(reason) => reason != KeepReason::UncompiledJinja,
            Self::Rows | Self::Within | Self::SameTable => true,
            Self::Unknown => false,
        }
    }

    /// Why this link from `node` is not sure, if it is not.
    pub(crate) fn doubt(self, node: NodeId) -> Option<Cause> {
        (!self.is_sure()).then_some(match self {
            Self::Kept(_) => Cause::UncompiledJinja(node),
            Self::Edge(_) => Cause::UncertainName(node),
            _ => Cause::UnknownReader(node),
        })
    }
}

impl<'a, 'g> Needs<'a, 'g> {
    pub fn new(graph: &'g Graph<'g>, binder: &'a Binder<'a>) -> Self {
        Self { graph, lineage: graph.lineage(), binder, edits_queries: false }
    }

    /// The other nodes that describe this node's table.
    pub fn sharers(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.binder.tables.sharers(node).iter().copied().filter(move |&it| it != node)
    }

    /// The columns of those nodes that have this column's path.
    pub fn same_columns(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let path = move || self.lineage.column_path(column).to_lowercase();
        let sharers = self.sharers(self.lineage.column(column).node);
        sharers.flat_map(move |it| self.binder.columns_called(it, &path())).copied()
    }

    /// How many parts there are.
    pub fn count(&self) -> usize {
        self.lineage.nodes().len() + 2 * self.lineage.columns().len()
    }

    pub fn number(&self, part: Part) -> usize {
        let nodes = self.lineage.nodes().len();
        match part {
            Part::Rows(node) => node.0 as usize,
            Part::Column(column) => nodes + 2 * column.0 as usize,
            Part::Values(column) => nodes + 2 * column.0 as usize + 1,
        }
    }

    pub fn place(&self, part: Part) -> Place {
        match part {
            Part::Rows(node) => Place::whole(node),
            Part::Column(column) | Part::Values(column) => Place::of_column(self.lineage, column),
        }
    }

    /// The node, and all its columns.
    pub fn all_of(&self, node: NodeId) -> impl Iterator<Item = Part> + use<> {
        std::iter::once(Part::Rows(node)).chain(self.lineage.columns_of(node).map(Part::Values))
    }

    pub fn each(&self, part: Part, mut need: impl FnMut(Part, Link<'g>)) {
        match part {
            Part::Values(column) => {
                need(Part::Column(column), Link::Within);
                for field in self.lineage.with_fields(column).skip(1) {
                    need(Part::Values(field), Link::Within);
                }
                self.graph.for_each_source_of(column, |source| {
                    need(Part::Values(source.from), Link::Edge(source.edge));
                });
                self.same_columns(column).for_each(|it| need(Part::Values(it), Link::SameTable));
            }
            Part::Column(column) => {
                let column = self.lineage.column(column);
                need(column.parent.map_or(Part::Rows(column.node), Part::Column), Link::Within);
            }
            Part::Rows(node) => {
                self.each_of_rows(node, &mut need);
                self.sharers(node).for_each(|it| need(Part::Rows(it), Link::SameTable));
            }
        }
    }

    fn each_of_rows(&self, id: NodeId, need: &mut impl FnMut(Part, Link<'g>)) {
        let node = self.lineage.node(id);
        for edge in self.lineage.edges_into(id).iter().filter(|it| it.role == Role::Auxiliary) {
            need(Part::Values(edge.from), Link::Edge(edge));
        }
        for kept in self.lineage.kept_columns_of(id) {
            let is_counted = |it: &ColumnId| {
                matches!(kept.reason, KeepReason::Position | KeepReason::Alias)
                    && self.lineage.column(*it).node == id
            };
            if let Some(column) = kept.column.filter(|it| {
                kept.reason != KeepReason::KeepList && !(self.edits_queries && is_counted(it))
            }) {
                need(Part::Values(column), Link::Kept(kept.reason));
            }
        }
        // A test may store whole rows of its parents.
        for link in self.graph.parents(id) {
            if node.unknown_reason().is_some() || node.stores_failures() {
                self.all_of(link.parent).for_each(|part| need(part, Link::Unknown));
            }
            if link.takes_rows && node.info.kind != NodeKind::Exposure {
                need(Part::Rows(link.parent), Link::Rows);
            }
        }
        // A policy or a key is in use for as long as its table is.
        let children = self.graph.children(id).map(|it| it.child);
        for setting in
            children.filter(|&it| self.lineage.node(it).info.is_materialized(NodeInfo::SETTING))
        {
            need(Part::Rows(setting), Link::Kept(KeepReason::Setting));
        }
        // Nor is it known which of its own columns decide its rows.
        if node.status != Status::Resolved {
            self.all_of(id).for_each(|part| need(part, Link::Unknown));
        }
    }
}
