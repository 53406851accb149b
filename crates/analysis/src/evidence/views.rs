//! What a job did with the views between its SQL and the tables that the log names.

use lineage_core::usage::How;
use lineage_core::{ColumnId, NodeId, Tables};
use lineage_graph::Graph;
use rustc_hash::FxHashSet;

use super::bind::{BoundRead, Target};

/// Leaves no read `Behind` or `Untraced`. `names_views` is whether the log names the outermost.
pub(super) fn explain(
    graph: &Graph,
    tables: &Tables,
    names_views: bool,
    reads: &mut Vec<BoundRead>,
) {
    if !reads.iter().any(|read| matches!(read.how, How::Behind | How::Untraced)) {
        return;
    }
    let named = reads.iter().filter(|read| !matches!(read.how, How::Behind | How::Written));
    let has_other_views =
        named.clone().any(|it| matches!(it.target, Target::Undeclared(_) | Target::AnyTable(_)));
    // The graph says what an ingested view reads of the tables behind it. Nothing does for others.
    let view = |read: &BoundRead| match read.target {
        Target::Table(node) if !has_other_views && !is_stored(graph, node) => Some(node),
        _ => None,
    };
    let behind: FxHashSet<NodeId> =
        graph.ancestors(named.filter_map(view)).into_iter().map(|it| tables.owner(it)).collect();
    let mut more = Vec::new();
    for BoundRead { target, how } in reads.iter().copied() {
        let is_explained = matches!(target, Target::Table(node) if behind.contains(&node));
        match (how, target) {
            (How::Behind, _) => {
                let hows = [Some(How::Rows), (!is_explained).then_some(How::Unknown)];
                more.extend(hows.into_iter().flatten().map(|how| BoundRead { target, how }));
            }
            (How::Untraced, Target::Table(table))
                if !is_explained && (has_other_views || !names_views) =>
            {
                add_views_over(graph, table, reads, &mut more)
            }
            _ => {}
        }
    }
    reads.retain(|read| !matches!(read.how, How::Behind | How::Untraced));
    reads.append(&mut more);
    reads.sort_unstable();
    reads.dedup();
}

/// Reading it reads nothing behind it.
fn is_stored(graph: &Graph, node: NodeId) -> bool {
    let built_as = graph.lineage().node(node).info.materialized.as_deref();
    matches!(built_as, Some("table" | "incremental" | "snapshot" | "seed"))
}

/// The ingested views that would have read these columns of the table, if the job went through them.
fn add_views_over(graph: &Graph, table: NodeId, reads: &[BoundRead], more: &mut Vec<BoundRead>) {
    let lineage = graph.lineage();
    let column = |read: &BoundRead| match read.target {
        Target::Column(column) if lineage.column(column).node == table => Some(column),
        _ => None,
    };
    let mut waiting: Vec<ColumnId> = reads.iter().filter_map(column).collect();
    let mut seen = FxHashSet::default();
    while let Some(column) = waiting.pop() {
        for used in graph.uses_of(column) {
            let info = &lineage.node(used.edge.to_node).info;
            if !matches!(info.materialized.as_deref(), Some("view" | "ephemeral")) {
                continue;
            }
            let targets = [Some(Target::Table(used.edge.to_node)), used.to.map(Target::Column)];
            let targets = targets.into_iter().flatten().filter(|_| info.relation.is_some());
            more.extend(targets.map(|target| BoundRead { target, how: How::Possible }));
            waiting.extend(used.to.filter(|&to| seen.insert(to)));
        }
    }
}
