//! What a change leaves broken, and whose queries it reaches.

use lineage_analysis::readers::{Exposed, readers};
use lineage_core::{Diagnostic, DiagnosticCode, Effect, Lineage, NodeId, NodeKind, Severity};
use lineage_edit::Location;
use lineage_engine::{WhatIf, Workspace};
use lineage_graph::{Graph, Place};

use super::jinja_faults;
use super::types::{Break, Category, Diff, NodeChange, Reached, Stored};
use crate::breakages::{location_of, new_breakages};
use crate::columns::column_named;
use crate::impact::reached_by;
use crate::{ChangeError, ProjectVersion, resolution_diff};

pub(super) fn add_breaks(
    old: &Workspace,
    after: &ProjectVersion,
    stored: Option<&Stored>,
    diff: &mut Diff,
) -> Result<(), ChangeError> {
    let (new, later) = (&after.workspace, after.workspace.lineage());
    let changed = diff.changes.iter().filter(|it| it.category < Category::Metadata);
    let changed = changed.filter_map(|it| Some((it.after?, it))).collect();
    let lost_vars = jinja_faults::lost_vars(old, new);
    for node in after.reached().into_iter().filter(|&it| !later.node(it).info.kind.is_bi()) {
        let own = later.node(node);
        let error = new_error(old.lineage(), later, node);
        let fault = jinja_faults::of_template([old, new], node, &changed, &lost_vars)?;
        let first = error.or_else(|| {
            own.diagnostics
                .iter()
                .find(|it| fault.is_some() && it.code == DiagnosticCode::TemplateError)
        });
        let location = first.and_then(|it| {
            let file = Location::from_file(&own.project, it.file.as_ref()?);
            Some(Location { excerpt: it.excerpt.clone(), ..file })
        });
        let reason = error
            .map(|it| resolution_diff::without_hint(&it.message))
            .or_else(|| jinja_faults::calls_what_is_gone(old, new, node))
            .or(fault)
            .or_else(|| jinja_faults::of_settings(new, node, &changed, &lost_vars))
            .or_else(|| jinja_faults::of_hooks(new, node, &changed))
            .or_else(|| reads_what_is_gone(old, new, node, &diff.changes));
        let location = location.or_else(|| Location::of_node(own));
        diff.breaks.extend(reason.map(|it| Break::new(later, node, it, location)));
    }
    let Some(base) = with_bi(old, stored) else { return Ok(()) };
    let (lineage, mut projects, mut what_if) =
        (base.lineage(), base.bi_projects()?, WhatIf::default());
    if with_bi(new, None).is_some() {
        projects.retain(|it| !it.kind.is_bi());
        projects.extend(new.projects().iter().filter(|it| it.kind.is_bi()).cloned());
    }
    for change in diff.changes.iter().filter(|it| it.category < Category::Metadata) {
        match (earlier_node(lineage, change), change.after.filter(|_| !change.has_other_table)) {
            (Some(node), Some(after)) => {
                drop(what_if.schemas.insert(node, new.schema(after).clone()))
            }
            (node, _) => what_if.dropped.extend(node),
        }
    }
    let relinked = base.relink(&projects, &what_if, None).lineage;
    for (node, breakage) in
        new_breakages(lineage, &relinked).into_iter().filter(|(_, it)| !it.cause.is_unknown())
    {
        let part = breakage.part.as_ref().or(breakage.field.as_ref());
        let reason = part.map(|it| format!("`{it}`: ")).unwrap_or_default() + &breakage.reason;
        diff.breaks.push(Break::new(lineage, node, reason, Some(location_of(&projects, breakage))));
    }
    Ok(())
}

/// BI content names production's tables, which a pull request's artifacts may not.
fn with_bi<'a>(own: &'a Workspace, stored: Option<&Stored<'a>>) -> Option<&'a Workspace> {
    let has_bi = |it: &&Workspace| it.projects().iter().any(|it| it.kind.is_bi());
    [own].into_iter().chain(stored.map(|it| it.workspace)).find(has_bi)
}

pub(super) fn add_reached(
    old: &Workspace,
    stored: Option<&Stored>,
    diff: &mut Diff,
) -> Result<(), ChangeError> {
    let base = with_bi(old, stored).unwrap_or(old);
    let (lineage, mut places) =
        (base.lineage(), Vec::from_iter(exposed(base.graph(), diff).into_keys()));
    let layer = diff.changes.iter().filter(|it| it.info.kind.is_consumer());
    for (change, node) in layer.filter_map(|it| Some((it, earlier_node(lineage, it)?))) {
        let columns = change.redefined.iter().filter_map(|it| column_named(base.graph(), node, it));
        places.extend(
            columns
                .map(|it| Place::of_column(lineage, it))
                .chain(change.changes_rows.then_some(Place::whole(node))),
        );
    }
    let told =
        diff.breaks.iter().map(|it| &it.id).chain(
            diff.changes.iter().filter(|it| it.alters_what_was_there()).map(|it| &it.info.id),
        );
    let told = rustc_hash::FxHashSet::from_iter(told);
    for (node, reason) in reached_by(base, &places)? {
        let info = &lineage.node(node).info;
        let is_end = info.kind.is_chart_or_dashboard()
            || matches!(info.kind, NodeKind::Metric | NodeKind::SavedQuery | NodeKind::Exposure);
        diff.reached.extend(
            (is_end && !told.contains(&info.id)).then(|| Reached::new(lineage, node, reason)),
        );
    }
    diff.reached.sort_by(|a, b| {
        (a.node.info.kind == NodeKind::Test, a.node.info.kind, &a.node.info.id).cmp(&(
            b.node.info.kind == NodeKind::Test,
            b.node.info.kind,
            &b.node.info.id,
        ))
    });
    Ok(())
}

fn earlier_node(lineage: &Lineage, change: &NodeChange) -> Option<NodeId> {
    lineage.find_node(change.from.as_ref().unwrap_or(&change.info.id))
}

/// SQL that we cannot read may be fine, so only a name that fails to bind counts.
fn new_error<'a>(earlier: &Lineage, later: &'a Lineage, node: NodeId) -> Option<&'a Diagnostic> {
    use DiagnosticCode::*;
    let known = earlier
        .find_node(&later.node(node).info.id)
        .map_or(&[][..], |it| &earlier.node(it).diagnostics);
    let key = |it: &Diagnostic| (it.code, resolution_diff::without_hint(&it.message));
    let mut errors = later.node(node).diagnostics.iter().filter(|it| {
        matches!(it.code, UnknownColumn | AmbiguousColumn | ColumnCount | DuplicateColumn)
            && it.code.severity() == Severity::Error
    });
    errors.find(|new| known.iter().all(|old| key(old) != key(new)))
}

/// dbt refuses a `ref` to a model that is gone, but not the name of its table.
fn reads_what_is_gone(
    old: &Workspace,
    new: &Workspace,
    node: NodeId,
    changes: &[NodeChange],
) -> Option<String> {
    let (earlier, later) = (old.lineage(), new.lineage());
    let parents = new.graph().parents(node).map(|it| &later.node(it.parent).info);
    let mut tables =
        parents.filter(|it| it.kind == NodeKind::Table).filter_map(|it| it.relation.as_ref());
    tables.find_map(|table| {
        let gone = changes.iter().filter(|it| it.after.is_none() || it.has_other_table);
        let gone = gone.filter_map(|it| Some(&earlier.node(it.before?).info));
        let mut gone = gone.filter(|it| it.kind != NodeKind::Source);
        let gone = gone.find(|it| it.relation.as_ref().is_some_and(|it| it.may_be(table)))?;
        Some(format!("it names the table of `{}`, which is no longer built", gone.label))
    })
}

pub(super) fn add_readers(
    before: &ProjectVersion,
    stored: Option<&Stored>,
    diff: &mut Diff,
) -> Result<(), ChangeError> {
    let Some(Stored { workspace, logs, query }) = stored else { return Ok(()) };
    let lost = |it: &Exposed| it.values().filter(|&&it| it == Effect::Breaks).count();
    let in_store = exposed(workspace.graph(), diff);
    diff.has_earlier_readers = lost(&in_store) < lost(&exposed(before.workspace.graph(), diff));
    diff.readers = if diff.has_earlier_readers {
        let earlier = &Graph::new(before.whole_lineage()?);
        readers(earlier, logs, query, (&exposed(earlier, diff), &[]))?
    } else {
        readers(workspace.graph(), logs, query, (&in_store, &[]))?
    };
    Ok(())
}

fn exposed(graph: &Graph, diff: &Diff) -> Exposed {
    let (lineage, mut exposed) = (graph.lineage(), Exposed::default());
    let place = |node, name: &String| {
        column_named(graph, node, name).map(|it| Place::of_column(lineage, it))
    };
    let tables = diff.rebuild.iter().chain(&diff.history);
    for (table, node) in tables.filter_map(|it| Some((it, lineage.find_node(&it.id)?))) {
        exposed.extend(table.changes_rows.then_some((Place::whole(node), Effect::Rows)));
        exposed.extend(
            table.columns.iter().filter_map(|it| place(node, it)).map(|it| (it, Effect::Values)),
        );
    }
    for (change, node) in
        diff.changes.iter().filter_map(|it| Some((it, earlier_node(lineage, it)?)))
    {
        let is_gone = (change.after.is_none() || change.has_other_table)
            && change.info.kind != NodeKind::Source;
        let lost = change
            .lost_names()
            .filter_map(|it| place(node, it))
            .chain(is_gone.then_some(Place::whole(node)));
        exposed.extend(lost.map(|it| (it, Effect::Breaks)));
        // A query of such a name still runs, and gets another column.
        let reused = change.reused_names().filter_map(|it| place(node, it));
        exposed.extend(reused.map(|it| (it, Effect::Values)));
    }
    exposed
}
