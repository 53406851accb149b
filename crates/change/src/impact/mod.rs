//! What a change would break, what it would alter in silence, and whom to tell.
//!
//! `origins` applies the change, `what_if` resolves the SQL that `queries` gives below it again, and `bi` does the
//! same for BI content. `spread` then follows changed data, failures and doubt through the graph.
//! `keys`, `rows` and `retype` each start one kind of change on its way.

mod bi;
mod findings;
mod keys;
mod origins;
mod places;
mod queries;
mod retype;
mod row_flow;
mod rows;
mod spread;
mod what_if;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use lineage_analysis::readers::{self, Exposed, Readers};
use lineage_analysis::usage::Selection;
use lineage_analysis::{LogQuery, Logs, keep};
use lineage_core::{Effect, Lineage, NodeId, ProjectKind};
use lineage_engine::Workspace;
use lineage_graph::{Key, Place};
use rustc_hash::FxHashSet;

use crate::{ChangeError, Checkout, columns};
pub use findings::Change;
use findings::ImpactAnalysis;
pub use places::Affected;

pub struct Request<'a> {
    pub selection: &'a Selection,
    pub change: Change,
    pub logs: &'a Logs<'a>,
    pub query: &'a LogQuery,
    /// The entries of the keep-list.
    pub keep: &'a [String],
    /// With the files at hand, lines are counted exactly as they are there.
    pub checkout: &'a Checkout,
}

#[derive(Debug)]
pub struct Impact {
    pub change: Change,
    pub subjects: Vec<Place>,
    /// The keys inside columns that change. Their columns are not among `subjects`.
    pub keys: Vec<Key>,
    /// By effect, and then nearest first. A node that is being changed is here only if it needs
    /// more than that edit.
    pub affected: Vec<Affected>,
    /// The nodes that never had the rows that stop, each with the filters that keep those out.
    pub excluded: BTreeMap<NodeId, Vec<String>>,
    /// It is absent if the store has no logs.
    pub readers: Option<Readers>,
    /// The nodes that may have other readers.
    pub unknown_readers: BTreeSet<NodeId>,
    /// What is on the keep-list, and would be gone.
    pub kept: BTreeSet<Place>,
    /// For each dbt project, the terms of a selector.
    pub rebuild: BTreeMap<String, Vec<String>>,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

impl Impact {
    /// With no logs at all, only the project and the keep-list are judged.
    pub fn fails_on(&self, effects: &[Effect], allows_unknown: bool) -> bool {
        let fails =
            |effect| effects.contains(&effect) || (effect == Effect::Unknown && !allows_unknown);
        let has_breaks = !self.kept.is_empty()
            || self.affected.iter().flat_map(|it| &it.caveats).any(|it| it.fails_build());
        let fails_for_readers = |readers: &Readers| {
            let mut hidden = readers.doubts.iter().flat_map(|it| &it.effects);
            readers.users.iter().flat_map(|it| it.places.values()).any(|&it| fails(it))
                || (!allows_unknown && hidden.any(|it| effects.contains(it)))
        };
        !effects.is_empty()
            && (self.affected.iter().any(|it| fails(it.effect))
                || (has_breaks && effects.contains(&Effect::Breaks))
                || self.readers.as_ref().is_some_and(fails_for_readers))
    }
}

pub fn impact(workspace: &Workspace, request: &Request) -> Result<Impact, ChangeError> {
    let (subjects, keys) = columns::selected_with_keys(workspace.graph(), request.selection)?;
    let mut analysis = ImpactAnalysis::new(workspace, &request.change, (&subjects, &keys))?;
    analysis.change_origins()?;
    analysis.change_keys(&keys);
    analysis.resolve_descendants()?;
    match &request.change {
        Change::Rows(predicate) => analysis.stop_rows(predicate)?,
        Change::Retype(name) => analysis.pass_type_on(name)?,
        _ => {}
    }
    analysis.relink_bi()?;
    analysis.spread()?;
    let readers_of = |it: &ImpactAnalysis| {
        // Where all of a column changes, it does not matter which of its keys a query reads.
        let keys = Vec::from_iter(
            it.holders.iter().filter(|key| !it.values.contains_key(&key.column)).cloned(),
        );
        readers::readers(workspace.graph(), request.logs, request.query, (&it.exposed(), &keys))
    };
    let mut readers = readers_of(&analysis)?;
    if let Some(found) = readers.as_ref().filter(|it| !it.builds.is_empty()) {
        analysis.note_logged_builds(found);
        analysis.spread()?;
        readers = readers_of(&analysis)?;
    }
    let is_logged = readers.as_ref().is_some_and(|it| !it.users.is_empty());
    analysis.notes.extend(hidden_readers(workspace.lineage()));
    analysis.notes.splice(0..0, workspace.graph().notes_on_keys(&keys, is_logged)?);
    analysis
        .excluded
        .retain(|node, filters| !filters.is_empty() && !analysis.findings.contains_key(node));
    analysis.note_edited_files(request.checkout)?;
    let reached: FxHashSet<NodeId> = analysis.reached().collect();
    Ok(Impact {
        change: request.change.clone(),
        affected: analysis.affected(request.checkout)?,
        unknown_readers: readers::unknown_readers(
            workspace.graph(),
            readers.as_ref(),
            reached.iter().copied(),
        ),
        kept: analysis.kept(request.keep),
        rebuild: analysis.rebuild(&reached),
        notes: analysis.notes,
        excluded: analysis.excluded,
        keys,
        readers,
        subjects,
    })
}

/// Each node whose data changes, or may, if these columns' values and these nodes' rows do. The
/// clause says why.
pub(crate) fn reached_by(
    workspace: &Workspace,
    places: &[Place],
) -> Result<Vec<(NodeId, String)>, ChangeError> {
    let mut analysis = ImpactAnalysis::new(workspace, &Change::Redefine, (&[], &[]))?;
    analysis.values.extend(places.iter().filter_map(|it| Some((it.column?, Effect::Values))));
    analysis.rows.extend(places.iter().filter(|it| it.column.is_none()).map(|it| it.node));
    analysis.spread()?;
    Ok(analysis.findings.into_iter().map(|(node, it)| (node, it.reason)).collect())
}

impl ImpactAnalysis<'_> {
    /// The nodes that the change is made in, and those that pass a changed key on.
    fn changed_nodes(&self) -> impl Iterator<Item = NodeId> {
        let holders = self.holders.iter().map(|it| self.lineage().column(it.column).node);
        self.origins.iter().map(|it| it.node).chain(holders)
    }

    fn reached(&self) -> impl Iterator<Item = NodeId> {
        self.changed_nodes().chain(self.findings.keys().copied())
    }

    /// What production was seen to run wins over the manifest.
    fn note_logged_builds(&mut self, readers: &Readers) {
        for (model, place, effect, job) in &readers.builds {
            let reason = columns::read_in_build(self.lineage(), *place, job);
            // The log does not show what the build does with it.
            let effect = if *effect == Effect::Breaks { *effect } else { Effect::Unknown };
            self.note(*model, effect, [place.node], reason);
        }
    }

    fn kept(&self, entries: &[String]) -> BTreeSet<Place> {
        let is_gone = |place: &Place| {
            let mut around = place.column.into_iter().flat_map(|it| self.lineage().overlapping(it));
            self.what_if.dropped.contains(&place.node) || around.any(|it| self.lost.contains(&it))
        };
        let all = keep::kept(self.workspace.graph(), entries).into_iter().map(|(place, _)| place);
        let kept: BTreeSet<Place> = all.filter(is_gone).collect();
        let is_implied = |it: &Place| it.column.is_some() && kept.contains(&Place::whole(it.node));
        kept.iter().filter(|it| !is_implied(it)).copied().collect()
    }

    fn exposed(&self) -> Exposed {
        let (lineage, mut exposed) = (self.lineage(), Exposed::default());
        let column = |&it: &_| Place::of_column(lineage, it);
        for (&node, finding) in self.findings.iter().filter(|(it, _)| !self.is_origin(**it)) {
            let is_view = lineage.node(node).info.materialized.as_deref() == Some("view");
            let effect = match finding.effect {
                // A view has no old table to fall back on.
                Effect::Breaks if is_view => Effect::Breaks,
                Effect::Breaks => Effect::Blocked,
                _ if self.blocked.contains(&node) => Effect::Blocked,
                _ if self.doubted.contains(&node) => Effect::Unknown,
                _ => continue,
            };
            exposed.insert(Place::whole(node), effect);
        }
        exposed.extend(self.rows.iter().map(|&it| (Place::whole(it), Effect::Rows)));
        // A test's stored failures may be whole rows of its parents, and their columns are not listed.
        let changed = self.lost.iter().chain(self.values.keys()).map(|&it| lineage.column(it).node);
        let tests = changed.unique().flat_map(|it| self.workspace.graph().children(it));
        for test in tests.map(|it| it.child).filter(|&it| lineage.node(it).stores_failures()) {
            exposed.entry(Place::whole(test)).or_insert(Effect::Unknown);
        }
        exposed.extend(self.holders.iter().map(|it| (column(&it.column), Effect::Values)));
        exposed.extend(self.values.iter().map(|(it, &effect)| (column(it), effect)));
        exposed.extend(self.lost.iter().map(|it| (column(it), Effect::Breaks)));
        exposed.extend(self.what_if.dropped.iter().map(|&it| (Place::whole(it), Effect::Breaks)));
        exposed
    }

    fn rebuild(&self, reached: &FxHashSet<NodeId>) -> BTreeMap<String, Vec<String>> {
        let of_dbt = self.workspace.projects().iter().filter(|it| it.kind == ProjectKind::Dbt);
        let selector = |name: &String| {
            let is_wanted = |it: &&NodeId| {
                self.lineage().node(**it).project == *name && !self.what_if.dropped.contains(it)
            };
            let nodes: FxHashSet<NodeId> = reached.iter().filter(is_wanted).copied().collect();
            (!nodes.is_empty()).then(|| (name.clone(), self.workspace.graph().selector_for(&nodes)))
        };
        of_dbt.filter_map(|it| selector(&it.name)).filter(|(_, terms)| !terms.is_empty()).collect()
    }
}

/// A routine that builds SQL as it runs has no edge to what it reads.
fn hidden_readers(lineage: &Lineage) -> Option<String> {
    let mut hiders = lineage.nodes().filter(|it| it.hides_reads());
    let first = &hiders.next()?.info.label;
    let more = match hiders.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "`{first}`{more} may read any table, and so may be affected too; `lineage check` says why."
    ))
}
