//! What dbt's logged builds read beyond the SQL in the manifest. Production may have other
//! variables, hooks or an incremental branch, and it is production that would break.

use std::collections::BTreeMap;

use lineage_core::usage::{How, Time};
use lineage_core::{ColumnId, Dialect, NodeId};
use lineage_graph::{Graph, Place};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model_inputs::inputs_of;
use super::{Audience, BoundPeriod, Cause, Doubts, Evidence, Jobs, Scope, Sighting, Target};

struct Explained {
    read: FxHashSet<Place>,
    /// The places that the model needs whichever of its columns are wanted.
    deciding: FxHashSet<Place>,
}

pub(super) struct Builds<'a> {
    evidence: &'a Evidence<'a>,
    /// For each model whose builds are logged, what its SQL explains, and its last build.
    models: FxHashMap<NodeId, (Explained, Time)>,
    /// By model, the last such read of each place. It is true where any column may have been read.
    beyond: BTreeMap<(NodeId, Place, bool), Sighting>,
}

impl<'a> Builds<'a> {
    pub fn new(evidence: &'a Evidence<'a>) -> Self {
        Self { evidence, models: FxHashMap::default(), beyond: BTreeMap::new() }
    }

    pub fn add(&mut self, period: &BoundPeriod, jobs: &Jobs) {
        let (evidence, binder) = (self.evidence, &self.evidence.binder);
        for tally in jobs.of(Audience::Own) {
            let reader = period.reader(tally);
            let Some(model) = binder.built_by(reader) else { continue };
            let (explained, last) = self
                .models
                .entry(model)
                .or_insert_with(|| (explained(evidence, model), tally.last));
            *last = tally.last.max(*last);
            let place = |column| Place::of_column(binder.graph.lineage(), column);
            let unexplained = jobs.reads.iter().filter_map(|read| {
                let place = match (read.target, read.how) {
                    // Snowflake may list all the columns behind a star, used or not.
                    (Target::Column(_), How::Star) if reader.engine == Dialect::Snowflake => None,
                    (Target::Column(it), How::Named | How::Star | How::Mentioned) => {
                        Some(place(it))
                    }
                    (Target::Table(node), How::Rows) => Some(Place::whole(node)),
                    _ => None,
                }?;
                // A hook may name the model's own columns. Filling its table needs none of them.
                let is_own = place.node == model && (jobs.writes() || read.how != How::Named);
                (!is_own && !explained.read.contains(&place)).then_some((place, read.how))
            });
            let deciding = jobs.deciding();
            let deciding =
                deciding.flat_map(|(node, it)| binder.columns_called(node, &it.to_lowercase()));
            let deciding =
                deciding.map(|&it| place(it)).filter(|it| !explained.deciding.contains(it));
            let vague = vaguely_read(binder.graph, model, jobs);
            let vague = vague.map(|it| (Place::whole(binder.tables.owner(it)), How::Unknown));
            for (place, how) in unexplained.chain(deciding.map(|it| (it, How::Named))).chain(vague)
            {
                let key = (model, place, how == How::Unknown);
                if self.beyond.get(&key).is_none_or(|known| known.time < tally.last) {
                    self.beyond.insert(key, Sighting::new(tally, reader, how));
                }
            }
        }
    }

    /// Adds the doubts, and gives each model with a place that it surely read. Once an edited model
    /// has been built, what only its earlier builds read is no longer needed.
    pub fn finish(self, doubts: &mut Doubts) -> Vec<(NodeId, Place, Sighting)> {
        let (lineage, history) =
            (self.evidence.binder.graph.lineage(), &self.evidence.logs.history);
        let mut sure = Vec::new();
        for ((model, place, is_vague), read) in self.beyond {
            let edited = history.edited(&lineage.node(model).info.id);
            if edited.is_some_and(|it| read.time < it && it <= self.models[&model].1) {
                continue;
            }
            if is_vague {
                doubts.add([Scope::Table(place.node)], &Cause::VagueRead(read));
            } else {
                let scope = place.column.map_or(Scope::Rows(place.node), Scope::Column);
                doubts.add([scope], &Cause::ReadInBuild(read.clone()));
                sure.push((model, place, read));
            }
        }
        sure
    }
}

/// The tables of which a build may have read any column, since its SQL was not understood. The part
/// of a query that the log has cut off may read any of the model's parents.
fn vaguely_read(graph: &Graph, model: NodeId, jobs: &Jobs) -> impl Iterator<Item = NodeId> {
    let tables = jobs.reads.iter().flat_map(move |read| match (read.target, read.how) {
        (Target::Table(table), How::Unknown) => vec![table],
        (Target::AnyTable(None), How::Incomplete) => {
            inputs_of(graph, &[model], |it| it.relation.is_none()).1
        }
        _ => Vec::new(),
    });
    tables.filter(move |&it| it != model)
}

/// A log may name the tables behind a view, so a view's SQL counts as part of its reader's.
fn explained(evidence: &Evidence, model: NodeId) -> Explained {
    let (binder, graph) = (&evidence.binder, evidence.binder.graph);
    let lineage = graph.lineage();
    let (parts, tables) = inputs_of(graph, &[model], |info| !info.is_stored());
    let edges = || parts.iter().flat_map(|&it| graph.lineage().edges_into(it));
    let kept_columns =
        parts.iter().flat_map(|&it| lineage.kept_columns_of(it)).filter_map(|it| it.column);
    let kept_columns: FxHashSet<ColumnId> = kept_columns.collect();
    let places = |column: ColumnId| {
        let (node, owner) =
            (lineage.column(column).node, binder.tables.owner(lineage.column(column).node));
        let same = match owner == node {
            true => vec![column],
            false => {
                binder.columns_called(owner, &lineage.column_path(column).to_lowercase()).into()
            }
        };
        same.into_iter()
            .flat_map(|it| lineage.overlapping(it))
            .map(|it| Place::of_column(lineage, it))
    };
    // dbt merges by the keys that the model holds.
    let deciding = edges().filter(|it| it.to_column.is_none_or(|to| kept_columns.contains(&to)));
    let deciding = deciding.map(|it| it.from).chain(kept_columns.iter().copied());
    let read = edges().map(|it| it.from).chain(kept_columns.iter().copied()).flat_map(places);
    let tables = tables.iter().map(|&it| Place::whole(binder.tables.owner(it)));
    Explained { read: read.chain(tables).collect(), deciding: deciding.flat_map(places).collect() }
}
