//! Who still reads what a step would lose.

use std::collections::BTreeSet;

use lineage_analysis::readers::{Exposed, readers};
use lineage_core::{ColumnId, Effect, NodeKind};
use lineage_engine::Workspace;
use lineage_graph::{Graph, Place};
use lineage_sql::Name;

use super::step::Step;
use crate::ChangeError;
use crate::columns::{column_at, title};
use crate::diff::Stored;

fn lost(graph: &Graph, step: &Step) -> Vec<ColumnId> {
    let node = graph.lineage().find_node(&step.id);
    step.loses.iter().filter_map(|it| column_at(graph, node?, &[Name::new(it)])).collect()
}

pub(super) fn add(
    steps: &mut [Step],
    new: &Workspace,
    stored: Option<&Stored>,
) -> Result<(), ChangeError> {
    let mut lossy: Vec<&mut Step> = steps.iter_mut().filter(|it| !it.loses.is_empty()).collect();
    let later = new.lineage();
    for step in &mut lossy {
        let mut names = BTreeSet::new();
        for graph in [new.graph()].into_iter().chain(stored.map(|it| it.workspace.graph())) {
            let lineage = graph.lineage();
            let uses = lost(graph, step).into_iter().flat_map(|it| graph.uses_of(it));
            // The store's models are those of before the change.
            let uses = uses.filter(|it| match lineage.node(it.edge.to_node).info.kind {
                NodeKind::Test => false,
                kind => kind.is_bi() || std::ptr::eq(lineage, later),
            });
            names.extend(
                uses.map(|it| title(lineage, Place { node: it.edge.to_node, column: it.to })),
            );
        }
        // A model that names a column which its parent no longer gives has no edge to it.
        let children =
            later.find_node(&step.id).into_iter().flat_map(|it| new.graph().children(it));
        let missed = Vec::from_iter(
            step.loses.iter().map(|it| format!("no column `{}`", it.to_lowercase())),
        );
        let misses_it = |child: &_| {
            let mut gaps = later.node(*child).diagnostics.iter().filter(|it| it.code.is_gap());
            gaps.any(|it| missed.iter().any(|text| it.message.to_lowercase().contains(text)))
        };
        let children = children.map(|it| it.child);
        names.extend(children.filter(misses_it).map(|it| title(later, Place::whole(it))));
        step.dependants = names.into_iter().collect();
    }
    let Some(Stored { workspace, logs, query }) = stored.filter(|_| !lossy.is_empty()) else {
        return Ok(());
    };
    let lineage = workspace.lineage();
    let columns = lossy.iter().flat_map(|it| lost(workspace.graph(), it));
    let exposed: Exposed =
        columns.map(|it| (Place::of_column(lineage, it), Effect::Breaks)).collect();
    let Some(found) = readers(workspace.graph(), logs, query, (&exposed, &[]))? else {
        return Ok(());
    };
    let is_in_doubt = |node| found.doubts.iter().any(|it| it.nodes.contains(&node));
    for step in lossy {
        let columns = lost(workspace.graph(), step);
        // Logged reads of a column that the stored graph lacks cannot be found here.
        let is_known = columns.len() == step.loses.len()
            && columns.iter().all(|&it| !is_in_doubt(lineage.column(it).node));
        let users = found.users.iter().filter(|user| {
            columns.iter().any(|&it| user.places.contains_key(&Place::of_column(lineage, it)))
        });
        let users: BTreeSet<String> = users.map(|it| it.user.clone()).collect();
        step.readers = (is_known || !users.is_empty()).then(|| users.into_iter().collect());
    }
    Ok(())
}
