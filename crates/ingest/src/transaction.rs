//! One ingest: it resolves what was read together with the store's other projects, counts the logs,
//! and publishes a snapshot.

use std::path::PathBuf;

use lineage_core::usage::{Day, LogDay, LogIndex};
use lineage_core::{Dialect, Lineage, Observer, Project};
use lineage_engine::{ResolveCache, Workspace};
use lineage_store::{Snapshot, Store, StoreError, Writer};
use lineage_usage::{LogOptions, LogSummary, UsageStore, ingest_logs};

use crate::listings::update_listings;
use crate::projects::{merge, needed_of, without};
use crate::{IngestError, Inputs, ReadOptions, read};

#[derive(Clone, Copy, Default)]
pub struct Mode<'a> {
    /// Publish nothing if any SQL of a project is not fully resolved.
    pub strict: bool,
    pub reread: bool,
    /// The names of stored projects to leave out.
    pub forget: &'a [String],
}

pub struct Ingested {
    pub lineage: Lineage,
    /// Absent if `strict` held it back.
    pub snapshot: Option<Snapshot>,
    pub projects: Vec<Project>,
    /// How many uncompiled dbt nodes kept their stored SQL. Absent if only logs were ingested.
    pub kept_sql: Option<usize>,
    pub logs: Option<LogSummary>,
    /// Data files of no known kind, in folders that hold logs.
    pub skipped: Vec<PathBuf>,
    /// How many builds in dbt's run results the store did not have.
    pub new_builds: usize,
    pub warnings: Vec<String>,
}

pub fn ingest(
    store: &Store,
    paths: &[PathBuf],
    options: &ReadOptions,
    Mode { strict, reread, forget }: Mode,
    observer: &dyn Observer,
) -> Result<Ingested, IngestError> {
    let progress = &|done, total| observer.count(done, total);
    observer.stage("Reading");
    let stored_dialect = only_dialect(&without(headers(store.latest()?.as_ref()), forget)?);
    let Inputs { projects: fresh, logs: log_files, skipped, runs } =
        read(paths, options, stored_dialect)?;
    let origins = Vec::from_iter(fresh.iter().filter_map(|it| it.inputs.first().cloned()));

    let writer = store.writer()?;
    let previous = writer.previous().cloned();
    let (mut answers, mut kept_sql) = (None, None);
    let (lineage, projects) = match &previous {
        // Logs alone leave the graph as it is.
        Some(previous) if fresh.is_empty() && forget.is_empty() => {
            (previous.lineage()?, previous.projects().to_vec())
        }
        _ => {
            let kept = without(headers(previous.as_ref()), forget)?;
            let stored = previous.as_ref().map(|it| unpacked(it, &kept, &fresh)).transpose()?;
            let merged = merge(stored.unwrap_or_default(), fresh, options.project.as_deref())?;
            kept_sql = Some(merged.kept_sql);
            observer.stage("Resolving");
            let (earlier, answers) = (store.last_resolved(), answers.insert(writer.answers()));
            let keep = |key, answer: &[u8]| answers.add(key, answer);
            let cache = ResolveCache { earlier: Some(&earlier), keep: Some(&keep) };
            Workspace::resolve(merged.projects, &cache, progress).into_parts()
        }
    };
    let mut ingested = Ingested {
        lineage,
        snapshot: None,
        projects,
        kept_sql,
        logs: None,
        skipped,
        new_builds: 0,
        warnings: runs.warnings,
    };
    let (lineage, projects) = (&ingested.lineage, &ingested.projects);
    if strict && answers.is_some() && lineage.nodes().any(|it| it.has_gaps()) {
        return Ok(ingested);
    }
    if !log_files.is_empty() {
        observer.stage("Reading logs");
        let options = LogOptions { dialect: options.dialect.or(only_dialect(projects)), reread };
        let usage = &StoredUsage(&writer);
        ingested.logs = Some(ingest_logs(&log_files, lineage, options, usage, progress)?);
    }
    observer.stage("Publishing");
    ingested.new_builds = writer.add_dbt_builds(runs.builds)?;
    let mut listings = previous.as_ref().map(Snapshot::listings).transpose()?.unwrap_or_default();
    let is_kept = |name: &String| projects.iter().any(|it| it.name == *name);
    listings.retain(|it| it.project.as_ref().is_none_or(is_kept));
    let is_fresh = |it: &&Project| it.inputs.first().is_some_and(|it| origins.contains(it));
    let fresh = Vec::from_iter(projects.iter().filter(is_fresh));
    update_listings(&mut listings, paths, &fresh, &log_files);
    writer.put_listings(&listings)?;
    ingested.snapshot = Some(match answers {
        Some(answers) => {
            let snapshot = writer.publish(lineage, projects)?;
            answers.keep();
            snapshot
        }
        None => writer.publish_usage()?,
    });
    Ok(ingested)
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
            let definitions = snapshot.definition_reader(&header.name)?.get(&ids)?;
            Ok(Project { definitions, ..header.clone() })
        }
    };
    headers.iter().map(load).collect()
}

/// The dialect of the warehouse projects, if they all have the same.
pub fn only_dialect(projects: &[Project]) -> Option<Dialect> {
    let mut dialects = projects.iter().filter(|it| !it.kind.is_bi()).map(|project| project.dialect);
    dialects.next().filter(|&first| dialects.all(|other| other == first))
}

struct StoredUsage<'a>(&'a Writer);

impl UsageStore for StoredUsage<'_> {
    type Error = IngestError;

    fn days(&self) -> Vec<Day> {
        self.0.previous().map(Snapshot::usage_days).unwrap_or_default()
    }

    fn load(&self, day: Day) -> Result<LogDay, IngestError> {
        Ok(self.0.previous().map(|it| it.log_day(day)).transpose()?.unwrap_or_default())
    }

    fn save(&self, day: &LogDay) -> Result<(), IngestError> {
        Ok(self.0.put_log_day(day)?)
    }

    fn index(&self) -> Result<LogIndex, IngestError> {
        Ok(self.0.previous().map(Snapshot::log_index).transpose()?.unwrap_or_default())
    }

    fn save_index(&self, index: &LogIndex) -> Result<(), IngestError> {
        Ok(self.0.put_log_index(index)?)
    }
}
