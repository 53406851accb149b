//! What fails although all its names still bind: a use of another type, a column that is not
//! grouped, and the metrics that stand on what is broken.

use itertools::Itertools;
use lineage_core::{ColumnId, NodeId, NodeKind, Span};
use lineage_edit::{Location, has_word};
use lineage_engine::Workspace;
use lineage_graph::Place;
use rayon::prelude::*;

use super::types::{Break, Category, Diff};
use crate::ChangeError;
use crate::columns::{column_named, title};
use crate::derived::Derived;
use crate::impact::reached_by;
use crate::refusals::new_mismatches;

pub(super) fn add(old: &Workspace, new: &Workspace, diff: &mut Diff) -> Result<(), ChangeError> {
    let changed = diff.changes.iter().filter(|it| it.category < Category::Metadata);
    let retyped = changed.clone().filter(|it| !it.retyped.is_empty()).filter_map(|it| it.after);
    let readers =
        Vec::from_iter(retyped.flat_map(|it| new.graph().children(it)).map(|it| it.child).sorted());
    let nodes = changed.filter_map(|it| it.after).chain(readers.iter().copied()).sorted().dedup();
    let judge = |&node: &NodeId| {
        let (span, reason) = refusal(old, new, node, readers.binary_search(&node).is_ok())?;
        Some((node, reason, Some(span)))
    };
    let refused: Vec<_> = Vec::from_iter(nodes).par_iter().filter_map(judge).collect();
    let metrics = broken_metrics(old, new, diff)?.into_iter().map(|(node, why)| (node, why, None));
    for (node, reason, span) in refused.into_iter().chain(metrics) {
        let own = new.lineage().node(node);
        let in_sql = span
            .zip(new.code(node))
            .and_then(|(span, code)| crate::origins::located(own, &[], code, span));
        let location = in_sql.or_else(|| Location::of_node(own));
        if diff.breaks.iter().all(|it| it.id != own.info.id) {
            diff.breaks.push(Break::new(new.lineage(), node, reason, location));
        }
    }
    Ok(())
}

/// The first place in a node's SQL that the warehouse would now refuse.
fn refusal(
    old: &Workspace,
    new: &Workspace,
    node: NodeId,
    reads_retyped: bool,
) -> Option<(Span, String)> {
    let sql = &*new.code(node)?.sql;
    let later = Derived::new(new, node, sql)?.derivation;
    if later.ungrouped.is_empty() && (later.mismatches.is_empty() || !reads_retyped) {
        return None;
    }
    let before = old.lineage().find_node(&new.lineage().node(node).info.id);
    let earlier = before.and_then(|it| {
        let sql = &*old.code(it)?.sql;
        Some((sql, Derived::new(old, it, sql)?.derivation))
    });
    // If the same holds of SQL that builds today, the warehouse allows it.
    let is_allowed = earlier.as_ref().is_some_and(|(_, it)| !it.ungrouped.is_empty());
    let ungrouped = later
        .ungrouped
        .first()
        .filter(|_| !is_allowed)
        .map(|(span, name)| (*span, format!("`{name}` is neither grouped nor aggregated")));
    ungrouped.or_else(|| {
        let (was, earlier) = earlier.filter(|_| reads_retyped)?;
        new_mismatches((was, &earlier), (sql, &later), new.dialect(node)).into_iter().next()
    })
}

/// The metrics that name a lost dimension or use a broken measure, and all that stands on them.
fn broken_metrics(
    old: &Workspace,
    new: &Workspace,
    diff: &Diff,
) -> Result<Vec<(NodeId, String)>, ChangeError> {
    let (graph, lineage) = (new.graph(), new.lineage());
    let semantic = diff.changes.iter().filter(|it| it.info.kind == NodeKind::SemanticModel);
    let lost = Vec::from_iter(
        semantic.flat_map(|it| it.removed.iter().map(move |name| (name, &it.info.label))),
    );
    let names_lost = |node: NodeId| {
        let own = Some(lineage.node(node)).filter(|it| it.info.kind.is_consumer())?;
        // Only what a message quotes is the metric's own text.
        let quoted = own.diagnostics.iter().flat_map(|it| it.message.split('`').skip(1).step_by(2));
        let why = quoted.map(|it| it.replace("__", " ")).join(" ");
        let (name, model) = lost.iter().find(|(name, _)| has_word(&why, name))?;
        Some((node, format!("it names `{name}`, which `{model}` no longer has")))
    };
    let mut found =
        Vec::from_iter(lineage.node_ids().filter(|_| !lost.is_empty()).filter_map(names_lost));
    let broken = diff.breaks.iter().filter(|it| it.kind == NodeKind::SemanticModel);
    for node in broken.filter_map(|it| lineage.find_node(&it.id)) {
        let before = old.lineage().find_node(&lineage.node(node).info.id);
        let lacks_source = |&column: &ColumnId| {
            let was =
                before.and_then(|it| column_named(old.graph(), it, &lineage.column(column).name));
            graph.sources_of(column).len() < was.map_or(0, |it| old.graph().sources_of(it).len())
        };
        for place in
            lineage.columns_of(node).filter(lacks_source).map(|it| Place::of_column(lineage, it))
        {
            let reason = format!("it uses {}, which breaks", title(lineage, place));
            let reached = reached_by(new, &[place])?.into_iter().map(|(it, _)| it).sorted();
            found.extend(
                reached
                    .filter(|&it| lineage.node(it).info.kind.is_consumer())
                    .map(|it| (it, reason.clone())),
            );
        }
    }
    for (node, _) in found.clone() {
        let reason = format!("it depends on {}, which breaks", title(lineage, Place::whole(node)));
        found.extend(graph.descendants([node]).into_iter().sorted().map(|it| (it, reason.clone())));
    }
    Ok(found)
}
