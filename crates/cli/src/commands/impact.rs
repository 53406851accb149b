use anyhow::bail;
use lineage_change::Compiler;
use lineage_change::impact::{Request, impact};
use lineage_graph::Graph;
use lineage_report::ReportError;
use lineage_report::impact::{self as report, Report};

use super::{logs, places};
use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments, terminal};

pub fn run(arguments: arguments::Impact, settings: &Settings) -> anyhow::Result<Outcome> {
    let arguments::Impact { subject, change, fail_on, allow_unknown, files, reads } = arguments;
    let format = match settings.output.format()? {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Csv => report::Format::Csv,
        Format::Markdown => report::Format::Markdown,
        Format::Html => report::Format::Html,
        Format::Mermaid => report::Format::Mermaid,
        Format::Dot => report::Format::Dot,
        Format::Svg => report::Format::Svg,
        Format::Png => report::Format::Png,
        other => bail!("`impact` has no {other} format; `lineage impact --help` lists its own"),
    };
    let checkout = &places::checkout(files.project_dirs, settings)?;
    let (snapshot, lineage) = super::snapshot::open(settings)?;
    let graph = Graph::new(&lineage);
    let (logs, query) = (&logs::of(&snapshot)?, &logs::query(reads, settings));
    let request =
        Request { selection: &subject.into(), change: change.into(), logs, query, checkout };
    let impact = impact(&Compiler::new(&graph, &snapshot), &request)?;
    let here = std::env::current_dir().unwrap_or_default();
    let path_of = &|location: &_| places::path_from(&here, &snapshot, checkout, location);
    let report = Report { lineage: &lineage, impact: &impact, path_of };
    if !format.shows_notes() {
        report.notes().iter().for_each(|note| terminal::note(note));
    }
    let written = settings.output.write(|out| match report.write(out, format) {
        Err(ReportError::Io(cause)) => Err(cause.into()),
        other => Ok(other?),
    });
    Outcome::of(impact.fails_on(&fail_on, allow_unknown), written)
}
