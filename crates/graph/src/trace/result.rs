//! What a trace finds.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lineage_core::{ArcStr, ColumnId, Lineage, NodeId, Role, Subtype};
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// Whether it follows columns rather than whole models.
    pub of_columns: bool,
    /// Nearest first, then in order of id.
    pub nodes: Vec<TracedNode>,
    /// Every edge found, once.
    pub hops: Vec<Hop>,
    pub upstream: Walk,
    pub downstream: Walk,
    /// Why the answer is empty, or ends where it does. Whole sentences.
    pub notes: Vec<String>,
    /// Those of the notes that are about the graph, and not about how it was selected.
    pub graph_notes: Vec<String>,
    /// A depth limit hides something.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedNode {
    pub node: NodeId,
    /// In models, from the nearest start.
    pub distance: u32,
    /// Some path to it has an unknown step, so that any of its columns may be involved.
    pub unknown: bool,
    /// In table order, each with its distance.
    pub columns: Vec<(ColumnId, u32)>,
}

/// A column, or a node as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub node: NodeId,
    pub column: Option<ColumnId>,
}

/// An edge of the answer. It points the way data flows, whichever way it was walked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hop {
    pub from: Place,
    pub to: Place,
    /// In a trace of a key, these are the keys inside those two. One is empty for a whole column.
    pub keys: Option<Arc<[String; 2]>>,
    /// Absent when it is unknown whether, or how, `to` uses `from`.
    pub role: Option<Role>,
    pub subtype: Option<Subtype>,
    pub expression: Option<ArcStr>,
    /// When it holds, if not in every build.
    pub condition: Option<ArcStr>,
    pub uncertain: bool,
}

/// The hops in one direction, arranged by what led to them. It may have cycles.
///
/// A stop that no link leads to is a start, or lies beyond a hidden node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Walk {
    /// In the order found.
    pub stops: Vec<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub place: Place,
    /// In a trace of a key, this is the key inside the place, or empty for all of it.
    pub key: Option<ArcStr>,
    pub reach: Reach,
    pub distance: u32,
    pub is_start: bool,
    /// It is false if the walk shows it, and ends there.
    pub is_followed: bool,
    /// The depth limit hides what comes next.
    pub cut_short: bool,
    pub links: Vec<Link>,
    /// The hops that [`Trace::folded`] has taken out of `links`.
    pub folded: Vec<usize>,
}

/// What is involved at a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// The column's values or, in a trace of whole models, the model.
    Values,
    /// Which rows the node has.
    Rows,
    /// Only the text of the node's SQL.
    Mention,
    /// Any part of the node, or none.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// A position in [`Trace::hops`]. Absent on the way from a column to the rows of its own node.
    pub hop: Option<usize>,
    /// A position in [`Walk::stops`].
    pub stop: usize,
}

impl Trace {
    /// The same trace without a stop for each column that only decides rows, and is not followed.
    /// Upstream, a node's rows then stand for all of those.
    pub fn folded(&self) -> Self {
        let (mut trace, stops) = (self.clone(), &self.upstream.stops);
        let is_folded = |stop: &Stop, link: &Link| {
            let next = &stops[link.stop];
            stop.reach == Reach::Rows && next.reach == Reach::Values && !next.is_followed
        };
        // Nothing but such a link leads to a stop that is not followed.
        let stays = |stop: &Stop| stop.is_followed || stop.reach != Reach::Values;
        let mut count = 0;
        let numbers = Vec::from_iter(stops.iter().map(|it| {
            count += usize::from(stays(it));
            count.saturating_sub(1)
        }));
        let fold = |stop: &Stop| {
            let (folded, links): (Vec<&Link>, Vec<_>) =
                stop.links.iter().partition(|it| is_folded(stop, it));
            let links =
                links.into_iter().map(|it| Link { stop: numbers[it.stop], ..*it }).collect();
            Stop { links, folded: folded.iter().filter_map(|it| it.hop).collect(), ..stop.clone() }
        };
        trace.upstream.stops = stops.iter().filter(|it| stays(it)).map(fold).collect();
        // Downstream, the ways in which a column decides one node's rows become one link.
        let stops = &self.downstream.stops;
        for stop in &mut trace.downstream.stops {
            let mut seen = FxHashSet::default();
            let is_repeat =
                |link: &mut Link| stops[link.stop].reach == Reach::Rows && !seen.insert(link.stop);
            stop.folded = stop.links.extract_if(.., is_repeat).filter_map(|it| it.hop).collect();
        }
        trace
    }
}

impl Place {
    pub fn whole(node: NodeId) -> Self {
        Self { node, column: None }
    }

    pub fn of_column(lineage: &Lineage, column: ColumnId) -> Self {
        Self { node: lineage.column(column).node, column: Some(column) }
    }

    /// Every node and then every column, in the order of their [`Place::number`].
    pub fn all(lineage: &Lineage) -> impl Iterator<Item = Self> {
        let columns = lineage.column_ids().map(|it| Self::of_column(lineage, it));
        lineage.node_ids().map(Self::whole).chain(columns)
    }

    pub fn number(self, lineage: &Lineage) -> usize {
        self.column.map_or(self.node.0 as usize, |it| lineage.nodes().len() + it.0 as usize)
    }
}

/// Its ends nearly always tell it apart, and its expression may be long.
impl Hash for Hop {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.from, self.to, &self.keys).hash(state);
    }
}

impl Hop {
    /// The key inside `from` or, for 1, inside `to`.
    pub fn key(&self, end: usize) -> Option<&str> {
        Some(&*self.keys.as_ref()?[end]).filter(|it| !it.is_empty())
    }

    pub fn role_name(&self) -> &'static str {
        self.role.map_or("unknown", <&str>::from)
    }

    /// Why its role is unknown, unless only because an earlier hop's is.
    pub fn unknown_reason<'a>(&self, lineage: &'a Lineage) -> Option<&'a str> {
        self.role.is_none().then(|| lineage.node(self.to.node).unknown_reason())?
    }
}
