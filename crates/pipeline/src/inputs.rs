//! Recognises what each path holds, and reads it.

use std::path::{Path, PathBuf};

use lineage_core::{Dialect, Project};
use lineage_dbt::{ArtifactKind, Artifacts, DbtError};
use walkdir::WalkDir;

use crate::PipelineError;
use crate::sql_project::{self, Files, is_schema_export, is_sql};

/// Folders that hold installed or generated files, not the user's own.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "dbt_packages", "site-packages", "venv"];

#[derive(Debug, Default)]
pub struct ReadOptions {
    pub dialect: Option<Dialect>,
    /// Production's dbt artifacts, for the tables' names.
    pub state: Option<PathBuf>,
    /// What to call a project of SQL files, instead of its folder's name.
    pub project: Option<String>,
}

#[derive(Default)]
struct Found {
    dbt: Vec<Artifacts>,
    folders: Vec<Files>,
    /// Files that were named one by one. Together they are one project.
    loose: Files,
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
) -> Result<Vec<Project>, PipelineError> {
    let mut found = Found::default();
    paths.iter().try_for_each(|path| found.add(path))?;
    let mut projects = Vec::new();
    for artifacts in &found.dbt {
        projects.push(lineage_dbt::read(artifacts, options.dialect)?);
    }
    if let Some(state) = &options.state {
        apply_state(&mut projects, state)?;
    }
    found.folders.extend(found.loose.rooted());
    if options.project.is_some() && found.folders.len() != 1 {
        return Err(PipelineError::ProjectName { count: found.folders.len() });
    }
    let dialect = options.dialect.or(projects.first().map(|project| project.dialect)).or(fallback);
    for files in found.folders {
        let dialect =
            dialect.ok_or_else(|| PipelineError::NeedsDialect { path: files.root.clone() })?;
        projects.push(sql_project::read(&files, dialect, options.project.as_deref())?);
    }
    Ok(projects)
}

/// With several projects, the state is that of any one of them.
fn apply_state(projects: &mut [Project], state: &Path) -> Result<(), PipelineError> {
    let mut outcome = Err(PipelineError::StateWithoutDbt);
    for project in projects {
        match lineage_dbt::apply_state(project, state) {
            Err(foreign @ DbtError::ForeignState { .. }) => outcome = Err(foreign.into()),
            other => return Ok(other.map(drop)?),
        }
    }
    outcome
}

impl Found {
    fn add(&mut self, path: &Path) -> Result<(), PipelineError> {
        let metadata = path.metadata().map_err(PipelineError::unreadable(path))?;
        if let Some(artifacts) = Artifacts::find(path) {
            self.add_dbt(artifacts);
        } else if metadata.is_dir() {
            self.add_folder(path)?;
        } else if is_schema_export(path)? {
            self.loose.exports.push(path.into());
        } else if is_sql(path, true)? {
            self.loose.sql.push(path.into());
        } else {
            let found = match ArtifactKind::of(path).map_err(PipelineError::unreadable(path))? {
                ArtifactKind::Catalog => "a dbt catalog with no manifest.json beside it",
                ArtifactKind::RunResults => "dbt's run results, which have no lineage",
                _ if metadata.len() == 0 => "empty",
                _ => "of no kind that can be ingested",
            };
            return Err(PipelineError::UnknownKind { path: path.into(), found });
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

    fn add_folder(&mut self, root: &Path) -> Result<(), PipelineError> {
        let mut files = Files { root: root.into(), ..Files::default() };
        let mut has_dbt = false;
        let mut entries =
            WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if leads_nowhere(&error) => continue,
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    return Err(PipelineError::Unreadable { path, cause: error.into() });
                }
            };
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
            let is_skipped = name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name);
            if entry.file_type().is_dir() {
                let artifacts =
                    Artifacts::find(path).filter(|found| !is_skipped && is_dbt(path, found));
                if is_skipped || artifacts.is_some() {
                    entries.skip_current_dir();
                }
                has_dbt |= artifacts.is_some();
                artifacts.into_iter().for_each(|artifacts| self.add_dbt(artifacts));
            } else if is_skipped || !entry.file_type().is_file() {
                continue;
            } else if is_sql(path, false)? {
                files.sql.push(path.into());
            } else if is_schema_export(path)? {
                files.exports.push(path.into());
            }
        }
        if !files.sql.is_empty() || !files.exports.is_empty() {
            self.folders.push(files);
        } else if !has_dbt {
            return Err(PipelineError::NothingInFolder { path: root.into() });
        }
        Ok(())
    }
}

/// A link to nothing, or to a folder around it.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some()
        || error.io_error().is_some_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
}

/// Other programs write a manifest.json too.
fn is_dbt(folder: &Path, found: &Artifacts) -> bool {
    folder.join("dbt_project.yml").is_file()
        || ArtifactKind::of(&found.manifest).is_ok_and(|kind| kind == ArtifactKind::Manifest)
}
