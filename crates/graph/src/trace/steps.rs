//! The rules of a trace: where one step leads from each kind of place.

use lineage_core::{ArcStr, ColumnId, Dependency, NodeId, Role};
use rustc_hash::FxHashMap;

use super::request::{Follow, Way};
use super::result::{Hop, Place, Reach};
use crate::graph::NodeSet;
use crate::{ColumnUse, Graph, Key, KeyUse};

/// An unknown neighbour is joined to this many columns of one node, and to every start. More would
/// add nothing to the answer but columns times neighbours edges.
const MOST_UNKNOWN_JOINS: u32 = 25;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position {
    pub place: Place,
    /// See [`super::Stop::key`].
    pub key: Option<ArcStr>,
    pub reach: Reach,
    /// False when it is shown, but the walk ends there.
    pub followed: bool,
}

impl Position {
    pub fn values(place: Place) -> Self {
        Self { place, key: None, reach: Reach::Values, followed: true }
    }

    pub fn of_key(graph: &Graph, Key { column, key }: &Key) -> Self {
        Self {
            key: Some(key.as_str().into()),
            ..Self::values(Place::of_column(graph.lineage(), *column))
        }
    }

    fn node(node: NodeId, reach: Reach) -> Self {
        Self { place: Place::whole(node), key: None, reach, followed: true }
    }
}

pub(super) enum Step {
    Across(Hop, Position),
    /// From a column to the rows of its own node.
    Within(Position),
    /// An edge that needs no walking, because the whole node at its end is reached anyway.
    Implied(Hop),
}

pub(super) struct Stepper<'g> {
    graph: &'g Graph<'g>,
    follow: Follow,
    way: Way,
    unknown_joins: FxHashMap<NodeId, u32>,
    has_row_edges: FxHashMap<NodeId, bool>,
}

impl<'g> Stepper<'g> {
    pub fn new(graph: &'g Graph<'g>, follow: Follow, way: Way) -> Self {
        let (unknown_joins, has_row_edges) = Default::default();
        Self { graph, follow, way, unknown_joins, has_row_edges }
    }

    pub fn steps(&mut self, at: &Position, is_start: bool) -> Vec<Step> {
        let node = at.place.node;
        let mut steps = match (at.reach, at.place.column, self.way) {
            _ if !at.followed => return Vec::new(),
            (Reach::Mention, ..) => return Vec::new(),
            (Reach::Unknown, ..) => return self.unknown_spreading(node),
            (Reach::Values, None, _) => return self.whole_models(node),
            (Reach::Values, Some(column), Way::Downstream) => {
                self.readers(column, at.key.as_deref())
            }
            (Reach::Values, Some(column), Way::Upstream) => {
                self.sources(node, column, at.key.as_deref())
            }
            (Reach::Rows, _, Way::Downstream) => self.row_readers(node),
            (Reach::Rows, _, Way::Upstream) => self.row_inputs(node),
        };
        let joins = self.unknown_joins.entry(node).or_default();
        let most = if at.reach == Reach::Rows && self.way == Way::Upstream {
            // The column that led here has already named them.
            1
        } else {
            MOST_UNKNOWN_JOINS
        };
        if is_start || *joins < most {
            *joins += 1;
            let known = steps.len();
            steps.extend(self.unknown_neighbours(at.place, is_start));
            // Most nodes have none, and need not be asked again.
            if steps.len() == known {
                self.unknown_joins.insert(node, MOST_UNKNOWN_JOINS);
            }
        }
        steps
    }

    /// Each dependency in the direction of the walk, with the node at its far end.
    fn neighbours(&self, node: NodeId) -> Vec<(&'g Dependency, NodeId)> {
        match self.way {
            Way::Upstream => self.graph.parents(node).map(|it| (it, it.parent)).collect(),
            Way::Downstream => self.graph.children(node).map(|it| (it, it.child)).collect(),
        }
    }

    /// A step to a node as a whole, which no single expression is responsible for.
    fn to_node(&self, near: Place, role: Option<Role>, far: NodeId, reach: Reach) -> Step {
        let (from, to) = match self.way {
            Way::Upstream => (Place::whole(far), near),
            Way::Downstream => (near, Place::whole(far)),
        };
        let hop = Hop {
            from,
            to,
            keys: None,
            role,
            subtype: None,
            expression: None,
            condition: None,
            uncertain: false,
        };
        Step::Across(hop, Position::node(far, reach))
    }

    fn whole_models(&self, node: NodeId) -> Vec<Step> {
        let may_be_direct = |it: &Dependency| it.role == Some(Role::Direct) || self.is_unknown(it);
        (self.neighbours(node).into_iter())
            .filter(|(it, _)| self.follow != Follow::Direct || may_be_direct(it))
            .map(|(it, far)| self.to_node(Place::whole(node), it.role, far, Reach::Values))
            .collect()
    }

    fn is_unknown(&self, dependency: &Dependency) -> bool {
        dependency.role.is_none()
            || self.graph.lineage().node(dependency.child).unknown_reason().is_some()
    }

    /// A node that reads itself is its own neighbour, which is news only at a start.
    fn unknown_neighbours(&self, near: Place, is_start: bool) -> impl Iterator<Item = Step> {
        (self.neighbours(near.node).into_iter())
            .filter(move |&(it, far)| self.is_unknown(it) && (is_start || far != near.node))
            .map(move |(_, far)| self.to_node(near, None, far, Reach::Unknown))
    }

    fn unknown_spreading(&self, node: NodeId) -> Vec<Step> {
        (self.neighbours(node).into_iter())
            .filter(|&(_, far)| far != node)
            .map(|(_, far)| self.to_node(Place::whole(node), None, far, Reach::Unknown))
            .collect()
    }

    fn hop(&self, used: ColumnUse) -> Hop {
        let ColumnUse { edge, from, to, uncertain } = used;
        Hop {
            from: Place::of_column(self.graph.lineage(), from),
            to: Place { node: edge.to_node, column: to },
            keys: None,
            role: Some(edge.role),
            subtype: edge.subtype,
            expression: (!edge.expression.is_empty()).then(|| edge.expression.clone()),
            condition: edge.condition.clone(),
            uncertain,
        }
    }

    fn along(&self, used: ColumnUse) -> Option<Step> {
        let (reach, followed) = match used.edge.role {
            Role::Direct => (Reach::Values, true),
            _ if self.follow == Follow::Direct => return None,
            Role::Indirect => (Reach::Values, true),
            Role::Auxiliary => (Reach::Rows, self.follow == Follow::Rows),
            Role::Mentioned => (Reach::Mention, false),
        };
        let hop = self.hop(used);
        let (place, reach) = match self.way {
            Way::Upstream => (hop.from, Reach::Values),
            Way::Downstream => (hop.to, reach),
        };
        Some(Step::Across(hop, Position { place, key: None, reach, followed }))
    }

    /// Steps along `uses`, strongest role first.
    fn along_all(&self, mut uses: Vec<ColumnUse>) -> Vec<Step> {
        uses.sort_by_key(|used| (used.edge.role, used.edge.to_node, used.to, used.from));
        uses.into_iter().filter_map(|used| self.along(used)).collect()
    }

    fn along_key(&self, near_key: &str, mut uses: Vec<KeyUse>) -> Vec<Step> {
        uses.sort_by_key(|KeyUse { used, .. }| {
            (used.edge.role, used.edge.to_node, used.to, used.from)
        });
        let step = |KeyUse { used, far_key, takes_parent }| {
            let Step::Across(hop, next) = self.along(used)? else { return None };
            let (key, mut keys) = (Some(ArcStr::from(&*far_key)), [near_key.into(), far_key]);
            if self.way == Way::Upstream {
                keys.reverse();
            }
            // Downstream, a whole column is traced as any other is.
            let key = key.filter(|it| self.way == Way::Upstream || !str::is_empty(it));
            let hop =
                Hop { keys: Some(keys.into()), uncertain: hop.uncertain || takes_parent, ..hop };
            Some(Step::Across(hop, Position { key, ..next }))
        };
        uses.into_iter().filter_map(step).collect()
    }

    fn readers(&self, column: ColumnId, key: Option<&str>) -> Vec<Step> {
        match key.filter(|it| !it.is_empty()) {
            Some(key) => {
                self.along_key(key, self.graph.uses_of_key(&Key { column, key: key.into() }))
            }
            None => self.along_all(self.graph.uses_of(column)),
        }
    }

    fn sources(&mut self, node: NodeId, column: ColumnId, key: Option<&str>) -> Vec<Step> {
        let mut steps = match key {
            Some(key) => {
                self.along_key(key, self.graph.sources_of_key(&Key { column, key: key.into() }))
            }
            None => self.along_all(self.graph.sources_of(column)),
        };
        if self.has_row_inputs(node) {
            steps.push(Step::Within(Position::node(node, Reach::Rows)));
        }
        steps
    }

    fn has_row_inputs(&mut self, node: NodeId) -> bool {
        let mut edges = self.graph.lineage().edges_into(node).iter().rev();
        let takes_rows = self.follow == Follow::Rows && self.row_neighbours(node).next().is_some();
        let has_edges =
            || self.follow != Follow::Direct && edges.any(|it| it.role == Role::Auxiliary);
        takes_rows || *self.has_row_edges.entry(node).or_insert_with(has_edges)
    }

    fn row_inputs(&self, node: NodeId) -> Vec<Step> {
        let auxiliary =
            self.graph.lineage().edges_into(node).iter().filter(|it| it.role == Role::Auxiliary);
        let mut steps = self.along_all(auxiliary.map(ColumnUse::whole).collect());
        if self.follow == Follow::Rows {
            steps.extend(self.row_neighbours(node).map(|far| self.to_rows(node, far)));
        }
        steps
    }

    /// When a node's rows change, every one of its columns does.
    fn row_readers(&self, node: NodeId) -> Vec<Step> {
        let takers: NodeSet = self.row_neighbours(node).collect();
        let columns = self.graph.lineage().columns_of(node);
        let (implied, others): (Vec<_>, Vec<_>) = columns
            .flat_map(|column| self.graph.edges_from(column))
            .filter(|edge| edge.role != Role::Mentioned && edge.to_node != node)
            .map(ColumnUse::whole)
            .partition(|used| takers.contains(&used.edge.to_node));
        (self.row_neighbours(node).map(|far| self.to_rows(node, far)))
            .chain(implied.into_iter().map(|used| Step::Implied(self.hop(used))))
            .chain(self.along_all(others))
            .collect()
    }

    fn row_neighbours(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        (self.neighbours(node).into_iter())
            .filter(move |&(it, far)| it.takes_rows && it.role.is_some() && far != node)
            .map(|(_, far)| far)
    }

    fn to_rows(&self, near: NodeId, far: NodeId) -> Step {
        self.to_node(Place::whole(near), Some(Role::Auxiliary), far, Reach::Rows)
    }
}
