use lineage_core::{DiagnosticCode, Lineage, NodeId};
use lineage_graph::Graph;
use lineage_report::check;

use crate::settings::Settings;
use crate::{Outcome, arguments};

pub fn run(arguments: arguments::Check, settings: &Settings) -> anyhow::Result<Outcome> {
    let render = if settings.output.wants_json("check")? { check::json } else { check::text };
    let (_, lineage) = super::snapshot::open(settings)?;
    let nodes =
        Graph::new(&lineage).select(&arguments.selection.select, &arguments.selection.exclude)?;
    settings.output.write(|out| Ok(render(out, &lineage, &nodes)?))?;
    Ok(if arguments.strict && has_gaps(&lineage, nodes) {
        Outcome::Findings
    } else {
        Outcome::Done
    })
}

/// What `--strict` fails on. A Python model is opaque whatever its author does, so it passes.
pub fn has_gaps(lineage: &Lineage, nodes: impl IntoIterator<Item = NodeId>) -> bool {
    let mut diagnostics = nodes.into_iter().flat_map(|node| &lineage.node(node).diagnostics);
    diagnostics.any(|found| found.code.is_gap() && found.code != DiagnosticCode::NotSql)
}
