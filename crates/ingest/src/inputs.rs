//! Recognises what each path holds, and reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_audit::LogFile;
use lineage_core::files::{
    DATA_ENDINGS, SQL_ENDINGS, Unreadable, files_in, has_ending, unreadable,
};
use lineage_core::{Dialect, Project};
use lineage_dbt::{ArtifactKind, Artifacts, DbtError};
use lineage_sql_files::{Files, is_sql, is_warehouse_export};
use rayon::prelude::*;

use crate::bi_files::BiFiles;
use crate::run_results::RunResults;
use crate::{IngestError, export};

/// In a dbt project these hold the project's own data, whatever it looks like.
const DBT_FOLDERS: [&str; 6] =
    ["target", "compiled", "run", "seeds", "data", "dbt_internal_packages"];
const DBT_FILES: [&str; 5] =
    ["manifest.json", "catalog.json", "run_results.json", "semantic_manifest.json", "sources.json"];

const UNKNOWN: &str = "not a kind of file that can be ingested";

#[derive(Debug, Default)]
pub struct ReadOptions {
    pub dialect: Option<Dialect>,
    /// Production's dbt artifacts, for the tables' names.
    pub state: Option<PathBuf>,
    pub render: lineage_dbt::RenderOptions,
    /// What to call a project of SQL files, instead of its folder's name.
    pub project: Option<String>,
    /// Each BI tool's settings, by its name in lower case.
    pub bi: BTreeMap<&'static str, lineage_bi::Settings>,
}

#[derive(Debug)]
pub struct Inputs {
    pub projects: Vec<Project>,
    /// Recognised, and not yet read.
    pub logs: Vec<LogFile>,
    /// Data files of no known kind, in folders that hold logs.
    pub skipped: Vec<PathBuf>,
    pub runs: RunResults,
}

#[derive(Default)]
struct Found {
    logs: Vec<LogFile>,
    skipped: Vec<PathBuf>,
    dbt: Vec<Artifacts>,
    runs: RunResults,
    exported: Vec<Project>,
    folders: Vec<Files>,
    /// Files that were named one by one. Together they are one project.
    loose: Files,
    bi: BiFiles,
}

/// The manifest of the dbt project in this folder, which may not have been written yet.
pub fn dbt_manifest(folder: &Path) -> Option<PathBuf> {
    Artifacts::find(folder).map(|artifacts| artifacts.manifest)
}

/// `fallback` is the dialect for files that do not say theirs, where the options have none.
pub fn read(
    paths: &[PathBuf],
    options: &ReadOptions,
    fallback: Option<Dialect>,
) -> Result<Inputs, IngestError> {
    let mut found = Found::default();
    paths.iter().try_for_each(|path| found.add(path))?;
    let mut projects = Vec::new();
    for artifacts in &found.dbt {
        projects.push(lineage_dbt::read(artifacts, options.dialect, &options.render)?);
        found.runs.add_beside(artifacts);
    }
    if let Some(state) = &options.state {
        apply_state(&mut projects, state)?;
    }
    projects.iter_mut().for_each(lineage_dbt::summarize_templates);
    projects.splice(0..0, found.exported);
    found.folders.extend(found.loose.rooted());
    if options.project.is_some() && found.folders.len() != 1 {
        return Err(IngestError::ProjectName { count: found.folders.len() });
    }
    let dialect = options.dialect.or(projects.first().map(|project| project.dialect)).or(fallback);
    for files in found.folders {
        let dialect =
            dialect.ok_or_else(|| IngestError::NeedsDialect { path: files.root.clone() })?;
        projects.push(lineage_sql_files::read(&files, dialect, options.project.as_deref())?);
    }
    projects.extend(found.bi.read(&options.bi, options.dialect)?);
    Ok(Inputs { projects, logs: found.logs, skipped: found.skipped, runs: found.runs })
}

/// With several projects, the state is that of any one of them.
fn apply_state(projects: &mut [Project], state: &Path) -> Result<(), IngestError> {
    let mut outcome = Err(IngestError::StateWithoutDbt);
    for project in projects {
        match lineage_dbt::apply_state(project, state) {
            Err(foreign @ DbtError::ForeignState { .. }) => outcome = Err(foreign.into()),
            other => return Ok(other.map(drop)?),
        }
    }
    outcome
}

impl Found {
    fn add(&mut self, path: &Path) -> Result<(), IngestError> {
        if !path.exists() && path.to_string_lossy().contains(['*', '?', '[']) {
            return self.add_pattern(path);
        }
        let metadata = path.metadata().map_err(unreadable(path))?;
        if let Some(artifacts) = Artifacts::find(path) {
            self.add_dbt(artifacts);
            self.add_others_in_dbt_folder(path)?;
        } else if metadata.is_dir() {
            self.add_folder(path)?;
        } else if ArtifactKind::of(path).is_ok_and(|it| it == ArtifactKind::RunResults) {
            self.runs.builds.extend(lineage_dbt::read_builds(path)?);
        } else if export::is_export(path)? {
            self.exported.extend(export::read(path)?);
        } else if self.bi.take_named(path)? {
        } else if let Some(log) = LogFile::recognise(path)? {
            self.logs.push(log);
        } else if is_warehouse_export(path)? {
            self.loose.exports.push(path.into());
        } else if is_sql(path)? {
            self.loose.sql.push(path.into());
        } else {
            let found = match ArtifactKind::of(path).map_err(unreadable(path))? {
                ArtifactKind::Catalog => "a dbt catalog with no manifest.json beside it",
                _ if metadata.len() == 0 => "empty",
                _ => UNKNOWN,
            };
            return Err(IngestError::UnknownKind { path: path.into(), found });
        }
        Ok(())
    }

    fn add_dbt(&mut self, artifacts: Artifacts) {
        let is_same = |other: &Artifacts| {
            other.manifest.canonicalize().ok() == artifacts.manifest.canonicalize().ok()
                && other.manifest.exists()
        };
        if !self.dbt.iter().any(is_same) {
            self.dbt.push(artifacts);
        }
    }

    /// For a shell that left it as it was, or a pattern in `lineage.toml`.
    fn add_pattern(&mut self, pattern: &Path) -> Result<(), IngestError> {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut paths = Vec::new();
        for path in glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten() {
            let unreadable =
                |it: glob::GlobError| Unreadable { path: it.path().into(), cause: it.into() };
            paths.push(path.map_err(unreadable)?);
        }
        if paths.is_empty() {
            return Err(IngestError::NoMatch { pattern: pattern.into() });
        }
        paths.iter().filter(|path| path.exists()).try_for_each(|path| self.add(path))
    }

    fn add_folder(&mut self, root: &Path) -> Result<(), IngestError> {
        let mut projects = Vec::new();
        let mut paths = files_in(root, |folder| {
            let artifacts = Artifacts::find(folder.path()).filter(|it| is_dbt(folder.path(), it));
            artifacts
                .map(|artifacts| projects.push((folder.path().to_owned(), artifacts)))
                .is_none()
        })?;
        let (logs_before, mut has_content) =
            (self.logs.len(), self.bi.take(root, &mut paths)? || !projects.is_empty());
        for (folder, artifacts) in projects {
            self.add_dbt(artifacts);
            self.add_others_in_dbt_folder(&folder)?;
        }
        let mut files = Files { root: root.into(), ..Files::default() };
        let (sql, others) = paths.into_iter().partition(|path| has_ending(path, &SQL_ENDINGS));
        let mut skipped = Vec::new();
        for path in self.take_logs(others, |_| true)? {
            if self.runs.take(&path)? {
                has_content = true;
                continue;
            }
            if is_warehouse_export(&path)? { &mut files.exports } else { &mut skipped }.push(path);
        }
        files.sql = sql;
        let has_logs = self.logs.len() > logs_before;
        skipped.retain(|path| has_ending(path, &DATA_ENDINGS));
        if !files.sql.is_empty() || !files.exports.is_empty() {
            self.folders.push(files);
        } else if let Some(path) = skipped.first().filter(|_| !has_content && !has_logs) {
            return Err(IngestError::UnknownKind { path: path.clone(), found: UNKNOWN });
        } else if !has_content && !has_logs {
            return Err(IngestError::NothingInFolder { path: root.into() });
        }
        self.skipped.extend(skipped.into_iter().filter(|_| has_logs));
        Ok(())
    }

    /// Adds the logs and the BI tools' files.
    fn add_others_in_dbt_folder(&mut self, root: &Path) -> Result<(), IngestError> {
        let is_among = |path: &Path, names: &[&str]| names.iter().any(|name| path.ends_with(name));
        let mut paths = files_in(root, |folder| !is_among(folder.path(), &DBT_FOLDERS))?;
        paths.retain(|path| !is_among(path, &DBT_FILES));
        self.bi.take(root, &mut paths)?;
        paths.retain(|path| has_ending(path, &DATA_ENDINGS));
        // A seed of search terms has a time, a user and a query too, wherever the project keeps it.
        self.take_logs(paths, |log| {
            let within = log.path.strip_prefix(root).unwrap_or(&log.path);
            !log.is_generic() || within.to_string_lossy().contains("log")
        })
        .map(drop)
    }

    /// Gives back the files that are not logs.
    fn take_logs(
        &mut self,
        paths: Vec<PathBuf>,
        is_wanted: impl Fn(&LogFile) -> bool,
    ) -> Result<Vec<PathBuf>, IngestError> {
        let logs: Vec<_> = paths.par_iter().map(|path| LogFile::recognise(path)).collect();
        let mut others = Vec::new();
        for (path, log) in paths.into_iter().zip(logs) {
            match log?.filter(&is_wanted) {
                Some(log) => self.logs.push(log),
                None => others.push(path),
            }
        }
        Ok(others)
    }
}

/// Other programs write a manifest.json too.
fn is_dbt(folder: &Path, found: &Artifacts) -> bool {
    folder.join("dbt_project.yml").is_file()
        || ArtifactKind::of(&found.manifest).is_ok_and(|kind| kind == ArtifactKind::Manifest)
}
