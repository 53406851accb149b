use std::fs::{self, File};
use std::io;

use anyhow::{Context, anyhow};
use lineage_analysis::AnalysisError;
use lineage_analysis::usage::daily_reads;
use lineage_core::ExportedProject;
use lineage_query::{Reads, Session};
use lineage_report::export::openlineage::Events;
use lineage_report::export::{self, parquet};
use lineage_report::{Format, choose_format};

use crate::outcome::Outcome;
use crate::output::Output;
use crate::settings::Settings;
use crate::{arguments, terminal};

/// The site and the tables are whole files, so unlike a report's writers these choose where to write.
type Exporter = fn(&Session, &Output, &arguments::Export) -> anyhow::Result<()>;

const EXPORTERS: [(Format, Exporter); 5] = [
    (Format::Text, |it, output, _| output.write(|out| Ok(export::text(out, it.lineage())?))),
    (Format::Json, json),
    (Format::Html, site),
    (Format::Parquet, tables),
    (Format::OpenLineage, events),
];

pub fn formats() -> Vec<Format> {
    EXPORTERS.iter().map(|it| it.0).collect()
}

pub fn run(arguments: arguments::Export, mut settings: Settings) -> anyhow::Result<Outcome> {
    let format = settings.output.format()?;
    let exporter = choose_format("`export`", format, EXPORTERS)?;
    // A page is made to be passed around.
    settings.options.anonymizes |= format == Format::Html && !arguments.name_users;
    let options = &mut settings.options;
    options.days = arguments.days.or(options.days);
    options.chosen_as_of = arguments.as_of;
    exporter(&super::snapshot::open(&settings)?, &settings.output, &arguments)?;
    Ok(Outcome::Done)
}

fn json(session: &Session, output: &Output, _: &arguments::Export) -> anyhow::Result<()> {
    let projects = session.snapshot.whole_projects()?.into_iter().map(ExportedProject::from);
    output.write(|out| Ok(export::json(out, session.lineage(), &Vec::from_iter(projects))?))
}

fn site(session: &Session, output: &Output, _: &arguments::Export) -> anyhow::Result<()> {
    let page = lineage_server::static_site(session)?;
    output.within_folder("index.html")?.write(|out| Ok(out.write_all(page.as_bytes())?))
}

fn events(session: &Session, output: &Output, flags: &arguments::Export) -> anyhow::Result<()> {
    let events = Events {
        graph: session.graph(),
        projects: &session.snapshot.whole_projects()?,
        namespace: flags.namespace.as_deref(),
        time: session.snapshot.created().to_string(),
    };
    output.write(|out| Ok(events.write(out)?))
}

/// The files take their names only once all are whole.
fn tables(session: &Session, output: &Output, _: &arguments::Export) -> anyhow::Result<()> {
    const TABLES: [&str; 4] =
        ["nodes.parquet", "columns.parquet", "edges.parquet", "usage.parquet"];
    let folder = output.without_file().0;
    let folder = folder.context("Parquet is four files; name their folder with -o DIR")?;
    let unwritable = |cause: io::Error| {
        anyhow!("cannot write {}: {cause}. Name a folder, on a disk with room", folder.display())
    };
    fs::create_dir_all(folder).map_err(unwritable)?;
    let (lineage, scratch) = (session.lineage(), tempfile::tempdir_in(folder).map_err(unwritable)?);
    let [nodes, columns, edges, usage] = TABLES.map(|it| File::create(scratch.path().join(it)));
    nodes.and_then(|file| parquet::nodes(file, lineage)).map_err(unwritable)?;
    columns.and_then(|file| parquet::columns(file, lineage)).map_err(unwritable)?;
    edges.and_then(|file| parquet::edges(file, lineage)).map_err(unwritable)?;
    let mut usage = usage.and_then(|file| parquet::usage(file, lineage)).map_err(unwritable)?;
    let (query, mut written) = (session.log_query(Reads::default()), Ok(()));
    let counted = daily_reads(session.graph(), &session.logs()?, &query, |rows| {
        if written.is_ok() {
            written = usage.add(rows);
        }
    });
    match counted {
        Err(AnalysisError::NoLogs) => {
            terminal::note("The store has no audit logs, so `usage` is empty.")
        }
        other => other?,
    }
    written.and_then(|()| usage.finish()).map_err(unwritable)?;
    for name in TABLES {
        fs::rename(scratch.path().join(name), folder.join(name)).map_err(unwritable)?;
    }
    terminal::note(&format!("Wrote {} to {}.", TABLES.join(", "), folder.display()));
    Ok(())
}
