//! From a request to the places where walks start, and how far they go.

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_core::{ColumnId, NodeId};

use super::request::TraceRequest;
use super::result::Place;
use super::steps::Position;
use crate::graph::NodeSet;
use crate::selector::{self, Exclusion, Operators, Term, UNLIMITED};
use crate::{Graph, QueryError};

pub(super) const ONE_STEP_EACH_WAY: Operators =
    Operators { ancestors: Some(1), descendants: Some(1), ancestors_of_descendants: false };

pub(super) struct Plan {
    pub routes: Vec<Route>,
    pub exclusion: Exclusion,
    /// Selected nodes that list none of the columns asked for, yet may have them.
    pub may_have_column: Vec<NodeId>,
    pub notes: Vec<String>,
}

pub(super) struct Route {
    pub starts: Vec<Position>,
    pub operators: Operators,
    pub scope: Scope,
}

pub(super) enum Scope {
    Everything,
    /// An intersection: the walk passes through other nodes without showing them.
    Showing(NodeSet),
    /// A set to be shown as it is, with the edges inside it.
    Exactly(NodeSet),
}

impl Plan {
    pub fn new(graph: &Graph, request: &TraceRequest) -> Result<Self, QueryError> {
        let union = selector::parse(&request.select)?;
        if union.is_empty() {
            return Err(QueryError::EmptySelection);
        }
        let mut routes = node_routes(graph, &union, !request.columns.is_empty())?;
        let exclusion = graph.exclusion(&request.exclude)?;
        let (mut may_have_column, mut notes) = Default::default();
        let starts = routes.iter().flat_map(|route| &route.starts);
        let nodes: Vec<NodeId> =
            starts.map(|start| start.place.node).sorted_unstable().dedup().collect();
        if !request.columns.is_empty() && !nodes.is_empty() {
            let (columns, keys) = graph.find_columns_and_keys(&nodes, &request.columns)?;
            notes = graph.notes_on_keys(&keys, false)?;
            let places_in = |node| {
                let keys = keys
                    .iter()
                    .map(|it| Position::of_key(graph, it))
                    .filter(move |it| it.place.node == node);
                places_in(graph, node, &columns).map(Position::values).chain(keys)
            };
            for route in &mut routes {
                route.starts =
                    route.starts.iter().flat_map(|it| places_in(it.place.node)).collect();
            }
            may_have_column = nodes;
            may_have_column.retain(|&node| {
                let found = places_in(node).count();
                let node = graph.lineage().node(node);
                !node.columns_complete && node.info.relation.is_some() && found == 0
            });
        }
        Ok(Self { routes, exclusion, may_have_column, notes })
    }

    /// All the way both upstream and downstream.
    pub fn around(start: Position) -> Self {
        let operators = Operators {
            ancestors: Some(UNLIMITED),
            descendants: Some(UNLIMITED),
            ancestors_of_descendants: false,
        };
        let (exclusion, may_have_column, notes) = Default::default();
        Self {
            routes: vec![Route { starts: vec![start], operators, scope: Scope::Everything }],
            exclusion,
            may_have_column,
            notes,
        }
    }
}

/// Routes that start on whole nodes. Terms with the same operators share one, and so one walk.
fn node_routes(
    graph: &Graph,
    union: &[Vec<Term>],
    of_columns: bool,
) -> Result<Vec<Route>, QueryError> {
    let mut routes = Vec::new();
    let mut shared: BTreeMap<Operators, NodeSet> = BTreeMap::new();
    let mut exactly = NodeSet::default();
    for terms in union {
        match &terms[..] {
            [term] if term.has_operator() => {
                shared.entry(term.operators).or_default().extend(graph.matches(term)?);
            }
            [term] if term.is_plain_name() || of_columns => {
                shared.entry(ONE_STEP_EACH_WAY).or_default().extend(graph.matches(term)?);
            }
            _ if terms.iter().any(Term::has_operator) => {
                let shown = graph.intersect(terms)?;
                for term in terms.iter().filter(|term| term.has_operator()) {
                    let scope = Scope::Showing(shown.clone());
                    routes.push(route(&graph.matches(term)?, term.operators, scope));
                }
            }
            _ if of_columns => {
                shared.entry(ONE_STEP_EACH_WAY).or_default().extend(graph.intersect(terms)?);
            }
            _ => exactly.extend(graph.intersect(terms)?),
        }
    }
    routes.extend(shared.iter().map(|(&ways, nodes)| route(nodes, ways, Scope::Everything)));
    if !exactly.is_empty() {
        let to_children = Operators { descendants: Some(1), ..Operators::default() };
        routes.push(route(&exactly.clone(), to_children, Scope::Exactly(exactly)));
    }
    Ok(routes)
}

fn route(nodes: &NodeSet, operators: Operators, scope: Scope) -> Route {
    let starts =
        nodes.iter().copied().sorted_unstable().map(Place::whole).map(Position::values).collect();
    Route { starts, operators, scope }
}

/// Those of the sorted `columns` that belong to `node`.
fn places_in(graph: &Graph, node: NodeId, columns: &[ColumnId]) -> impl Iterator<Item = Place> {
    let range = graph.lineage().node(node).columns.clone();
    columns[columns.partition_point(|column| column.0 < range.start)..]
        .iter()
        .take_while(move |column| column.0 < range.end)
        .map(move |&column| Place { node, column: Some(column) })
}
