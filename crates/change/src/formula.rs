//! How a column is calculated, step by step through CTEs and models back to its sources.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use itertools::Itertools;
use lineage_core::{BranchKind, ColumnId, Edge, NodeId, Span, Subtype, cancel};
use lineage_edit::{Location, shifted};
use lineage_engine::Workspace;
use lineage_graph::{Follow, Graph, Key, Place, Reach};
use lineage_sql::Name;
use lineage_sql::derivation::{RowSet, Term, TermId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::columns::{column_at, path_of};
use crate::derived::{Derived, End, Expression, Filter, Part};
use crate::origins::{located, origins};
use crate::shape::{Path, dotted};
use crate::{ChangeError, Checkout};

#[derive(Debug, Default)]
pub struct Formula {
    /// What the column is, once plain copies are passed over. A union gives it several.
    pub results: Vec<Operand>,
    /// The last step comes first.
    pub steps: Vec<Step>,
    /// Those of the nodes that its values pass through, nearest first.
    pub filters: Vec<(NodeId, Filter, Option<Location>)>,
    /// The columns at the far end, or the keys inside them.
    pub sources: Vec<Key>,
    /// The dashboards, charts, exposures and metrics that it reaches.
    pub consumers: Vec<NodeId>,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A position in [`Formula::steps`].
    Step(usize),
    /// A column that no SQL here makes, or a key inside one.
    Source(Key),
}

#[derive(Debug)]
pub struct Step {
    pub node: NodeId,
    /// It may be that of a CTE's column.
    pub name: String,
    pub expression: String,
    pub location: Option<Location>,
    /// Each name in the expression as it is written there, with what that is.
    pub inputs: Vec<(String, Vec<Operand>)>,
    pub group_keys: Vec<String>,
    /// When it runs, if not in every build.
    pub condition: Option<String>,
}

/// A node, and where one of its branches starts in its code. The compiled SQL is at 0.
type Query = (NodeId, u32);

/// What a step is made from.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Maker {
    Expression(Query, Expression),
    /// Only its edges say how this column is made. A position among those gives the expression.
    Edges(ColumnId, usize),
}

/// A value that has yet to be followed.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    InQuery(Query, Part),
    /// A column of a node, and any fields inside it.
    Column(NodeId, Path),
}

struct Walk<'a> {
    graph: &'a Graph<'a>,
    workspace: &'a Workspace,
    queries: &'a BTreeMap<Query, Derived<'a>>,
    /// The columns that give it values. A struct's other fields are not among them.
    wanted: FxHashSet<ColumnId>,
    makers: IndexSet<Maker>,
    /// The columns of FROM clauses that its values pass through, in each node.
    read: BTreeMap<Query, IndexSet<TermId>>,
}

pub fn formula(
    workspace: &Workspace,
    checkout: &Checkout,
    start: &Key,
) -> Result<Formula, ChangeError> {
    let (graph, lineage) = (workspace.graph(), workspace.lineage());
    let trace = graph.trace_around(start, Follow::Indirect);
    let stops =
        trace.upstream.stops.iter().filter(|it| it.reach == Reach::Values && it.is_followed);
    let keys = stops.filter_map(|it| {
        Some(Key { column: it.place.column?, key: it.key.as_deref().unwrap_or_default().into() })
    });
    let keys = Vec::from_iter([start.clone()].into_iter().chain(keys).unique());
    let nodes = Vec::from_iter(keys.iter().map(|it| lineage.column(it.column).node).unique());
    workspace.load(nodes.iter().copied())?;
    cancel::checkpoint();
    let derive = |&node: &NodeId| {
        let code = workspace.code(node);
        let branches = code
            .into_iter()
            .flat_map(|it| it.branches())
            .filter(|(_, it)| it.kind == BranchKind::Query);
        let all =
            code.map(|it| (0, &*it.sql)).into_iter().chain(branches.map(|(at, it)| (at, &it.sql)));
        all.filter_map(move |(at, sql)| Some(((node, at), Derived::new(workspace, node, sql)?)))
    };
    let queries = &nodes.par_iter().flat_map_iter(derive).collect();
    let wanted = keys.iter().flat_map(|it| lineage.overlapping(it.column)).collect();
    let mut walk =
        Walk { graph, workspace, queries, wanted, makers: IndexSet::new(), read: BTreeMap::new() };
    let mut results = walk.operands(vec![walk.value(start.column)]);
    let is_copy = walk.makers.is_empty() && !walk.edges(start.column).is_empty();
    if is_copy {
        // A formula has at least one step, so that the copy's own file and line are told.
        results = Vec::from_iter(
            (0..walk.edges(start.column).len()).map(|at| walk.step(Maker::Edges(start.column, at))),
        );
    }
    let mut steps = Vec::new();
    while let Some(maker) = walk.makers.get_index(steps.len()).cloned() {
        steps.push(walk.describe(maker));
    }
    let files: FxHashMap<NodeId, _> =
        nodes.par_iter().map(|&it| (it, origins(workspace, checkout, it))).collect();
    let place = |node: NodeId, span: Span, column: Option<ColumnId>| match (
        workspace.code(node),
        lineage.declaration(node, column),
    ) {
        (Some(code), _) => located(lineage.node(node), files.get(&node)?, code, span),
        (None, declared) => declared.map(|it| {
            Location::from_file(&lineage.node(node).project, &it.file).on_line(it.line, &it.name)
        }),
    };
    let filters =
        nodes.iter().flat_map(|&node| walk.filters(node).into_iter().map(move |it| (node, it)));
    let reached = trace
        .downstream
        .stops
        .iter()
        .filter(|it| !it.is_start && it.reach != Reach::Mention)
        .map(|it| it.place.node);
    let is_consumer = |it: &NodeId| {
        lineage.node(*it).info.kind.is_chart_or_dashboard()
            || lineage.node(*it).info.kind.is_consumer()
    };
    let is_source = |it: &&Key| graph.sources_of(it.column).iter().all(|own| own.from == it.column);
    Ok(Formula {
        results,
        steps: steps
            .into_iter()
            .map(|(it, span, column)| Step { location: place(it.node, span, column), ..it })
            .collect(),
        filters: filters
            .map(|(node, it)| (node, place(node, it.span, None), it))
            .map(|(node, at, it)| (node, it, at))
            .collect(),
        sources: keys[1..].iter().filter(is_source).cloned().sorted().collect(),
        consumers: BTreeSet::from_iter(reached.filter(is_consumer)).into_iter().collect(),
        notes: trace.graph_notes,
    })
}

/// The nearest column that this one is a plain copy of, and that has a description.
pub fn described_original(graph: &Graph, column: ColumnId) -> Option<ColumnId> {
    let copied = |&column: &ColumnId| {
        let sources = graph.sources_of(column);
        let own = sources.iter().filter(|it| it.from != column);
        let only = own.clone().map(|it| it.from).all_equal_value().ok()?;
        { own }
            .all(|it| it.edge.subtype == Some(Subtype::Identity) && it.to == Some(column))
            .then_some(only)
    };
    let (lineage, mut seen) = (graph.lineage(), FxHashSet::default());
    let mut copies = std::iter::successors(Some(column), copied).take_while(|&it| seen.insert(it));
    copies.find(|&it| {
        lineage.column(it).description.as_deref().is_some_and(|it| !it.trim().is_empty())
    })
}

impl<'a> Walk<'a> {
    fn step(&mut self, maker: Maker) -> Operand {
        Operand::Step(self.makers.insert_full(maker).0)
    }

    /// The edges into a column, by their expressions.
    fn edges(&self, column: ColumnId) -> Vec<Vec<(ColumnId, &'a Edge)>> {
        let all = self.graph.sources_of(column).into_iter().map(|it| (it.from, it.edge));
        // Each branch of a union that copies it is a step of its own.
        let step = |&(from, it): &(ColumnId, &'a Edge)| {
            (&it.condition, &it.expression, (it.subtype == Some(Subtype::Identity)).then_some(from))
        };
        let all = all.sorted_by_key(step).chunk_by(step);
        all.into_iter().map(|(_, alike)| alike.collect()).collect()
    }

    fn value(&self, column: ColumnId) -> Value {
        Value::Column(
            self.graph.lineage().column(column).node,
            path_of(self.graph.lineage(), column),
        )
    }

    fn condition(&self, (node, offset): Query) -> Option<&'a str> {
        self.workspace
            .code(node)?
            .locate(Span { start: offset, end: offset })
            .1
            .filter(|_| offset > 0)
    }

    /// The branches that calculate a column in a way of their own, each with that column's term.
    fn branches(&self, node: NodeId, name: &Name) -> Vec<(Query, TermId)> {
        let all = Vec::from_iter(
            self.queries
                .range((node, 0)..=(node, u32::MAX))
                .filter_map(|(at, it)| Some((*at, it, it.column(name)?))),
        );
        let distinct =
            all.iter().filter(|_| all.len() > 1).unique_by(|(_, it, term)| it.recipe(*term));
        let calculates = |query: &Derived, term| {
            query
                .ends((term, Path::new()), &mut IndexSet::new())
                .iter()
                .any(|it| matches!(it, End::Step(_)))
        };
        distinct
            .filter(|(at, it, term)| at.1 > 0 && calculates(it, *term))
            .map(|(at, _, term)| (*at, *term))
            .collect()
    }

    /// Follows values through plain copies.
    fn operands(&mut self, mut waiting: Vec<Value>) -> Vec<Operand> {
        let (queries, mut seen, mut found) = (self.queries, FxHashSet::default(), IndexSet::new());
        while let Some(next) = waiting.pop() {
            let first = waiting.len();
            match next {
                _ if !seen.insert(next.clone()) => {}
                Value::InQuery(query, part) => {
                    for end in queries[&query].ends(part, self.read.entry(query).or_default()) {
                        match end {
                            End::Step(it) => {
                                _ = found.insert(self.step(Maker::Expression(query, it)))
                            }
                            End::Column(parent, path) => waiting.push(Value::Column(parent, path)),
                        }
                    }
                }
                Value::Column(node, path) => {
                    let known = (1..=path.len())
                        .rev()
                        .find_map(|it| Some((column_at(self.graph, node, &path[..it])?, it)));
                    let Some((column, length)) = known.filter(|(it, _)| self.wanted.contains(it))
                    else {
                        continue;
                    };
                    let (term, edges) = (
                        queries.get(&(node, 0)).and_then(|it| it.column(&path[0])),
                        self.edges(column),
                    );
                    let branches = self.branches(node, &path[0]);
                    let all =
                        term.map(|it| ((node, 0), it)).into_iter().chain(branches.iter().copied());
                    waiting.extend(
                        all.map(|(query, it)| Value::InQuery(query, (it, path[1..].to_vec()))),
                    );
                    let told = Vec::from_iter(branches.iter().map(|(it, _)| self.condition(*it)));
                    let source = Operand::Source(Key { column, key: dotted(&path[length..]) });
                    found.extend((term.is_none() && edges.is_empty()).then_some(source));
                    // Only its edges show what a hook writes, and what a branch merely copies.
                    for (at, alike) in edges.iter().enumerate().filter(|(_, it)| {
                        term.is_none()
                            || it[0]
                                .1
                                .condition
                                .as_deref()
                                .is_some_and(|it| !told.contains(&Some(it)))
                    }) {
                        match alike[..] {
                            [(from, edge)]
                                if edge.subtype == Some(Subtype::Identity)
                                    && edge.condition.is_none() =>
                            {
                                waiting.push(self.value(from))
                            }
                            _ => _ = found.insert(self.step(Maker::Edges(column, at))),
                        }
                    }
                }
            }
            waiting[first..].reverse();
        }
        found.into_iter().collect()
    }

    /// Also gives the step's place in its node's SQL, and its column if it is made from edges.
    fn describe(&mut self, maker: Maker) -> (Step, Span, Option<ColumnId>) {
        let (lineage, queries) = (self.graph.lineage(), self.queries);
        let blank = |node, name, expression| Step {
            node,
            name,
            expression,
            location: None,
            inputs: Vec::new(),
            group_keys: Vec::new(),
            condition: None,
        };
        match maker {
            Maker::Expression(at, own) => {
                let (query, mut inputs) =
                    (&queries[&at], indexmap::IndexMap::<String, Vec<_>>::new());
                for (span, part) in query.references(&own) {
                    inputs.entry(query.written(span)).or_default().push(Value::InQuery(at, part));
                }
                let inputs = inputs
                    .into_iter()
                    .map(|(name, all)| (name, self.operands(all)))
                    .filter(|(_, it)| !it.is_empty());
                let step = blank(at.0, own.name.clone(), query.text(&own));
                (
                    Step {
                        inputs: inputs.collect(),
                        group_keys: query.group_keys(&own).into(),
                        condition: self.condition(at).map(Into::into),
                        ..step
                    },
                    shifted(own.span, at.1),
                    None,
                )
            }
            Maker::Edges(column, at) => {
                let alike = self.edges(column).swap_remove(at);
                let edge = alike[0].1;
                let name = |it| {
                    crate::columns::title(lineage, Place::of_column(lineage, it)).replace('`', "")
                };
                let is_copy = edge.subtype == Some(Subtype::Identity);
                let expression =
                    if is_copy { name(alike[0].0) } else { edge.expression.to_string() };
                let inputs = alike
                    .iter()
                    .map(|&(from, _)| from)
                    .unique()
                    .map(|from| (name(from), self.operands(vec![self.value(from)])));
                let step = blank(edge.to_node, lineage.column_path(column), expression);
                (
                    Step {
                        inputs: inputs.collect(),
                        condition: edge.condition.as_deref().map(Into::into),
                        ..step
                    },
                    edge.span,
                    Some(column),
                )
            }
        }
    }

    /// An outer join counts only if the values come from the side that may be missing.
    fn filters(&self, node: NodeId) -> Vec<Filter> {
        let Some((query, read)) = self.queries.get(&(node, 0)).zip(self.read.get(&(node, 0)))
        else {
            return Vec::new();
        };
        let derivation = &query.derivation;
        let gives_values = |side: &[u32]| {
            let mut waiting = side.to_vec();
            while let Some(set) = waiting.pop() {
                match &derivation.row_sets[set as usize] {
                    RowSet::Join { sides, .. } => waiting.extend(sides.iter().flat_map(|it| &it.0)),
                    RowSet::Union(all)
                        if all.iter().flat_map(|it| &it.1).any(|it| read.contains(&it.1)) =>
                    {
                        return true;
                    }
                    _ => {}
                }
            }
            false
        };
        let applies = |set: &&RowSet| match set {
            RowSet::Join { sides, is_choosy: false, .. } if sides.iter().any(|it| it.1) => {
                sides.iter().any(|it| it.1 && gives_values(&it.0))
            }
            _ => true,
        };
        let tables = read.iter().filter_map(|&it| {
            if let Term::Read { rows, .. } = derivation.term(it) { Some(*rows) } else { None }
        });
        let sets = Vec::from_iter(
            derivation
                .row_sets_behind(tables.chain([derivation.rows]), true)
                .into_iter()
                .filter(applies),
        );
        // A filter on an incremental model's own table only says where the last run stopped.
        let marks = Vec::from_iter(
            sets.iter()
                .flat_map(|it| it.conditions())
                .filter(|it| query.consults(it, node))
                .map(|it| it.span),
        );
        query.filters(sets).into_iter().filter(|it| !marks.contains(&it.span)).collect()
    }
}
