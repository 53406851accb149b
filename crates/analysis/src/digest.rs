//! The few figures that are shown beside every model and column, worked out once for a snapshot.

use itertools::Itertools;
use lineage_core::usage::{Time, UseState};
use lineage_core::{Lineage, NodeId, Tables, text};
use lineage_graph::Place;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cost::BuildCosts;
use crate::stale::{Finding, Inputs, Keepers, Stale, stale_and_keepers};
use crate::usage::{Counter, Usage, usage};
use crate::{AnalysisError, Covered, Window};

#[derive(Debug)]
pub struct Digest {
    pub window: Window,
    pub covered: Covered,
    /// How many days each step of a trend covers.
    pub trend_step: u32,
    pub total: Reads,
    /// The columns of an unused model are not among `unused_columns`.
    pub unused_models: usize,
    pub unused_columns: usize,
    pub unused_in_bi: usize,
    pub unknown_columns: usize,
    pub costs: BuildCosts,
    pub keepers: Keepers,
    reads: FxHashMap<Place, Reads>,
    /// Nodes whose reads are counted with another's, because they are the same table.
    owners: FxHashMap<NodeId, NodeId>,
    states: FxHashMap<Place, UseState>,
}

/// Consumers' jobs that read the thing itself.
#[derive(Debug)]
pub struct Reads {
    pub count: u64,
    pub users: usize,
    pub last: Option<Time>,
    /// The reads in each step of the window, oldest first.
    pub trend: Box<[u64]>,
}

impl Reads {
    fn of(usage: &Usage, counter: &Counter) -> Self {
        let trend = counter.whole_trend(usage.trend_steps()).collect();
        Self { count: counter.reads, users: counter.users.count(), last: counter.last, trend }
    }
}

impl Digest {
    pub fn new(inputs: &Inputs) -> Result<Self, AnalysisError> {
        let lineage = inputs.graph.lineage();
        let usage = usage(inputs.graph, inputs.logs, inputs.query, inputs.selection)?;
        let mut digest = Self::from_usage(lineage, &usage);
        match stale_and_keepers(inputs) {
            Ok((found, keepers)) => {
                digest.add_states(lineage, &found);
                digest.keepers = keepers;
            }
            Err(AnalysisError::NoProject) => {}
            Err(error) => return Err(error),
        }
        Ok(digest)
    }

    fn from_usage(lineage: &Lineage, usage: &Usage) -> Self {
        let rows =
            usage.models.iter().chain(usage.columns.iter().filter(|it| it.column_id.is_some()));
        let reads = rows.filter(|it| it.direct.reads > 0).map(|it| {
            (Place { node: it.node, column: it.column_id }, Reads::of(usage, &it.direct))
        });
        let tables = Tables::new(lineage);
        let owners = lineage.node_ids().map(|it| (it, tables.owner(it)));
        Self {
            window: usage.window,
            covered: usage.covered.clone(),
            trend_step: usage.trend_step,
            total: Reads::of(usage, &usage.total),
            unused_models: 0,
            unused_columns: 0,
            unused_in_bi: 0,
            unknown_columns: 0,
            costs: usage.costs.clone(),
            keepers: Keepers::default(),
            reads: reads.collect(),
            owners: owners.filter(|(node, owner)| node != owner).collect(),
            states: FxHashMap::default(),
        }
    }

    fn add_states(&mut self, lineage: &Lineage, found: &Stale) {
        let is_unused = |it: &&Finding| it.doubt.is_none();
        let state =
            |it: &Finding| if is_unused(&it) { UseState::Unused } else { UseState::Unknown };
        let star_only = found.star_only.iter().map(|(place, _)| (*place, UseState::StarOnly));
        for (place, state) in star_only.chain(found.findings().map(|it| (it.place, state(it)))) {
            self.states.insert(place, state);
            // A struct stands for its fields.
            let fields = place.column.into_iter().flat_map(|it| lineage.with_fields(it));
            self.states.extend(fields.map(|it| (Place { column: Some(it), ..place }, state)));
        }
        let models: FxHashSet<NodeId> =
            found.models.iter().filter(is_unused).map(|it| it.place.node).collect();
        let (unused, unknown): (Vec<&Finding>, Vec<_>) = found.columns.iter().partition(is_unused);
        self.unused_models = models.len();
        self.unused_columns = unused.iter().filter(|it| !models.contains(&it.place.node)).count();
        self.unused_in_bi = found.bi.iter().filter(is_unused).count();
        self.unknown_columns = unknown.len();
    }

    /// Gives the reads of a place, or `None` if no job read it.
    pub fn reads(&self, lineage: &Lineage, place: Place) -> Option<&Reads> {
        let Some(&node) = self.owners.get(&place.node) else { return self.reads.get(&place) };
        let Some(path) = place.column.map(|it| lineage.column_path(it)) else {
            return self.reads.get(&Place::whole(node));
        };
        let column = lineage
            .columns_of(node)
            .find(|&it| text::eq_ignore_case(&lineage.column_path(it), &path))?;
        self.reads.get(&Place { node, column: Some(column) })
    }

    /// Gives the state of a place, or `None` if it is in use or `stale` does not judge its kind.
    pub fn state(&self, place: Place) -> Option<UseState> {
        self.states.get(&place).copied()
    }

    /// Gives the nodes with the most reads, the most read first.
    pub fn most_read(&self, count: usize) -> Vec<(NodeId, &Reads)> {
        let nodes = self.reads.iter().filter(|(place, _)| place.column.is_none());
        let nodes = nodes.map(|(place, reads)| (place.node, reads));
        nodes.k_smallest_by_key(count, |&(node, it)| (std::cmp::Reverse(it.count), node)).collect()
    }
}
