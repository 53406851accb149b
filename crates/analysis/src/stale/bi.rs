//! The evidence for a finding that is in a BI tool, or that one uses.

use lineage_core::{BiTool, Declaration, Edge, NodeId, NodeKind};
use lineage_graph::Place;
use rustc_hash::FxHashSet;

use super::marks::Marks;
use super::{Doubt, Finding};
use crate::Cause;
use crate::needs::Part;

/// What uses a place, and by which edge if that place is a column.
pub(super) type Dependent<'g> = (Place, Option<&'g Edge>);

/// Why a field or an explore that nothing marked may be in use. This keeps no column of the
/// warehouse alive, because the logs speak for those.
pub(super) fn doubt(marks: &Marks, place: Place) -> Option<Doubt> {
    let (graph, evidence) = (marks.needs.graph, &marks.bi);
    let lineage = graph.lineage();
    let node = lineage.node(place.node);
    if node.bi_tool() != Some(BiTool::Looker)
        || node.info.kind.is_chart_or_dashboard()
        || reads_only_unused(marks, place)
    {
        return None;
    }
    let has_history = evidence
        .history
        .is_some_and(|(since, until)| marks.sightings.window.is_within(since, until));
    let is_dataset = node.info.kind == NodeKind::Dataset;
    let can_be_queried = !is_dataset || graph.children(place.node).any(|it| it.child != place.node);
    let is_in_project = |file: &&NodeId| lineage.node(**file).project == node.project;
    let cause = match evidence.unparsed_files.iter().find(is_in_project) {
        Some(&file) => Cause::UnknownReader(file),
        None if evidence.newcomers.contains(&place) => Cause::New,
        None if is_dataset && node.info.tags.is_empty() => Cause::InNoModel,
        None if can_be_queried && !has_history => Cause::NoHistory,
        None => return None,
    };
    Some(Doubt { place, cause })
}

/// If a field reads only unused columns, the warehouse's logs show that nobody queried it.
fn reads_only_unused(marks: &Marks, place: Place) -> bool {
    let graph = marks.needs.graph;
    let (mut waiting, mut seen, mut reads_any) =
        (Vec::from_iter(place.column), FxHashSet::default(), false);
    while let Some(column) = waiting.pop() {
        for source in graph.sources_of(column).iter().filter(|it| seen.insert(it.from)) {
            let source_place = marks.needs.place(Part::Column(source.from));
            if graph.lineage().node(source_place.node).info.kind.is_bi() {
                waiting.push(source.from);
            } else if marks.level(source_place).is_some() {
                return false;
            } else {
                reads_any = true;
            }
        }
    }
    reads_any
}

/// Follows a finding into BI tools from `users`, and adds all that breaks there when it goes.
pub(super) fn add_dependents<'g>(
    marks: &Marks<'_, 'g>,
    finding: &mut Finding<'g>,
    mut users: Vec<Dependent<'g>>,
) {
    let (graph, lineage) = (marks.needs.graph, marks.needs.lineage);
    let mut seen = FxHashSet::from_iter([finding.place]);
    while let Some((user, edge)) = users.pop() {
        let kind = lineage.node(user.node).info.kind;
        // A join, a drill or a derived table's SQL is edited, and a field or a dashboard removed.
        let is_edited = match kind {
            NodeKind::Dataset => user.column.is_none() && edge.is_some(),
            NodeKind::Explore => user.column.is_none(),
            _ => !kind.is_chart_or_dashboard(),
        };
        if is_edited || marks.stays(user) {
            finding.dead_references.push((user.node, edge));
        } else {
            let column = user.column.filter(|_| !kind.is_chart_or_dashboard());
            finding.bi_dependents.extend(lineage.declaration(user.node, column));
        }
        if marks.stays(user) || !seen.insert(user) {
            continue;
        }
        match user.column {
            Some(column) => {
                let uses = graph.uses_of(column).into_iter();
                users.extend(
                    uses.map(|it| (Place { node: it.edge.to_node, column: it.to }, Some(it.edge))),
                );
            }
            None if kind == NodeKind::Dataset && !is_edited => {
                let others = graph.children(user.node).filter(|it| it.child != user.node);
                users.extend(
                    others.filter(|it| it.takes_rows).map(|it| (Place::whole(it.child), None)),
                );
            }
            None => {}
        }
    }
    let key = |it: &&'g Declaration| (&it.file, it.line, &it.name);
    finding
        .bi_dependents
        .retain(|it| finding.declaration.as_ref().is_none_or(|own| key(own) != key(it)));
    finding.bi_dependents.sort_by_key(key);
    finding.bi_dependents.dedup_by_key(|it| key(it));
}
