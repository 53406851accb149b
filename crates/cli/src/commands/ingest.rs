use std::path::PathBuf;

use lineage_core::{DiagnosticCode, Lineage, Node};
use lineage_pipeline::{ReadOptions, build, merge, read};
use lineage_report::ingest::Summary;
use lineage_report::{check, counted};
use lineage_store::Store;

use crate::settings::Settings;
use crate::terminal::{self, Progress};
use crate::{Outcome, arguments};

pub struct Ingested {
    pub lineage: Lineage,
    /// Absent if `strict` held it back.
    snapshot: Option<u64>,
    projects: Vec<String>,
}

impl Ingested {
    pub fn summary(&self) -> Summary<'_> {
        Summary::new(&self.lineage, self.snapshot, &self.projects)
    }
}

pub fn run(arguments: arguments::Ingest, settings: &Settings) -> anyhow::Result<Outcome> {
    settings.refuse_at("ingest")?;
    let wants_json = settings.output.wants_json("ingest")?;
    let uses_settings = arguments.paths.is_empty();
    let candidates = [arguments.paths, settings.inputs.clone(), vec![settings.folder().into()]];
    let paths = candidates.into_iter().find(|paths| !paths.is_empty()).unwrap_or_default();
    let options = ReadOptions {
        dialect: arguments.dialect.dialect.or(settings.dialect),
        state: arguments.state.or(settings.state.clone().filter(|_| uses_settings)),
        project: arguments.project,
    };
    let ingested = ingest(&settings.store, &paths, &options, arguments.strict)?;
    if ingested.snapshot.is_none() {
        let all: Vec<_> = ingested.lineage.node_ids().collect();
        check::text(&mut anstream::stderr(), &ingested.lineage, &all)?;
    }
    settings.output.write(|out| {
        Ok(match wants_json {
            true => lineage_report::json::write(out, &ingested.summary()),
            false => writeln!(out, "{}", lineage_report::ingest::text(&ingested.summary())),
        }?)
    })?;
    let outcome = if ingested.snapshot.is_some() { Outcome::Done } else { Outcome::Findings };
    // The process is about to end, which frees it faster.
    std::mem::forget(ingested);
    Ok(outcome)
}

/// Resolves what is at `paths` together with the store's other projects, and publishes it.
pub fn ingest(
    store: &Store,
    paths: &[PathBuf],
    options: &ReadOptions,
    strict: bool,
) -> anyhow::Result<Ingested> {
    let progress = Progress::new();
    progress.stage("Reading");
    let latest = store.latest()?;
    let mut dialects =
        latest.iter().flat_map(|snapshot| snapshot.projects()).map(|project| project.dialect);
    let only_dialect = dialects.next().filter(|&first| dialects.all(|other| other == first));
    let fresh = read(paths, options, only_dialect)?;

    let writer = store.writer()?;
    let stored = writer.previous().into_iter().flat_map(|snapshot| {
        snapshot.projects().iter().map(|project| snapshot.project(&project.name))
    });
    let merged = merge(stored.collect::<Result<_, _>>()?, fresh)?;
    progress.stage("Resolving");
    let lineage = build(&merged.projects, &|done, total| progress.count(done, total));
    progress.stage("Publishing");
    let snapshot = match strict && super::check::has_gaps(&lineage, lineage.node_ids()) {
        true => None,
        false => Some(writer.publish(&lineage, &merged.projects)?.id()),
    };
    drop(progress);

    if merged.kept_sql > 0 {
        let nodes = counted(merged.kept_sql, "node");
        terminal::note(&format!(
            "Kept the stored SQL of {nodes} that dbt did not compile and that had not changed."
        ));
    }
    let is_uncompiled = |node: &&Node| {
        node.diagnostics.iter().any(|found| found.code == DiagnosticCode::NotCompiled)
    };
    let uncompiled = lineage.nodes.iter().filter(is_uncompiled).count();
    if uncompiled > 0 {
        terminal::warning(&format!(
            "there is no compiled SQL for {}; run `dbt compile` and ingest again.",
            counted(uncompiled, "node")
        ));
    }
    let projects = merged.projects.iter().map(|project| project.name.clone()).collect();
    Ok(Ingested { lineage, snapshot, projects })
}
