use std::path::PathBuf;

use lineage_core::{Diagnostic, DiagnosticCode, Dialect, Lineage, Node, NodeKind, Project};
use lineage_pipeline::outdated::update_listings;
use lineage_pipeline::{
    Inputs, LogOptions, Memory, ReadOptions, build, ingest_logs, merge, needed_of, read, without,
};
use lineage_query::questions::has_gaps;
use lineage_report::ingest::{LogCounts, Summary};
use lineage_report::{check, counted};
use lineage_store::{Snapshot, Store, StoreError};

use super::logs::{self, StoredHistory};
use crate::settings::Settings;
use crate::terminal::{self, Progress};
use crate::{Outcome, arguments};

/// The name of the cache that has what the last ingest resolved.
const MEMORY: &str = "resolved";

pub struct Ingested {
    pub lineage: Lineage,
    /// Absent if `strict` held it back.
    pub snapshot: Option<Snapshot>,
    projects: Vec<Project>,
    logs: Option<LogCounts>,
}

#[derive(Clone, Copy, Default)]
pub struct Mode<'a> {
    /// Publish nothing if any SQL of a project is not fully resolved.
    strict: bool,
    reread: bool,
    /// The names of stored projects to leave out.
    forget: &'a [String],
}

impl Ingested {
    pub fn summary(&self) -> Summary<'_> {
        Summary::new(
            &self.lineage,
            self.snapshot.as_ref().map(Snapshot::id),
            self.projects.iter().map(|it| &*it.name).collect(),
            self.logs.as_ref(),
        )
    }
}

pub fn run(arguments: arguments::Ingest, settings: &Settings) -> anyhow::Result<Outcome> {
    settings.refuse_at("ingest")?;
    let wants_json = settings.output.wants_json("ingest")?;
    let uses_settings = arguments.paths.is_empty() && arguments.forget.is_empty();
    let paths = match uses_settings {
        false => arguments.paths,
        true if settings.inputs.is_empty() => vec![settings.folder().into()],
        true => settings.inputs.clone(),
    };
    let options = ReadOptions {
        dialect: arguments.dialect.dialect.or(settings.dialect),
        state: arguments.state.or(settings.state.clone().filter(|_| uses_settings)),
        project: arguments.project,
        looker: settings.looker.clone(),
    };
    let ingested = ingest(
        &settings.store,
        &paths,
        &options,
        Mode { strict: arguments.strict, reread: arguments.reread, forget: &arguments.forget },
    )?;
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
    Mode { strict, reread, forget }: Mode,
) -> anyhow::Result<Ingested> {
    let progress = Progress::new();
    let count = |done, total| progress.count(done, total);
    progress.stage("Reading");
    let stored_dialect = only_dialect(&without(headers(store.latest()?.as_ref()), forget)?);
    let Inputs { projects: fresh, logs: log_files, skipped } =
        read(paths, options, stored_dialect)?;

    let writer = store.writer()?;
    let previous = writer.previous().cloned();
    let mut learnt = None;
    let origins = Vec::from_iter(fresh.iter().filter_map(|it| it.inputs.first().cloned()));
    // Logs alone leave the graph as it is.
    let (merged, lineage) = match &previous {
        Some(previous) if fresh.is_empty() && forget.is_empty() => (None, previous.lineage()?),
        _ => {
            let kept = without(headers(previous.as_ref()), forget)?;
            let stored = previous.as_ref().map(|it| unpacked(it, &kept, &fresh)).transpose()?;
            let merged = merge(stored.unwrap_or_default(), fresh, options.project.as_deref())?;
            progress.stage("Resolving");
            let memory = Memory::of(store.cached(MEMORY, "").unwrap_or_default());
            let lineage = build(&merged.projects, &memory, &count);
            learnt = Some(memory.into_bytes());
            (Some(merged), lineage)
        }
    };
    let projects = merged.as_ref().map_or(headers(previous.as_ref()), |it| &it.projects);
    let is_held_back = strict && merged.is_some() && has_gaps(&lineage, lineage.node_ids());
    let mut read_logs = None;
    if !log_files.is_empty() && !is_held_back {
        progress.stage("Reading logs");
        let options = LogOptions { dialect: options.dialect.or(only_dialect(projects)), reread };
        read_logs =
            Some(ingest_logs(&log_files, &lineage, options, &StoredHistory(&writer), &count)?);
    }
    progress.stage("Publishing");
    if !is_held_back {
        let mut listings =
            previous.as_ref().map(Snapshot::listings).transpose()?.unwrap_or_default();
        let is_kept = |name: &String| projects.iter().any(|it| it.name == *name);
        listings.retain(|it| it.project.as_ref().is_none_or(is_kept));
        let is_fresh = |it: &&Project| it.inputs.first().is_some_and(|it| origins.contains(it));
        update_listings(
            &mut listings,
            paths,
            &Vec::from_iter(projects.iter().filter(is_fresh)),
            &log_files,
        );
        writer.put_listings(&listings)?;
    }
    let snapshot = match &merged {
        _ if is_held_back => None,
        Some(merged) => Some(writer.publish(&lineage, &merged.projects)?),
        None => Some(writer.publish_usage()?),
    };
    if let Some(learnt) = learnt.filter(|_| snapshot.is_some()) {
        store.keep_cached(MEMORY, "", learnt);
    }
    drop(progress);

    if snapshot.is_some() && !forget.is_empty() {
        terminal::note(&format!("Forgot {}.", forget.join(", ")));
    }
    read_logs.iter().for_each(logs::warn);
    let skipped = skipped
        .iter()
        .map(|path| format!("skipped {}, which is of no known layout.", path.display()));
    logs::warn_of_each(skipped.collect());
    if let Some(merged) = &merged {
        tell_of_uncompiled(&lineage, merged.kept_sql);
        tell_of_unparsed(&lineage);
    }
    let projects = merged.map_or_else(|| headers(previous.as_ref()).into(), |it| it.projects);
    Ok(Ingested { lineage, snapshot, projects, logs: read_logs.as_ref().map(logs::counts) })
}

fn headers(snapshot: Option<&Snapshot>) -> &[Project] {
    snapshot.map(Snapshot::projects).unwrap_or_default()
}

/// Of a project that is being replaced, only what its successor lacks is unpacked.
fn unpacked(
    snapshot: &Snapshot,
    headers: &[Project],
    fresh: &[Project],
) -> Result<Vec<Project>, StoreError> {
    let load = |header: &Project| match needed_of(header, fresh) {
        None => snapshot.project(&header.name),
        Some(ids) if ids.is_empty() => Ok(header.clone()),
        Some(ids) => {
            Ok(Project { definitions: snapshot.shelf(&header.name)?.get(&ids)?, ..header.clone() })
        }
    };
    headers.iter().map(load).collect()
}

fn only_dialect(projects: &[Project]) -> Option<Dialect> {
    let mut dialects =
        projects.iter().filter(|it| !it.kind.is_looker()).map(|project| project.dialect);
    dialects.next().filter(|&first| dialects.all(|other| other == first))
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
    let uncompiled = lineage.nodes.iter().filter(is_uncompiled).count();
    if uncompiled > 0 {
        terminal::warning(&format!(
            "there is no compiled SQL for {}; run `dbt compile` and ingest again.",
            counted(uncompiled, "node")
        ));
    }
}

fn tell_of_unparsed(lineage: &Lineage) {
    let files = lineage
        .nodes
        .iter()
        .filter(|it| matches!(it.info.kind, NodeKind::LookmlFile | NodeKind::Dashboard));
    let errors = files
        .flat_map(|node| &node.diagnostics)
        .filter(|it| it.code == DiagnosticCode::SyntaxError);
    let warning = |error: &Diagnostic| {
        let place = error.excerpt.as_ref().map(|it| format!(":{}:{}", it.line, it.column));
        let file = error.file.as_deref().unwrap_or_default();
        format!(
            "{file}{}: {}. What the file declares is unknown until that is mended.",
            place.unwrap_or_default(),
            error.message
        )
    };
    logs::warn_of_each(errors.map(warning).collect());
}
