use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Declaration, Fault, Hold, Mask, Node, NodeKind, Role, Span, Status, Subtype, Visit};

/// A position in [`Lineage::nodes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

/// A position in [`Lineage::columns`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(pub u32);

/// The resolved graph of every project in a store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// Sorted by id.
    pub nodes: Vec<Node>,
    /// Node by node, in table order, each struct followed by its fields.
    pub columns: Vec<Column>,
    /// Sorted by the node that they lead to.
    pub edges: Vec<Edge>,
    /// Sorted by child, then parent.
    pub dependencies: Vec<Dependency>,
    /// Sorted.
    pub holds: Vec<Hold>,
    /// These three are Looker's, and sorted too.
    pub faults: Vec<Fault>,
    pub declarations: Vec<Declaration>,
    pub visits: Vec<Visit>,
}

/// A top-level column, or a field of a struct column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    pub node: NodeId,
    /// The struct that this is a field of.
    pub parent: Option<ColumnId>,
    /// Its own name, without those of the structs around it.
    pub name: String,
    pub data_type: Option<Arc<str>>,
    pub description: Option<Arc<str>>,
    pub tags: Vec<String>,
    /// No schema lists it: it is known only because some SQL asks for it.
    pub inferred: bool,
    /// How many arrays are around its values. This and the next are known even without a type.
    pub array_depth: u32,
    /// Those values surely have no fields.
    pub is_scalar: bool,
}

/// One use of a column by a node's SQL.
///
/// An edge that ends on a struct holds for each of its fields, and one that starts on a struct
/// reads all of it, unless it is `fieldwise`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: ColumnId,
    pub to_node: NodeId,
    /// Present exactly when the role is direct or indirect.
    pub to_column: Option<ColumnId>,
    pub role: Role,
    /// Absent for a mention.
    pub subtype: Option<Subtype>,
    /// It means something only where the role is direct.
    pub mask: Mask,
    /// A struct passes through whole, so that each field feeds only the field of the same name.
    pub fieldwise: bool,
    /// The name could belong to another table, whose columns are not known either.
    pub uncertain: bool,
    /// The responsible expression in the SQL of `to_node`.
    pub span: Span,
    /// That expression on one line, cut short if it is long.
    pub expression: Arc<str>,
}

/// A node that another one reads, or declares as its parent. An incremental model may be its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub parent: NodeId,
    pub child: NodeId,
    /// The strongest way in which the child uses the parent: auxiliary if it only takes rows,
    /// mentioned if it is declared but never read. Absent when that is unknown.
    pub role: Option<Role>,
    /// The parent's rows can change the child's result. `COUNT(*)` does so without any edge.
    pub takes_rows: bool,
    /// The project knows of it, as through `ref`. Otherwise only the SQL names the table.
    pub is_declared: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusCounts {
    pub resolved: usize,
    pub partial: usize,
    pub opaque: usize,
}

impl StatusCounts {
    pub fn total(self) -> usize {
        self.resolved + self.partial + self.opaque
    }
}

impl Lineage {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub fn is_test(&self, id: NodeId) -> bool {
        self.node(id).info.kind == NodeKind::Test
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.columns[id.0 as usize]
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn find_node(&self, id: &str) -> Option<NodeId> {
        let position = self.nodes.binary_search_by(|node| node.info.id.as_str().cmp(id));
        position.ok().map(|position| NodeId(position as u32))
    }

    /// A node's columns and all their fields.
    pub fn columns_of(&self, node: NodeId) -> impl Iterator<Item = ColumnId> + use<> {
        self.node(node).columns.clone().map(ColumnId)
    }

    /// A column's name after those of the structs around it, joined by dots.
    pub fn column_path(&self, id: ColumnId) -> String {
        if self.column(id).parent.is_none() {
            return self.column(id).name.clone();
        }
        let outwards = std::iter::successors(Some(id), |&id| self.column(id).parent);
        let mut names: Vec<&str> = outwards.map(|id| self.column(id).name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// A column, then its fields at every depth.
    pub fn with_fields(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let later = (column.0 + 1..self.columns.len() as u32).map(ColumnId);
        let is_inside = move |&id: &ColumnId| self.column(id).parent >= Some(column);
        std::iter::once(column).chain(later.take_while(is_inside))
    }

    /// A column, its fields, and then the structs around it. A read of one reads some of each.
    pub fn overlapping(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let parent = move |id| self.column(id).parent;
        self.with_fields(column).chain(std::iter::successors(parent(column), move |&id| parent(id)))
    }

    /// A struct's own fields or, with no struct, the node's top-level columns.
    pub fn members(&self, node: NodeId, of: Option<ColumnId>) -> Vec<ColumnId> {
        let is_member = |&id: &ColumnId| self.column(id).parent == of;
        match of {
            Some(column) => self.with_fields(column).filter(is_member).collect(),
            None => self.columns_of(node).filter(is_member).collect(),
        }
    }

    pub fn holds_of(&self, node: NodeId) -> &[Hold] {
        let rest = &self.holds[self.holds.partition_point(|hold| hold.node < node)..];
        &rest[..rest.partition_point(|hold| hold.node == node)]
    }

    /// Whether a Looker node has a part that surely leads nowhere, or this field or tile is one.
    pub fn is_broken(&self, node: NodeId, column: Option<ColumnId>) -> bool {
        let later = &self.faults[self.faults.partition_point(|it| it.node < node)..];
        let mut faults =
            later.iter().take_while(|it| it.node == node).filter(|it| !it.cause.is_unknown());
        faults.any(|fault| {
            let part = fault.part.as_ref().or(fault.field.as_ref());
            column.is_none_or(|it| part == Some(&self.column(it).name))
        })
    }

    /// Where a Looker node, or one of its columns, is written.
    pub fn declaration(&self, node: NodeId, column: Option<ColumnId>) -> Option<&Declaration> {
        let position =
            self.declarations.binary_search_by_key(&(node, column), |it| (it.node, it.column));
        Some(&self.declarations[position.ok()?])
    }

    pub fn model_counts(&self) -> StatusCounts {
        let mut counts = StatusCounts::default();
        for node in self.nodes.iter().filter(|node| node.info.kind == NodeKind::Model) {
            match node.status {
                Status::Resolved => counts.resolved += 1,
                Status::Partial => counts.partial += 1,
                Status::Opaque => counts.opaque += 1,
            }
        }
        counts
    }
}
