//! Follows changed data down the later graph.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{
    ColumnId, KeepReason, KeptColumn, Lineage, NodeId, NodeKind, ProjectKind, Role, Tables,
};
use lineage_engine::Workspace;
use lineage_graph::Place;
use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{Category, Diff, NodeChange, Rebuilt};
use crate::columns::{column_named, title};
use crate::ddl::engine_of;
use crate::ddl::table_sql::is_view;

/// What is in a table after the change that was not there before it.
struct Spread<'a> {
    workspace: &'a Workspace,
    reasons: FxHashMap<NodeId, String>,
    columns: BTreeSet<ColumnId>,
    rows: FxHashSet<NodeId>,
    waiting: Vec<Place>,
    /// The nodes whose unresolved children have been reached.
    doubted: FxHashSet<NodeId>,
    kept_columns: KeptColumns,
}

/// For a column, the nodes whose rows depend on it with no edge to show that, and how.
type KeptColumns = FxHashMap<ColumnId, Vec<(NodeId, &'static str)>>;

fn kept_for_rows(lineage: &Lineage) -> KeptColumns {
    let mut kept_columns = KeptColumns::default();
    for &KeptColumn { node, column, reason } in lineage.kept_columns() {
        let keeps_rows = lineage.node(node).info.keeps_rows();
        let why = match reason {
            KeepReason::UniqueKey | KeepReason::SnapshotKey if keeps_rows => {
                "it matches its rows by"
            }
            KeepReason::UncompiledJinja => "its Jinja may use",
            _ => continue,
        };
        column.into_iter().for_each(|it| kept_columns.entry(it).or_default().push((node, why)));
    }
    kept_columns
}

/// `changes` have their parents first. What arrives through a forward-only parent's star is so too.
pub(super) fn mark_forward_only(
    workspace: &Workspace,
    changes: &mut [NodeChange],
    selected: &[NodeId],
) {
    let mut categories: FxHashMap<NodeId, Category> = FxHashMap::default();
    for change in changes.iter_mut().filter(|it| it.category < Category::Metadata) {
        let Some(node) = change.after else { continue };
        let is_marked = selected.binary_search(&node).is_ok()
            || workspace.definition(node).is_some_and(|it| it.build.is_forward_only);
        let parents: BTreeSet<_> =
            workspace.graph().parents(node).filter_map(|it| categories.get(&it.parent)).collect();
        let inherits = !change.is_edited && parents == [&Category::ForwardOnly].into();
        if (is_marked || inherits)
            && matches!(change.category, Category::Breaking | Category::NonBreaking)
        {
            change.category = Category::ForwardOnly;
        }
        categories.insert(node, change.category);
    }
}

pub(super) fn plan(old: &Workspace, workspace: &Workspace, diff: &mut Diff) {
    let (graph, lineage) = (workspace.graph(), workspace.lineage());
    let changed = diff.changes.iter().filter(|it| it.category < Category::Metadata);
    let (forward, others): (Vec<&NodeChange>, _) =
        changed.clone().partition(|it| it.category == Category::ForwardOnly);

    let (mut rebuilt, mut history) =
        (Spread::from(workspace, &others), Spread::from(workspace, &forward));
    // A view has no rows to backfill, and its SQL has the names of what it reads.
    let views = diff.changes.iter().filter(|it| is_view(&it.info));
    let views = views.filter_map(|it| Some((it.after?, it.category)));
    let renames = changed.filter(|it| !it.renamed.is_empty() || it.has_other_table);
    let renames: FxHashSet<NodeId> = renames.filter_map(|it| it.after).collect();
    for (view, category) in views {
        if category == Category::ForwardOnly
            || graph.parents(view).any(|it| renames.contains(&it.parent))
        {
            let reason = "it is a view, whose SQL has to be replaced";
            rebuilt.reasons.entry(view).or_insert(reason.into());
        }
    }
    history.reasons.retain(|node, _| !is_view(&lineage.node(*node).info));
    (diff.rebuild, diff.selectors) = rebuilt.finish();
    (diff.history, diff.restate) = history.finish();
    let changes = FxHashMap::from_iter(diff.changes.iter().map(|it| (&it.info.id, it)));
    for it in diff.rebuild.iter_mut().chain(&mut diff.history) {
        let (change, node) = (changes.get(&it.id).copied(), lineage.find_node(&it.id));
        let mut parents = node
            .into_iter()
            .flat_map(|it| graph.parents(it).map(|it| it.parent).filter(move |own| *own != it));
        // A full build never runs that branch.
        let is_same_when_full = change.is_some_and(|it| it.only_alters_incremental_runs())
            && !parents.any(|it| rebuilt.reasons.contains_key(&it));
        it.needs_full_refresh =
            !is_same_when_full && needs_full_refresh([old, workspace], it, change);
        if it.needs_full_refresh
            && node
                .and_then(|it| workspace.definition(it))
                .is_some_and(|it| it.build.refuses_full_refresh)
        {
            diff.notes.push(format!("`{}` needs a full refresh, which dbt skips while its config has `full_refresh=false`.", it.label));
        }
    }
    let is_edited = |it: &&NodeChange| it.is_edited || it.changes_rows || !it.redefined.is_empty();
    let edited = diff.changes.iter().filter(is_edited);
    let mut modified: FxHashSet<NodeId> = edited.filter_map(|it| it.after).collect();
    modified.extend(graph.descendants(modified.clone()));
    diff.state_modified = modified.into_iter().filter(|&it| is_built(workspace, it)).count();
    diff.notes.extend(rebuilt.dropped_views());
}

/// dbt builds a table anew in any case, unless it is of a kind that keeps its rows or its columns.
fn needs_full_refresh(
    sides: [&Workspace; 2],
    table: &Rebuilt,
    change: Option<&NodeChange>,
) -> bool {
    let materialized = |side: &Workspace| {
        side.lineage().node(side.lineage().find_node(&table.id)?).info.materialized.clone()
    };
    let [was, is] = sides.map(materialized);
    let has_other_columns = change.is_some_and(|it| {
        it.added.len() + it.removed.len() + it.renamed.len() + it.retyped.len() > 0
    });
    let has_other_data = table.changes_rows || !table.columns.is_empty() || has_other_columns;
    match (was.as_deref(), is.as_deref()) {
        (None | Some("view" | "ephemeral"), _) => false,
        _ if change.is_some_and(|it| it.has_other_table) => false,
        (_, Some("seed")) => has_other_columns,
        (_, Some("incremental" | "materialized_view" | "dynamic_table" | "streaming_table")) => {
            was == is || has_other_data
        }
        _ => false,
    }
}

fn is_built(workspace: &Workspace, node: NodeId) -> bool {
    let info = &workspace.lineage().node(node).info;
    matches!(info.kind, NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed)
        && !info.is_ephemeral()
}

impl<'a> Spread<'a> {
    fn from(workspace: &'a Workspace, changes: &[&NodeChange]) -> Self {
        let (reasons, columns, rows, waiting, doubted) = Default::default();
        let lineage = workspace.lineage();
        let kept_columns = kept_for_rows(lineage);
        let mut spread = Self { workspace, reasons, columns, rows, waiting, doubted, kept_columns };
        for (change, node) in changes.iter().filter_map(|it| Some((it, it.after?))) {
            let reason = match change.category {
                Category::Added | Category::Renamed => "it is new",
                _ if change.is_edited => "it has changed",
                _ => "its columns or its compiled SQL have changed",
            };
            spread.reasons.insert(node, reason.into());
            let retyped = change.retyped.iter().map(|it| &it.column);
            let names = change.redefined.iter().chain(retyped).chain(&change.added);
            for column in names.filter_map(|it| column_named(workspace.graph(), node, it)) {
                spread.reach(Place::of_column(lineage, column), String::new);
            }
            if change.changes_rows {
                spread.reach(Place::whole(node), String::new);
            }
        }
        let starts = changes.iter().filter(|it| {
            it.category != Category::Renamed || it.alters_what_was_there() || !it.added.is_empty()
        });
        starts.filter_map(|it| it.after).for_each(|it| spread.doubt_children(it));
        // A source may be a seed's table, which dbt does not know.
        let tables = Tables::new(lineage);
        let seeds = changes.iter().filter(|it| it.changes_rows && it.info.kind == NodeKind::Seed);
        for seed in seeds.filter_map(|it| it.after) {
            tables.sharers(seed).iter().for_each(|&it| spread.reach(Place::whole(it), String::new));
        }
        while let Some(place) = spread.waiting.pop() {
            spread.follow(place);
        }
        spread
    }

    /// A whole node stands for its rows.
    fn reach(&mut self, place: Place, reason: impl FnOnce() -> String) {
        let kind = self.workspace.lineage().node(place.node).info.kind;
        if kind.is_bi() || kind == NodeKind::Test {
            return;
        }
        let is_new =
            place.column.map_or_else(|| self.rows.insert(place.node), |it| self.columns.insert(it));
        self.reasons.entry(place.node).or_insert_with(reason);
        self.waiting.extend(is_new.then_some(place));
    }

    fn follow(&mut self, place: Place) {
        let (graph, lineage) = (self.workspace.graph(), self.workspace.lineage());
        let name = || title(lineage, place);
        self.doubt_children(place.node);
        let Some(column) = place.column else {
            let links = graph.children(place.node);
            for link in links.filter(|it| it.takes_rows || it.role != Some(Role::Mentioned)) {
                let reason = || format!("the rows of {} may change", name());
                self.reach(Place::whole(link.child), reason);
            }
            return;
        };
        for used in graph.uses_of(column).into_iter().filter(|it| it.edge.role != Role::Mentioned) {
            let reason = || match used.to {
                Some(_) => format!("it takes values from {}", name()),
                None => format!("{} decides its rows", name()),
            };
            self.reach(Place { node: used.edge.to_node, column: used.to }, reason);
        }
        let kept_columns =
            lineage.overlapping(column).filter_map(|it| self.kept_columns.get(&it)).flatten();
        for (node, why) in kept_columns.copied().collect::<Vec<_>>() {
            self.reach(Place::whole(node), || format!("{why} {}", name()));
        }
    }

    fn doubt_children(&mut self, parent: NodeId) {
        if !self.doubted.insert(parent) {
            return;
        }
        let (graph, lineage) = (self.workspace.graph(), self.workspace.lineage());
        let children = graph.children(parent).map(|it| it.child).filter(|&it| it != parent);
        for child in children.filter(|&it| lineage.node(it).unknown_reason().is_some()) {
            let name = title(lineage, Place::whole(parent));
            self.reach(Place::whole(child), || {
                format!("it is not fully resolved, and reads {name}")
            });
        }
    }

    fn finish(&self) -> (Vec<Rebuilt>, BTreeMap<String, Vec<String>>) {
        let (workspace, lineage, levels) =
            (self.workspace, self.workspace.lineage(), self.workspace.graph().levels());
        let mut nodes: Vec<NodeId> =
            self.reasons.keys().copied().filter(|&it| is_built(workspace, it)).collect();
        nodes.sort_unstable_by_key(|it| (levels[it.0 as usize], *it));
        let entry = |&node: &NodeId| {
            let info = &lineage.node(node).info;
            let columns = lineage.columns_of(node).filter(|it| self.columns.contains(it));
            let columns = columns.map(|it| lineage.column_path(it)).collect();
            Rebuilt {
                id: info.id.clone(),
                label: info.label.clone(),
                reason: self.reasons[&node].clone(),
                columns,
                changes_rows: self.rows.contains(&node),
                needs_full_refresh: false,
            }
        };
        let selector = |project: &String| {
            let is_own = |it: &NodeId| {
                lineage.node(*it).project == *project
                    && (is_built(workspace, *it) || lineage.node(*it).info.is_ephemeral())
            };
            let terms = workspace
                .graph()
                .selector_for(&self.reasons.keys().copied().filter(is_own).collect());
            nodes.iter().any(is_own).then(|| (project.clone(), terms))
        };
        let of_dbt = workspace.projects().iter().filter(|it| it.kind == ProjectKind::Dbt);
        (nodes.iter().map(entry).collect(), of_dbt.filter_map(|it| selector(&it.name)).collect())
    }

    /// dbt replaces a table by dropping the old one with CASCADE.
    fn dropped_views(&self) -> Option<String> {
        let (graph, lineage) = (self.workspace.graph(), self.workspace.lineage());
        let binds = |it: &&NodeId| {
            engine_of(self.workspace.dialect(**it))
                .migration
                .is_some_and(|it| it.bound_views.is_some())
                && is_built(self.workspace, **it)
        };
        let children =
            self.reasons.keys().filter(binds).flat_map(|&it| graph.children(it)).map(|it| it.child);
        let views: BTreeSet<NodeId> = children
            .filter(|it| is_view(&lineage.node(*it).info) && !self.reasons.contains_key(it))
            .collect();
        let names: Vec<String> =
            views.iter().take(8).map(|&it| title(lineage, Place::whole(it))).collect();
        let more = if views.len() > names.len() { " and more" } else { "" };
        (!names.is_empty()).then(|| {
            format!(
                "When dbt replaces a table, this warehouse drops the \
            views on it. Run these views too, to create them again: {}{more}.",
                names.join(", ")
            )
        })
    }
}
