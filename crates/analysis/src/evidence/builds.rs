//! What dbt's logged builds read beyond the SQL in the manifest. Production may have other
//! variables, hooks or an incremental branch, and it is production that would break.

use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::usage::{How, Time};
use lineage_core::{Dialect, NodeId, NodeInfo};
use lineage_graph::{Graph, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Audience, BoundDay, Evidence, Jobs, Sighting, Target};

/// The nodes whose SQL runs when these models are built, and the tables that it reads. Both lists
/// start with the models.
pub(super) fn inputs_of(
    graph: &Graph,
    models: &[NodeId],
    is_inlined: impl Fn(&NodeInfo) -> bool,
) -> (Vec<NodeId>, Vec<NodeId>) {
    let (mut parts, mut tables, mut next) = (models.to_vec(), models.to_vec(), 0);
    let mut seen: FxHashSet<NodeId> = models.iter().copied().collect();
    while let Some(&part) = parts.get(next) {
        next += 1;
        for parent in graph.parents(part).map(|link| link.parent).filter(|&it| seen.insert(it)) {
            let info = &graph.lineage().node(parent).info;
            parts.extend(is_inlined(info).then_some(parent));
            tables.extend(info.relation.is_some().then_some(parent));
        }
    }
    (parts, tables)
}

pub(super) struct Builds<'a> {
    evidence: &'a Evidence<'a>,
    /// For each model whose builds are logged, all that its SQL reads, and its last build.
    models: FxHashMap<NodeId, (FxHashSet<Place>, Time)>,
    /// By model, the last such read of each place.
    beyond: BTreeMap<(NodeId, Place), Sighting>,
}

impl<'a> Builds<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, models: FxHashMap::default(), beyond: BTreeMap::new() }
    }

    pub fn add(&mut self, day: &BoundDay, jobs: &Jobs) {
        let (evidence, binder) = (self.evidence, &self.evidence.binder);
        for tally in jobs.of(Audience::Own) {
            let reader = day.reader(tally);
            let Some(model) = binder.built_by(reader) else { continue };
            let (explained, last) = self
                .models
                .entry(model)
                .or_insert_with(|| (explained(evidence, model), tally.last));
            *last = tally.last.max(*last);
            for read in jobs.reads {
                let place = match (read.target, read.how) {
                    // Snowflake may list all the columns behind a star, used or not.
                    (Target::Column(_), How::Star) if reader.engine == Dialect::Snowflake => {
                        continue;
                    }
                    (Target::Column(column), How::Named | How::Star | How::Mentioned) => {
                        Place::of_column(binder.graph.lineage(), column)
                    }
                    (Target::Table(node), How::Rows) => Place::whole(node),
                    _ => continue,
                };
                let is_newer = |known: &Sighting| known.time < tally.last;
                if !explained.contains(&place)
                    && self.beyond.get(&(model, place)).is_none_or(is_newer)
                {
                    let reader = Arc::new(reader.clone());
                    self.beyond.insert(
                        (model, place),
                        Sighting { time: tally.last, reader, how: read.how },
                    );
                }
            }
        }
    }

    /// Each model with a place that it read. Once an edited model has been built, what only its
    /// earlier builds read is no longer needed.
    pub fn finish(self) -> Vec<(NodeId, Place, Sighting)> {
        let (lineage, history) =
            (self.evidence.binder.graph.lineage(), &self.evidence.logs.history);
        let is_superseded = |model: NodeId, read: &Sighting| {
            let edited = history.edited(&lineage.node(model).info.id);
            edited.is_some_and(|it| read.time < it && it <= self.models[&model].1)
        };
        let current = self.beyond.iter().filter(|((model, _), read)| !is_superseded(*model, read));
        current.map(|(&(model, place), read)| (model, place, read.clone())).collect()
    }
}

/// A log may name the tables behind a view, so a view's SQL counts as part of its reader's.
fn explained(evidence: &Evidence, model: NodeId) -> FxHashSet<Place> {
    let (binder, graph) = (&evidence.binder, evidence.binder.graph);
    let lineage = graph.lineage();
    let (parts, tables) = inputs_of(graph, &[model], |info| !info.is_stored());
    let edges = parts.iter().flat_map(|&it| graph.edges_into(it)).map(|edge| edge.from);
    let holds = parts.iter().flat_map(|&it| lineage.holds_of(it)).filter_map(|it| it.column);
    let mut places: FxHashSet<Place> = FxHashSet::default();
    for column in edges.chain(holds).chain(lineage.columns_of(model)) {
        let (node, owner) =
            (lineage.column(column).node, binder.tables.owner(lineage.column(column).node));
        let same = match owner == node {
            true => &[column],
            false => binder.columns_called(owner, &lineage.column_path(column).to_lowercase()),
        };
        let overlapping = same.iter().flat_map(|&it| lineage.overlapping(it));
        places.extend(overlapping.map(|it| Place::of_column(lineage, it)));
    }
    places.extend(tables.iter().map(|&it| Place::whole(binder.tables.owner(it))));
    places
}
