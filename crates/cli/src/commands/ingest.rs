use std::path::PathBuf;

use lineage_core::{Diagnostic, DiagnosticCode, Lineage, Node, NodeKind};
use lineage_ingest::{Ingested, Mode, ReadOptions};
use lineage_report::check::CheckReport;
use lineage_report::ingest::IngestReport;
use lineage_report::{Format, Report, counted};
use lineage_store::{Snapshot, Store};

use super::logs;
use crate::arguments;
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::terminal::{self, Progress};

pub fn report(
    Ingested { lineage, snapshot, projects, logs, new_builds, .. }: &Ingested,
) -> IngestReport<'_> {
    let (id, names) = (snapshot.as_ref().map(Snapshot::id), projects.iter().map(|it| &*it.name));
    IngestReport::new(lineage, id, names.collect(), logs.as_ref().map(logs::counts), *new_builds)
}

pub fn run(arguments: arguments::Ingest, mut settings: Settings) -> anyhow::Result<Outcome> {
    settings.render_with(arguments.render);
    settings.refuse_at("ingest")?;
    settings.output.format_for::<IngestReport>()?;
    let uses_settings = arguments.paths.is_empty() && arguments.forget.is_empty();
    let paths = match uses_settings {
        false => arguments.paths,
        true if settings.inputs.is_empty() => vec![settings.folder().into()],
        true => settings.inputs.clone(),
    };
    let options = ReadOptions {
        state: arguments.state.or(settings.state.clone().filter(|_| uses_settings)),
        project: arguments.project,
        ..settings.read_options(arguments.dialect.dialect)
    };
    let mode =
        Mode { strict: arguments.strict, reread: arguments.reread, forget: &arguments.forget };
    let ingested = ingest(&settings.store, &paths, &options, mode)?;
    if ingested.snapshot.is_none() {
        let (lineage, nodes) = (&ingested.lineage, &Vec::from_iter(ingested.lineage.node_ids()));
        CheckReport { lineage, nodes }.write(Format::Text, &mut anstream::stderr())?;
    }
    settings.output.send(&report(&ingested))?;
    let outcome = if ingested.snapshot.is_some() { Outcome::Done } else { Outcome::Findings };
    // The process is about to end, which frees it faster.
    std::mem::forget(ingested);
    Ok(outcome)
}

/// Ingests with a progress bar, and then says what was left out.
pub fn ingest(
    store: &Store,
    paths: &[PathBuf],
    options: &ReadOptions,
    mode: Mode,
) -> anyhow::Result<Ingested> {
    let ingested = lineage_ingest::ingest(store, paths, options, mode, &Progress::new())?;
    super::versions::warn_of_edited_models(&ingested.projects);
    if ingested.snapshot.is_some() && !mode.forget.is_empty() {
        terminal::note(&format!("Forgot {}.", mode.forget.join(", ")));
    }
    ingested.logs.iter().for_each(logs::warn);
    logs::warn_of_each(ingested.warnings.clone());
    let skipped =
        |path: &PathBuf| format!("skipped {}, whose format was not recognised.", path.display());
    logs::warn_of_each(ingested.skipped.iter().map(skipped).collect());
    if let Some(kept_sql) = ingested.kept_sql {
        tell_of_uncompiled(&ingested.lineage, kept_sql);
        tell_of_unparsed(&ingested.lineage);
    }
    Ok(ingested)
}

fn tell_of_uncompiled(lineage: &Lineage, kept_sql: usize) {
    if kept_sql > 0 {
        let nodes = counted(kept_sql, "node");
        terminal::note(&format!(
            "Kept the stored SQL of {nodes} that dbt did not compile and that had not changed."
        ));
    }
    let is_uncompiled = |node: &&Node| {
        node.diagnostics.iter().any(|found| found.code == DiagnosticCode::NotCompiled)
    };
    let uncompiled = lineage.nodes().filter(is_uncompiled).count();
    if uncompiled > 0 {
        terminal::warning(&format!(
            "there is no compiled SQL for {}; run `dbt compile` and ingest again.",
            counted(uncompiled, "node")
        ));
    }
}

fn tell_of_unparsed(lineage: &Lineage) {
    let files =
        lineage.nodes().filter(|it| matches!(it.info.kind, NodeKind::BiFile | NodeKind::Dashboard));
    let errors = files
        .flat_map(|node| &node.diagnostics)
        .filter(|it| it.code == DiagnosticCode::SyntaxError);
    let warning = |error: &Diagnostic| {
        let place = error.excerpt.as_ref().map(|it| format!(":{}:{}", it.line, it.column));
        let file = error.file.as_deref().unwrap_or_default();
        let (place, message) = (place.unwrap_or_default(), &error.message);
        format!("{file}{place}: {message}. What the file declares is unknown until that is fixed.")
    };
    logs::warn_of_each(errors.map(warning).collect());
}
