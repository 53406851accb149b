//! Recognises Looker's files, and makes projects of documents of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::files::{Unreadable, unreadable};
use lineage_core::{Definition, Dialect, Project, ProjectKind};
use rayon::prelude::*;

use super::content::{api, dashboard_file};
use super::lookml::params::Params;
use super::lookml::syntax::parse;
use super::paths::{IMPORTS, MANIFEST, is_dashboard, is_lookml};
use crate::documents::{self, document, file_text, folder_name, openable, within};
use crate::json::has_key;
use crate::settings::Settings;
use crate::tool::{Candidate, Files, ReadError};

/// A folder of one of these names is a part of a project, and not its root.
const PARTS: [&str; 5] = ["views", "models", "explores", "dashboards", "refinements"];

pub(super) fn recognises(file: &Candidate) -> Result<bool, Unreadable> {
    Ok(is_lookml(file.path) || starts_like_content(file.json_opening()?))
}

fn starts_like_content(start: &str) -> bool {
    let has = |key: &&str| has_key(start, key);
    let marks = ["looker_pull", "dashboard_elements", "source_queries", "history.created_time"];
    marks.iter().any(has) || ["model", "view", "fields", "id"].iter().all(has)
}

/// LookML files that were named one by one are one project, and so are the exports of one folder.
pub(super) fn read(files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
    let (mut projects, mut pulls) = (Vec::new(), Vec::new());
    for (folder, paths) in files.in_folders {
        let (lookml, exports): (Vec<_>, Vec<_>) = paths.into_iter().partition(|it| is_lookml(it));
        projects.extend(read_lookml(&folder, &lookml, settings)?);
        pulls.extend((!exports.is_empty()).then(|| read_content(&folder, &exports)).transpose()?);
    }
    projects.append(&mut pulls);
    let (whole, mut lookml) = (projects.len(), Vec::new());
    let mut exports: BTreeMap<&Path, Vec<PathBuf>> = BTreeMap::new();
    for path in &files.named {
        match is_lookml(path) {
            true => lookml.push(std::path::absolute(path).map_err(unreadable(path))?),
            false => exports.entry(openable(path.parent())).or_default().push(path.clone()),
        }
    }
    let holds_all = |folder: &&Path| lookml.iter().all(|it| it.starts_with(folder));
    if let Some(folder) = lookml.first().and_then(|it| it.ancestors().skip(1).find(holds_all)) {
        projects.extend(read_lookml(project_root(folder), &lookml, settings)?);
    }
    for (folder, paths) in exports {
        projects.push(read_content(folder, &paths)?);
    }
    projects[whole..].iter_mut().for_each(|project| project.is_partial = true);
    Ok(projects)
}

fn is_part(folder: &Path) -> bool {
    PARTS.iter().any(|part| folder.ends_with(part))
}

/// The root of the project that files in this folder belong to.
fn project_root(folder: &Path) -> &Path {
    let outside_parts = || folder.ancestors().take(3).find(|it| is_part(it))?.parent();
    let marked = folder.ancestors().find(|it| it.join(MANIFEST).is_file());
    marked.or_else(outside_parts).unwrap_or(folder)
}

/// Each `manifest.lkml` marks the root of a project. The files under none are one more.
fn read_lookml(
    folder: &Path,
    paths: &[PathBuf],
    settings: &Settings,
) -> Result<Vec<Project>, Unreadable> {
    let is_imported =
        |path: &Path| path.strip_prefix(folder).unwrap_or(path).iter().any(|part| part == IMPORTS);
    let manifests = paths.iter().filter(|it| it.ends_with(MANIFEST) && !is_imported(it));
    let roots: Vec<&Path> = manifests.filter_map(|it| it.parent()).collect();
    let mut by_root: BTreeMap<Option<&Path>, Vec<PathBuf>> = BTreeMap::new();
    for path in paths {
        by_root
            .entry(path.ancestors().find(|it| roots.contains(it)))
            .or_default()
            .push(path.clone());
    }
    let mut projects: Vec<Project> = Vec::new();
    for (root, paths) in by_root {
        let holds_all = |it: &Path| paths.iter().all(|path| path.starts_with(it));
        let is_root = |it: &&Path| *it == folder || (holds_all(it) && !is_part(it));
        let root = root.or(Some(folder).filter(|it| it.join(MANIFEST).is_file()));
        let root = root.or_else(|| paths[0].ancestors().skip(1).find(is_root)).unwrap_or(folder);
        let read = |path: &PathBuf| {
            let (name, text) = (within(root, path), file_text(path)?);
            let text =
                if is_dashboard(&name) { dashboard_file::read(&text).stored() } else { text };
            Ok(document(name, text))
        };
        let mut documents = paths.par_iter().map(read).collect::<Result<Vec<_>, Unreadable>>()?;
        documents.push(settings.document());
        documents.sort_by(|a, b| a.info.id.cmp(&b.info.id));
        let manifest = file_text(&root.join(MANIFEST)).ok().and_then(|it| parse(&it, 0).ok());
        let stated = manifest.and_then(|it| Some(it.text("project_name")?.to_owned()));
        let root = openable(Some(root));
        // The prefix keeps these projects' names apart from dbt's.
        let mut name = format!("lookml:{}", stated.unwrap_or_else(|| folder_name(root)));
        if projects.iter().any(|other| other.name == name) {
            name = format!("{name}@{}", within(folder, root));
        }
        projects.push(project(name, ProjectKind::LookMl, root, &paths, documents)?);
    }
    Ok(projects)
}

/// A pull is named after its instance, so that it replaces the last one wherever it lies.
fn read_content(root: &Path, paths: &[PathBuf]) -> Result<Project, ReadError> {
    let read = |path: &PathBuf| {
        let json = lineage_core::read_json(path).map_err(unreadable(path))?;
        api::read(&json).map_err(|cause| ReadError::Corrupt {
            path: path.clone(),
            expected: "Looker export",
            cause: cause.to_string(),
            remedy: "Run `lineage looker pull` again, or export it again",
        })
    };
    let contents = paths.par_iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let instance = contents.iter().find_map(|content| content.instance.clone());
    let name = format!("looker:{}", instance.unwrap_or_else(|| folder_name(root)));
    let documents =
        paths.iter().zip(contents).map(|(path, it)| document(within(root, path), it.stored()));
    Ok(project(name, ProjectKind::LookerContent, root, paths, documents.collect())?)
}

fn project(
    name: String,
    kind: ProjectKind,
    root: &Path,
    paths: &[PathBuf],
    definitions: Vec<Definition>,
) -> Result<Project, Unreadable> {
    let dialect = likely_dialect(&definitions);
    Ok(Project { dialect, ..documents::project(name, kind, root, paths, definitions)? })
}

/// Guesses from how the SQL quotes and casts, for when no connection, flag or warehouse says.
fn likely_dialect(documents: &[Definition]) -> Dialect {
    let count = |part: &str| -> usize {
        documents.iter().filter_map(Definition::document).map(|it| it.matches(part).count()).sum()
    };
    let is_snowflake = count("${TABLE}.\"") + count("::") > count("`");
    if is_snowflake { Dialect::Snowflake } else { Dialect::BigQuery }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_columns_do_not_make_a_log_an_export() {
        assert!(starts_like_content(r#"{"id": 1, "model" : "m", "view": "v", "fields": []}"#));
        assert!(!starts_like_content(r#"{"tableDataRead": {"fields": ["id", "model", "view"]}}"#));
        assert!(!starts_like_content(r#"[{"table_name": "dashboard_elements"}]"#));
    }
}
