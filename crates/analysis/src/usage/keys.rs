//! Adds up the jobs that read keys inside JSON, VARIANT, SUPER and maps.

use lineage_core::ColumnId;
use lineage_core::usage::How;
use lineage_graph::{Follow, Graph, Key, Place, Reach};
use rustc_hash::FxHashSet;

use super::count::Used;
use super::counter::{Counter, Samples};
use crate::evidence::{Jobs, Target};

pub(super) struct KeyCount {
    key: Key,
    /// The places downstream that still have it inside a column.
    holders: Vec<Key>,
    /// The columns, and the nodes' rows, that depend on it.
    dependents: FxHashSet<Place>,
    pub used: Used,
}

impl KeyCount {
    pub fn new(graph: &Graph, key: Key) -> Self {
        let (node, stops) = (
            graph.lineage().column(key.column).node,
            graph.trace_around(&key, Follow::Rows).downstream.stops,
        );
        let whole = stops
            .iter()
            .filter(|it| it.key.is_none() && matches!(it.reach, Reach::Values | Reach::Rows));
        let (column, downstream) =
            (Some(graph.full_key(key.column, &key.key)), Some(Counter::default()));
        Self {
            holders: graph.holders_downstream(&key).split_off(1),
            dependents: whole.map(|it| it.place).filter(|it| it.node != node).collect(),
            used: Used { node, column, downstream, ..Used::default() },
            key,
        }
    }

    /// It says whether these jobs name the key, and whether they read it or anything that depends on it.
    pub fn add(&mut self, graph: &Graph, jobs: &Jobs, samples: &Samples) -> (bool, bool) {
        let lineage = graph.lineage();
        let reads = |wanted: ColumnId| {
            jobs.reads.iter().any(|it| match it.target {
                Target::Column(column) => {
                    it.how != How::Mentioned && lineage.overlapping(column).any(|it| it == wanted)
                }
                Target::Table(node) => {
                    it.how == How::Unknown && node == lineage.column(wanted).node
                }
                _ => false,
            })
        };
        let names =
            |key: &Key| if reads(key.column) { jobs.names_key(graph, key) } else { Some(false) };
        let is_named = names(&self.key);
        match is_named {
            Some(true) => self.used.direct.add(samples, How::Named),
            Some(false) => {}
            None => self.used.unknown_reads += samples.sum.reads,
        }
        let has_dependent = jobs.reads.iter().any(|it| match (it.target, it.how) {
            (Target::Column(column), How::Named | How::Star) => lineage
                .overlapping(column)
                .any(|it| self.dependents.contains(&Place::of_column(lineage, it))),
            (Target::Table(node), How::Rows) => self.dependents.contains(&Place::whole(node)),
            _ => false,
        });
        let is_behind = has_dependent || self.holders.iter().any(|it| names(it) == Some(true));
        if is_behind {
            self.used.downstream.get_or_insert_default().add(samples, How::Named);
        }
        (is_named == Some(true), is_behind)
    }
}
