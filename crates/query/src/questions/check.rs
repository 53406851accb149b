use clap::Args;
use lineage_core::{DiagnosticCode, Lineage, NodeId};
use lineage_report::check as report;

use crate::{Error, Format, Opened, Question, Reply, Selection};

#[derive(Args)]
#[command(after_help = "Examples:\n  lineage check\n  lineage check -m +accounts --strict")]
pub struct Check {
    #[command(flatten)]
    pub selection: Selection,
    /// Exit 1 if any SQL is not fully resolved
    #[arg(long)]
    pub strict: bool,
}

impl Question for Check {
    const NAME: &'static str = "`check`";
    const FORMATS: &'static [Format] = &[Format::Text, Format::Json];

    fn answer(self, opened: &Opened, reply: &mut Reply) -> Result<(), Error> {
        let nodes = opened.graph().select(&self.selection.select, &self.selection.exclude)?;
        reply.asides.has_findings =
            self.strict && has_gaps(opened.lineage(), nodes.iter().copied());
        let render = if reply.format == Format::Json { report::json } else { report::text };
        Ok(render(reply.out, opened.lineage(), &nodes)?)
    }
}

/// What `--strict` fails on. A Python model, or a procedural routine, is opaque whatever
/// its author does, so it passes.
pub fn has_gaps(lineage: &Lineage, nodes: impl IntoIterator<Item = NodeId>) -> bool {
    let mut diagnostics = nodes.into_iter().flat_map(|node| &lineage.node(node).diagnostics);
    let passes = |code| matches!(code, DiagnosticCode::NotSql | DiagnosticCode::HiddenReads);
    diagnostics.any(|found| found.code.is_gap() && !passes(found.code))
}
