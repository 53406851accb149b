//! Where marking starts: what is surely in use, and what may be.

use std::collections::BTreeMap;
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use lineage_core::{HoldReason, Node, NodeId, NodeKind, Tables, text};
use rustc_hash::FxHashSet;

use super::sightings::{Kind, Sightings};
use super::{Cause, Inputs, Root, looker};
use crate::AnalysisError;
use crate::needs::{Needs, Part};

/// In each list, the better explanations come first.
#[derive(Default)]
pub(super) struct Roots {
    pub live: Vec<(Part, Root)>,
    pub star: Vec<(Part, Root)>,
    pub doubtful: Vec<(Part, Root)>,
    pub ignored: Vec<(Part, Root)>,
    pub unmatched_keeps: Vec<String>,
    pub looker: looker::Evidence,
}

impl Roots {
    pub fn find(
        inputs: &Inputs,
        needs: &Needs,
        sightings: &Sightings,
    ) -> Result<Self, AnalysisError> {
        let lineage = needs.graph.lineage();
        let seen = |kind| {
            let parts = lineage.node_ids().flat_map(|node| needs.all_of(node));
            parts.filter_map(move |part| Some((part, sightings.last(kind, needs.number(part))?)))
        };
        let reads = |kind| seen(kind).map(|(part, read)| (part, Root::Read(read))).collect();
        let mut roots = Self {
            live: reads(Kind::Named),
            star: reads(Kind::Star),
            ignored: reads(Kind::Ignored),
            looker: looker::Evidence::of(lineage),
            ..Self::default()
        };
        roots.live.extend(looker::roots(needs, sightings.window));
        roots.add_declared(needs);
        inputs.keep.iter().for_each(|entry| roots.add_kept(entry, needs));

        roots.add_gaps_in_logs(needs, sightings);
        roots.doubtful.extend(
            seen(Kind::Vague).map(|(part, read)| (part, Root::Doubt(Cause::VagueRead(read)))),
        );
        for node in lineage.node_ids().filter(|&it| {
            !sightings.cut_words.is_empty() && lineage.node(it).info.relation.is_some()
        }) {
            for column in lineage.columns_of(node) {
                let read = sightings.cut_words.get(&lineage.column(column).name.to_lowercase());
                roots.doubtful.extend(
                    read.map(|it| (Part::Values(column), Root::Doubt(Cause::CutQuery(it.clone())))),
                );
            }
        }
        roots.doubtful.extend(
            seen(Kind::InBuild).map(|(part, read)| (part, Root::Doubt(Cause::ReadInBuild(read)))),
        );
        if let Some(job) = &sightings.hidden_job {
            let tables = lineage.node_ids().filter(|&it| lineage.node(it).info.relation.is_some());
            tables.for_each(|node| roots.doubt_all(node, &Cause::HiddenJob(job.clone()), needs));
        }
        roots.add_namesakes(needs, sightings);
        roots.add_newcomers(inputs, needs, sightings)?;
        Ok(roots)
    }

    fn add_declared(&mut self, needs: &Needs) {
        let lineage = needs.graph.lineage();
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
                _ => {}
            }
        }
        let kept = lineage.holds.iter().filter(|hold| hold.reason == HoldReason::KeepList);
        self.live.extend(
            kept.map(|it| (it.column.map_or(Part::Rows(it.node), Part::Values), Root::Kept(None))),
        );
    }

    /// An entry keeps whole nodes, or the columns after any of its dots. It may be read both ways.
    fn add_kept(&mut self, entry: &str, needs: &Needs) {
        let lineage = needs.graph.lineage();
        let select = |selector: &str| {
            let nodes = needs
                .graph
                .select(&[selector.into()], &[])
                .ok()
                .filter(|_| !selector.trim().is_empty());
            nodes.into_iter().flatten().filter(|&node| !lineage.is_test(node))
        };
        let mut parts: Vec<Part> = select(entry).flat_map(|node| needs.all_of(node)).collect();
        for (dot, _) in entry.match_indices('.') {
            let (name, any_case) =
                (&entry[dot + 1..], MatchOptions { case_sensitive: false, ..MatchOptions::new() });
            let pattern = Pattern::new(name).ok();
            let is_named = |path: String| {
                text::same_letters(&path, name)
                    || pattern.as_ref().is_some_and(|it| it.matches_with(&path, any_case))
            };
            let columns = select(&entry[..dot]).flat_map(|node| lineage.columns_of(node));
            parts.extend(columns.filter(|&it| is_named(lineage.column_path(it))).map(Part::Values));
        }
        self.unmatched_keeps.extend(parts.is_empty().then(|| entry.into()));
        self.live.extend(parts.into_iter().map(|part| (part, Root::Kept(Some(entry.into())))));
    }

    fn doubt_all(&mut self, node: NodeId, cause: &Cause, needs: &Needs) {
        self.doubtful.extend(needs.all_of(node).map(|part| (part, Root::Doubt(cause.clone()))));
    }

    fn add_gaps_in_logs(&mut self, needs: &Needs, sightings: &Sightings) {
        let lineage = needs.graph.lineage();
        let mut causes: BTreeMap<&str, Option<Cause>> = BTreeMap::new();
        for node in lineage.node_ids() {
            let Some(relation) = &lineage.node(node).info.relation else { continue };
            let database = relation.database().unwrap_or_default();
            let cause = causes.entry(database).or_insert_with(|| {
                match sightings.databases.covered(database) {
                    None => Some(Cause::Uncovered(database.into())),
                    Some(covered) => (!covered.missing_days.is_empty())
                        .then(|| Cause::MissingDays(Arc::new(covered))),
                }
            });
            cause.iter().for_each(|cause| self.doubt_all(node, cause, needs));
        }
    }

    /// A developer's build has production's models in a schema that nobody reads.
    fn add_namesakes(&mut self, needs: &Needs, sightings: &Sightings) {
        let lineage = needs.graph.lineage();
        let place = |node: NodeId| {
            Some(lineage.node(node).info.relation.as_ref()?.qualifiers().join(".").to_lowercase())
        };
        let in_logs: FxHashSet<String> =
            sightings.touched.iter().filter_map(|&node| place(node)).collect();
        for name in sightings.undeclared.keys() {
            let anywhere = lineage_core::TableName::new([name.table()]);
            let is_elsewhere = name.parts().iter().all(|part| part != Tables::ANY_SCHEMA);
            for node in
                needs.binder.tables.namesakes(&anywhere).into_iter().filter(|_| is_elsewhere)
            {
                if place(node).is_some_and(|place| !in_logs.contains(&place)) {
                    self.doubt_all(node, &Cause::Namesake(name.clone()), needs);
                }
            }
        }
    }

    fn add_newcomers(
        &mut self,
        inputs: &Inputs,
        needs: &Needs,
        sightings: &Sightings,
    ) -> Result<(), AnalysisError> {
        let lineage = needs.graph.lineage();
        let mut earlier = BTreeMap::new();
        let counts = |node: &Node| node.info.relation.is_some() || node.info.kind.is_looker();
        for id in lineage.node_ids().filter(|&id| counts(lineage.node(id))) {
            let node = lineage.node(id);
            if !earlier.contains_key(&node.project) {
                let outline = (inputs.earlier)(sightings.window.from, &node.project);
                earlier.insert(&node.project, outline.map_err(AnalysisError::Load)?);
            }
            let Some(Some(before)) = earlier.get(&node.project) else { continue };
            let new: Vec<Part> =
                match before.find_node(&node.info.id).filter(|&it| counts(before.node(it))) {
                    None => needs.all_of(id).collect(),
                    // Where its columns were not known, history shows nothing.
                    Some(old) if !before.node(old).columns_complete => continue,
                    Some(old) => {
                        let had: FxHashSet<String> = before
                            .columns_of(old)
                            .map(|it| before.column_path(it).to_lowercase())
                            .collect();
                        let is_new =
                            |&it: &_| !had.contains(&lineage.column_path(it).to_lowercase());
                        lineage.columns_of(id).filter(is_new).map(Part::Values).collect()
                    }
                };
            // Defining a field does not make its column used, however lately.
            if node.info.kind.is_looker() && !node.info.kind.is_board() {
                self.looker.newcomers.extend(new.into_iter().map(|part| needs.place(part)));
            } else {
                self.doubtful.extend(new.into_iter().map(|part| (part, Root::Doubt(Cause::New))));
            }
        }
        Ok(())
    }
}
