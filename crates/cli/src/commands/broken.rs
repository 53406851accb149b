use std::env;
use std::path::{Path, PathBuf};

use anyhow::bail;
use lineage_analysis::broken::Broken;
use lineage_core::Fault;
use lineage_graph::Graph;
use lineage_report::broken::{self as report, Report};

use crate::output::Format;
use crate::settings::Settings;
use crate::{Outcome, arguments, terminal};

pub fn run(
    arguments::Broken { selection }: arguments::Broken,
    settings: &Settings,
) -> anyhow::Result<Outcome> {
    let format = match settings.output.format()? {
        Format::Text => report::Format::Text,
        Format::Json => report::Format::Json,
        Format::Csv => report::Format::Csv,
        Format::Markdown => report::Format::Markdown,
        Format::Github => report::Format::Github,
        other => bail!("`broken` has no {other} format; use text, json, csv, markdown or github"),
    };
    let (snapshot, lineage) = super::snapshot::open(settings)?;
    if !lineage.nodes.iter().any(|node| node.info.kind.is_looker()) {
        terminal::warning(
            "the store has no LookML, so nothing was checked; run `lineage ingest PATH` on a LookML project.",
        );
    }
    let selected = Graph::new(&lineage).select(&selection.select, &selection.exclude)?;
    let found = Broken::among(&lineage, |node| selected.binary_search(&node).is_ok());

    // GitHub wants paths from the repository's root, wherever the step runs.
    let checkout = env::var_os("GITHUB_WORKSPACE").filter(|_| format == report::Format::Github);
    let bases: Vec<PathBuf> =
        checkout.map(Into::into).into_iter().chain(env::current_dir().ok()).collect();
    let path_of = |fault: &Fault| {
        let project = snapshot.projects().iter().find(|it| it.name == fault.project);
        let root = project.and_then(|it| it.inputs.first()).map_or(Path::new(""), |it| &it.path);
        let within = bases.iter().find_map(|base| root.strip_prefix(base).ok());
        within.unwrap_or(Path::new("")).join(&fault.file).to_string_lossy().into_owned()
    };
    settings.output.write(|out| {
        Ok(Report { lineage: &lineage, found: &found, path_of: &path_of }.write(out, format)?)
    })?;
    Ok(if found.broken.is_empty() { Outcome::Done } else { Outcome::Findings })
}
