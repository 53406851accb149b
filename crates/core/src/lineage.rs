use std::slice::Iter;

use serde::{Deserialize, Serialize};

use crate::{
    ArcStr, Breakage, ColumnId, Declaration, EdgeId, FilterValue, KeptColumn, KeyEdge, KeyFlow,
    Mask, Node, NodeId, NodeKind, Role, Span, Status, Subtype, ThinVec, Visit,
};

/// The resolved graph of every project in a store.
///
/// Questions reach it only through its methods, so how it is held can change without them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lineage {
    pub(crate) rows: LineageRows,
    /// Where each node's edges start, and where the last one's end. A search of the edges would
    /// miss the processor's cache at each step.
    edge_starts: Vec<u32>,
}

/// A whole graph as plain lists, for the code that makes one or writes it to disk.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineageRows {
    /// The nodes are sorted by id.
    pub nodes: Vec<Node>,
    /// The columns come node by node, in table order, with each struct followed by its fields.
    pub columns: Vec<Column>,
    /// The edges are sorted by the node that they lead to.
    pub edges: Vec<Edge>,
    /// So are these.
    pub key_edges: Vec<KeyEdge>,
    /// The values are sorted.
    pub filter_values: Vec<FilterValue>,
    /// The dependencies are sorted by child, and then by parent.
    pub dependencies: Vec<Dependency>,
    /// The kept columns are sorted.
    pub kept_columns: Vec<KeptColumn>,
    /// The last three lists describe BI tools, and are sorted too.
    pub breakages: Vec<Breakage>,
    pub declarations: Vec<Declaration>,
    pub visits: Vec<Visit>,
}

/// A top-level column, or a field of a struct column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize)]
pub struct Column {
    pub node: NodeId,
    /// The struct that this is a field of.
    pub parent: Option<ColumnId>,
    /// Its own name, without those of the structs around it.
    pub name: ArcStr,
    pub data_type: Option<ArcStr>,
    pub description: Option<ArcStr>,
    pub tags: ThinVec<String>,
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
#[derive(Serialize, Deserialize)]
pub struct Edge {
    pub from: ColumnId,
    pub to_node: NodeId,
    /// An edge ends on a column exactly when its role is direct or indirect.
    pub to_column: Option<ColumnId>,
    pub role: Role,
    /// A mention has no subtype.
    pub subtype: Option<Subtype>,
    /// The mask means something only where the role is direct.
    pub mask: Mask,
    /// A struct passes through whole, so that each field feeds only the field of the same name.
    pub fieldwise: bool,
    pub key_flow: KeyFlow,
    /// The name could belong to another table, whose columns are not known either.
    pub uncertain: bool,
    /// The responsible expression in the SQL of `to_node`.
    pub span: Span,
    /// That expression on one line, cut short if it is long. If it is only a step of the column's
    /// formula, the last step comes before it, as in `round(s / n) ← sum(secs)`.
    pub expression: ArcStr,
    /// When the edge holds, such as `is_incremental()`, if a full build does not have it.
    pub condition: Option<ArcStr>,
}

/// A node that another one reads, or declares as its parent. An incremental model may be its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(Serialize, Deserialize)]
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

/// The nodes that have one of some [words](crate::NodeInfo::words), and those around them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbourhood {
    pub words: Vec<String>,
    /// How many steps it reaches each way.
    pub upstream: u32,
    pub downstream: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusCounts {
    pub resolved: usize,
    pub partial: usize,
    pub opaque: usize,
}

impl StatusCounts {
    /// Counts the models among these nodes.
    pub fn from_nodes<'a>(nodes: impl Iterator<Item = &'a Node>) -> Self {
        let mut counts = Self::default();
        for node in nodes.filter(|node| node.info.kind == NodeKind::Model) {
            match node.status {
                Status::Resolved => counts.resolved += 1,
                Status::Partial => counts.partial += 1,
                Status::Opaque => counts.opaque += 1,
            }
        }
        counts
    }

    pub fn total(self) -> usize {
        self.resolved + self.partial + self.opaque
    }
}

impl Default for Lineage {
    fn default() -> Self {
        LineageRows::default().into()
    }
}

impl From<LineageRows> for Lineage {
    fn from(rows: LineageRows) -> Self {
        let mut edge_starts = Vec::with_capacity(rows.nodes.len() + 1);
        let mut at = 0;
        for node in 0..=rows.nodes.len() as u32 {
            at += rows.edges[at..].iter().take_while(|it| it.to_node.0 < node).count();
            edge_starts.push(at as u32);
        }
        Self { rows, edge_starts }
    }
}

/// The rows of a sorted list that belong to one node.
fn rows_of<T>(rows: &[T], node: NodeId, owner: impl Fn(&T) -> NodeId) -> &[T] {
    let rest = &rows[rows.partition_point(|it| owner(it) < node)..];
    &rest[..rest.partition_point(|it| owner(it) == node)]
}

impl Lineage {
    pub fn rows(&self) -> &LineageRows {
        &self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows.nodes.is_empty()
    }

    pub fn nodes(&self) -> Iter<'_, Node> {
        self.rows.nodes.iter()
    }

    pub fn columns(&self) -> Iter<'_, Column> {
        self.rows.columns.iter()
    }

    pub fn edges(&self) -> Iter<'_, Edge> {
        self.rows.edges.iter()
    }

    pub fn dependencies(&self) -> Iter<'_, Dependency> {
        self.rows.dependencies.iter()
    }

    pub fn kept_columns(&self) -> Iter<'_, KeptColumn> {
        self.rows.kept_columns.iter()
    }

    pub fn breakages(&self) -> Iter<'_, Breakage> {
        self.rows.breakages.iter()
    }

    pub fn declarations(&self) -> Iter<'_, Declaration> {
        self.rows.declarations.iter()
    }

    pub fn visits(&self) -> Iter<'_, Visit> {
        self.rows.visits.iter()
    }

    pub fn edge(&self, id: EdgeId) -> &Edge {
        &self.rows.edges[id.0 as usize]
    }

    /// Gives the id of an edge, or `None` if the edge belongs to another graph.
    pub fn edge_id(&self, edge: &Edge) -> Option<EdgeId> {
        Some(EdgeId(self.rows.edges.element_offset(edge)? as u32))
    }

    /// Every use of a column by this node's SQL.
    pub fn edges_into(&self, node: NodeId) -> &[Edge] {
        let [start, end] = [node.0, node.0 + 1].map(|it| self.edge_starts[it as usize] as usize);
        &self.rows.edges[start..end]
    }

    pub fn key_edges(&self) -> Iter<'_, KeyEdge> {
        self.rows.key_edges.iter()
    }

    pub fn key_edges_into(&self, node: NodeId) -> &[KeyEdge] {
        rows_of(&self.rows.key_edges, node, |it| it.edge.to_node)
    }

    pub fn filter_values(&self) -> Iter<'_, FilterValue> {
        self.rows.filter_values.iter()
    }

    pub fn dependencies_of(&self, child: NodeId) -> &[Dependency] {
        rows_of(&self.rows.dependencies, child, |it| it.child)
    }

    pub fn dependency(&self, parent: NodeId, child: NodeId) -> Option<&Dependency> {
        let own = self.dependencies_of(child);
        Some(&own[own.binary_search_by_key(&parent, |it| it.parent).ok()?])
    }

    pub fn visits_of(&self, node: NodeId) -> &[Visit] {
        rows_of(&self.rows.visits, node, |it| it.node)
    }

    pub fn column_ids(&self) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.rows.columns.len() as u32).map(ColumnId)
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.rows.nodes[id.0 as usize]
    }

    pub fn is_test(&self, id: NodeId) -> bool {
        self.node(id).info.kind == NodeKind::Test
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.rows.columns[id.0 as usize]
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.rows.nodes.len() as u32).map(NodeId)
    }

    pub fn find_node(&self, id: &str) -> Option<NodeId> {
        let position = self.rows.nodes.binary_search_by(|node| node.info.id.as_str().cmp(id));
        position.ok().map(|position| NodeId(position as u32))
    }

    /// A node's columns and all their fields.
    pub fn columns_of(&self, node: NodeId) -> impl Iterator<Item = ColumnId> + use<> {
        self.node(node).columns.clone().map(ColumnId)
    }

    /// A column's name after those of the structs around it, joined by dots.
    pub fn column_path(&self, id: ColumnId) -> String {
        if self.column(id).parent.is_none() {
            return self.column(id).name.to_string();
        }
        let outwards = std::iter::successors(Some(id), |&id| self.column(id).parent);
        let mut names: Vec<&str> = outwards.map(|id| self.column(id).name.as_str()).collect();
        names.reverse();
        names.join(".")
    }

    /// A column, then its fields at every depth.
    pub fn with_fields(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let later = (column.0 + 1..self.rows.columns.len() as u32).map(ColumnId);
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

    pub fn kept_columns_of(&self, node: NodeId) -> &[KeptColumn] {
        rows_of(&self.rows.kept_columns, node, |it| it.node)
    }

    /// Whether a BI node has a part that surely leads nowhere, or this field or tile is one.
    pub fn is_broken(&self, node: NodeId, column: Option<ColumnId>) -> bool {
        let breakages = rows_of(&self.rows.breakages, node, |it| it.node).iter();
        let mut breakages = breakages.filter(|it| !it.cause.is_unknown());
        breakages.any(|breakage| {
            let part = breakage.part.as_ref().or(breakage.field.as_ref());
            column.is_none_or(|it| part.is_some_and(|part| self.column(it).name == *part))
        })
    }

    /// Where a BI node, or one of its columns, is written.
    pub fn declaration(&self, node: NodeId, column: Option<ColumnId>) -> Option<&Declaration> {
        let position =
            self.rows.declarations.binary_search_by_key(&(node, column), |it| (it.node, it.column));
        Some(&self.rows.declarations[position.ok()?])
    }

    pub fn model_counts(&self) -> StatusCounts {
        StatusCounts::from_nodes(self.nodes())
    }
}
