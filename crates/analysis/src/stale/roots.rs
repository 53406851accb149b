//! Where marking starts: what is surely in use, and what may be.

use itertools::Itertools;
use lineage_core::history::History;
use lineage_core::usage::Time;
use lineage_core::{KeepReason, NodeInfo, NodeKind};
use lineage_graph::Place;

use super::Root;
use super::sightings::{Kind, Sightings};
use super::visits::{self, BiEvidence};
use crate::evidence::Scope;
use crate::needs::{Needs, Part};
use crate::{Cause, keep};

/// Parts that may be in use, for causes of one code, of which there is at least one.
pub(super) struct DoubtedParts {
    pub parts: Vec<Part>,
    pub causes: Vec<Cause>,
}

/// In each list, the better explanations come first.
#[derive(Default)]
pub(super) struct Roots {
    pub live: Vec<(Part, Root)>,
    pub star: Vec<(Part, Root)>,
    pub doubtful: Vec<DoubtedParts>,
    pub ignored: Vec<(Part, Root)>,
    pub unmatched_keeps: Vec<String>,
    pub bi: BiEvidence,
}

impl Roots {
    pub fn find(
        keep_list: &[String],
        history: &History,
        needs: &Needs,
        sightings: &Sightings,
    ) -> Self {
        let lineage = needs.lineage;
        let seen = |kind| {
            let parts = lineage.node_ids().flat_map(|node| needs.all_of(node));
            parts.filter_map(move |part| Some((part, sightings.last(kind, needs.number(part))?)))
        };
        let reads = |kind| seen(kind).map(|(part, read)| (part, Root::Read(read))).collect();
        let mut roots = Self {
            live: reads(Kind::Named),
            star: reads(Kind::Star),
            ignored: reads(Kind::Ignored),
            bi: BiEvidence::new(lineage),
            ..Self::default()
        };
        roots.live.extend(visits::roots(needs, sightings.window));
        roots.add_declared(needs);
        let kept = keep::kept(needs.graph, keep_list);
        let is_unmatched = |entry: &&String| kept.iter().all(|(_, it)| *it != Some(entry));
        roots.unmatched_keeps.extend(keep_list.iter().filter(is_unmatched).cloned());
        roots
            .live
            .extend(kept.into_iter().map(|(it, entry)| (whole(it), Root::Kept(entry.cloned()))));

        if sightings.is_without_logs {
            roots.add_references(needs);
            return roots;
        }
        let vague =
            seen(Kind::Vague).map(|(part, read)| (vec![part], vec![Cause::VagueRead(read)]));
        roots.doubtful.extend(vague.map(|(parts, causes)| DoubtedParts { parts, causes }));
        roots.add_doubts(needs, sightings);
        roots.add_newcomers(history, needs, sightings);
        roots
    }

    fn add_declared(&mut self, needs: &Needs) {
        let lineage = needs.lineage;
        for node in lineage.node_ids() {
            match lineage.node(node).info.kind {
                // A semantic model's dimensions can be joined to any metric.
                NodeKind::Metric | NodeKind::SemanticModel | NodeKind::SavedQuery => {
                    self.live.extend(needs.all_of(node).map(|part| (part, Root::Metric)))
                }
                NodeKind::Exposure => self.live.push((Part::Rows(node), Root::Exposure)),
                NodeKind::Operation | NodeKind::Other => {
                    self.live.push((Part::Rows(node), Root::Operation))
                }
                NodeKind::Analysis
                    if lineage.node(node).info.is_materialized(NodeInfo::AUTOMATIC) =>
                {
                    self.live.push((Part::Rows(node), Root::Operation))
                }
                // A source, or a name in some SQL, may stand for the table of a test's failures.
                NodeKind::Test => {
                    let names = lineage.node(node).info.aliases.iter();
                    let others = names.flat_map(|it| needs.binder.tables.find(it));
                    let root = |it| (Part::Rows(node), Root::Referenced(Place::whole(it)));
                    self.live.extend(others.map(root));
                }
                _ => {}
            }
        }
        let whole = lineage.kept_columns().filter(|it| it.column.is_none());
        let writers = whole.filter(|it| it.reason == KeepReason::Setting);
        self.live.extend(writers.map(|it| (Part::Rows(it.node), Root::Operation)));
    }

    fn add_doubts(&mut self, needs: &Needs, sightings: &Sightings) {
        for (scope, causes) in sightings.audit.doubts.iter().sorted_by_key(|(_, it)| &it[0]) {
            let parts = match scope {
                Scope::Column(column) => vec![Part::Values(*column)],
                Scope::Rows(node) => vec![Part::Rows(*node)],
                Scope::Table(node) => needs.all_of(*node).collect(),
                Scope::Database(name) => {
                    needs.binder.databases[name].iter().flat_map(|&it| needs.all_of(it)).collect()
                }
            };
            self.doubtful.push(DoubtedParts { parts, causes: causes.into() });
        }
    }

    /// What was absent when the window began has not had the whole of it to be read in.
    fn add_newcomers(&mut self, history: &History, needs: &Needs, sightings: &Sightings) {
        let (lineage, start) = (needs.lineage, Time::at(sightings.window.from.start()));
        let absences = history.absences.iter();
        for absence in
            absences.filter(|it| it.from <= start && it.until.is_some_and(|it| it > start))
        {
            let Some(node) = lineage.find_node(&absence.node) else { continue };
            let parts: Vec<Part> = match &absence.column {
                Some(path) => needs
                    .binder
                    .columns_called(node, path)
                    .iter()
                    .map(|&it| Part::Values(it))
                    .collect(),
                None => needs.all_of(node).collect(),
            };
            // Defining a field does not make its column used, however lately.
            let kind = lineage.node(node).info.kind;
            if kind.is_bi() && !kind.is_chart_or_dashboard() {
                self.bi.newcomers.extend(parts.into_iter().map(|part| needs.place(part)));
            } else {
                self.doubtful.push(DoubtedParts { parts, causes: vec![Cause::New] });
            }
        }
    }
}

fn whole(place: Place) -> Part {
    place.column.map_or(Part::Rows(place.node), Part::Values)
}
