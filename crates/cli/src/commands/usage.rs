use anyhow::bail;
use lineage_graph::Graph;
use lineage_report::usage;

use super::logs;
use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments};

pub fn run(arguments: arguments::Usage, settings: &Settings) -> anyhow::Result<Outcome> {
    let format = settings.output.format()?;
    if !matches!(format, Format::Text | Format::Json | Format::Csv) {
        bail!("`usage` has no {format} format; use text, json or csv");
    }
    let (snapshot, lineage) = super::snapshot::open(settings)?;
    let (graph, query) = (Graph::new(&lineage), logs::query(arguments.reads, settings));
    let answer = lineage_analysis::usage::usage(
        &graph,
        &logs::of(&snapshot)?,
        &query,
        &arguments.subject.into(),
    )?;
    settings.output.write(|out| {
        Ok(match format {
            Format::Json => usage::json(out, &lineage, &answer),
            Format::Csv => usage::csv(out, &lineage, &answer),
            _ => usage::text(out, &lineage, &answer, arguments.top),
        }?)
    })?;
    Ok(Outcome::Done)
}
