//! What a job did with the views between its SQL and the tables that the log names.

use lineage_core::usage::How;
use lineage_core::{ColumnId, Dialect, NodeId, Tables};
use lineage_graph::Graph;
use rustc_hash::FxHashSet;

use super::{BoundRead, Target};

/// Leaves no read `Listed`, `Behind` or `Untraced`. `has_other_views` is whether the job uses
/// anything that nothing defines, which may lead to an ingested view.
pub(super) fn explain(
    graph: &Graph,
    tables: &Tables,
    engine: Dialect,
    has_other_views: bool,
    reads: &mut Vec<BoundRead>,
) {
    reads.retain(|it| it.how != How::Listed || has_other_views);
    reads.iter_mut().filter(|it| it.how == How::Listed).for_each(|it| it.how = How::Behind);
    // Snowflake names the outermost views and the tables, and none of the views between them.
    let names_outer_views = engine == Dialect::Snowflake;
    let hides_middle_views = names_outer_views && has_other_views;
    if !hides_middle_views && !reads.iter().any(|it| matches!(it.how, How::Behind | How::Untraced))
    {
        return;
    }
    let named = reads.iter().filter(|read| !matches!(read.how, How::Behind | How::Written));
    // The graph says what an ingested view reads of the tables behind it. Nothing does for others.
    let view = |read: &BoundRead| match read.target {
        Target::Table(node) if !has_other_views && !graph.lineage().node(node).info.is_stored() => {
            Some(node)
        }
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
            (How::Untraced, Target::Table(table)) if !is_explained && !names_outer_views => {
                add_views_over(graph, table, reads, &mut more)
            }
            _ => {}
        }
        if let (How::Rows | How::Behind, Target::Table(table), true) =
            (how, target, hides_middle_views)
        {
            add_views_over(graph, table, reads, &mut more);
        }
    }
    reads.retain(|read| !matches!(read.how, How::Behind | How::Untraced));
    reads.append(&mut more);
    reads.sort_unstable();
    reads.dedup();
}

/// Whether reading it reads its parents, which are then all that a log may name.
pub(super) fn is_view(graph: &Graph, node: NodeId) -> bool {
    matches!(graph.lineage().node(node).info.materialized.as_deref(), Some("view" | "ephemeral"))
}

/// The ingested views that would have read these columns of the table, if the job went through them.
fn add_views_over(graph: &Graph, table: NodeId, reads: &[BoundRead], more: &mut Vec<BoundRead>) {
    let lineage = graph.lineage();
    let is_unknown = |it: &BoundRead| {
        it.target == Target::Table(table) && matches!(it.how, How::Unknown | How::Behind)
    };
    let may_be_read = |&column: &ColumnId| {
        reads.iter().any(|it| it.target == Target::Column(column) || is_unknown(it))
    };
    let mut columns: FxHashSet<ColumnId> = lineage.columns_of(table).filter(may_be_read).collect();
    let (mut waiting, mut views) = (vec![table], FxHashSet::default());
    while let Some(node) = waiting.pop() {
        waiting.extend(
            graph
                .children(node)
                .map(|it| it.child)
                .filter(|&it| is_view(graph, it) && views.insert(it)),
        );
    }
    // A constant is read without any column of the table.
    let own = views.iter().flat_map(|&it| lineage.columns_of(it));
    columns.extend(
        own.filter(|&it| lineage.with_fields(it).all(|it| graph.sources_of(it).is_empty())),
    );
    let mut waiting = Vec::from_iter(columns.iter().copied());
    while let Some(column) = waiting.pop() {
        let fed = graph.uses_of(column).into_iter().filter(|it| views.contains(&it.edge.to_node));
        waiting.extend(fed.filter_map(|it| it.to).filter(|&it| columns.insert(it)));
    }
    let has_table = |node| views.contains(&node) && lineage.node(node).info.relation.is_some();
    let of_columns = columns
        .iter()
        .filter(|&&it| has_table(lineage.column(it).node))
        .map(|&it| Target::Column(it));
    let of_views = views.iter().filter(|&&it| has_table(it)).map(|&it| Target::Table(it));
    more.extend(of_columns.chain(of_views).map(|target| BoundRead { target, how: How::Possible }));
}
