//! What an ingest published.

use lineage_core::{Lineage, NodeKind};
use serde::Serialize;

use crate::check::Counts;
use crate::counted;
use crate::style::{FAINT, paint};

/// The JSON answer.
#[derive(Serialize)]
pub struct Summary<'a> {
    /// Null if nothing was published.
    snapshot: Option<u64>,
    projects: &'a [String],
    #[serde(flatten)]
    counts: Counts,
    nodes: usize,
    sources: usize,
    columns: usize,
    edges: usize,
}

impl<'a> Summary<'a> {
    pub fn new(lineage: &Lineage, snapshot: Option<u64>, projects: &'a [String]) -> Self {
        let is_source = |kind| matches!(kind, NodeKind::Source | NodeKind::Table);
        Self {
            snapshot,
            projects,
            counts: Counts::of(lineage, &lineage.node_ids().collect::<Vec<_>>()),
            nodes: lineage.nodes.len(),
            sources: lineage.nodes.iter().filter(|node| is_source(node.info.kind)).count(),
            columns: lineage.columns.len(),
            edges: lineage.edges.len(),
        }
    }
}

/// Without a final line break.
pub fn text(summary: &Summary) -> String {
    let Some(snapshot) = summary.snapshot else {
        return "Nothing was published, because --strict was given and there are gaps.".into();
    };
    let sizes = [(summary.sources, "source"), (summary.columns, "column"), (summary.edges, "edge")];
    let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
    let projects = crate::printable(&summary.projects.join(", ")).into_owned();
    let hint = if summary.counts.has_diagnostics() { " `lineage check` shows them." } else { "" };
    format!(
        "Published snapshot {snapshot} of {projects}: {sizes}.\n{}{}",
        summary.counts,
        paint(FAINT, hint)
    )
}
