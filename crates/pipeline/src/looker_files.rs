//! Gathers Looker's files from among the inputs, as projects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::{Dialect, Project};
use lineage_looker::{is_content, is_lookml, read_content, read_lookml};

use crate::sql_project::has_ending;
use crate::{LookerSettings, PipelineError};

const JSON_ENDINGS: [&str; 3] = ["json", "jsonl", "ndjson"];

#[derive(Default)]
pub(crate) struct LookerFiles {
    /// By the folder that was named.
    lookml: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// Files that were named one by one. Together they are one project.
    loose_lookml: Vec<PathBuf>,
    /// By the folder that was named, or that a named file is in.
    exports: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl LookerFiles {
    /// Takes those of a folder's files that are Looker's, and says whether there were any.
    pub fn take(&mut self, root: &Path, paths: &mut Vec<PathBuf>) -> Result<bool, PipelineError> {
        let count = paths.len();
        for path in std::mem::take(paths) {
            match path {
                _ if is_lookml(&path) => self.lookml.entry(root.into()).or_default(),
                _ if has_ending(&path, &JSON_ENDINGS) && is_content(&path)? => {
                    self.exports.entry(root.into()).or_default()
                }
                _ => &mut *paths,
            }
            .push(path);
        }
        Ok(paths.len() < count)
    }

    pub fn take_named(&mut self, path: &Path) -> Result<bool, PipelineError> {
        if is_lookml(path) {
            self.loose_lookml
                .push(std::path::absolute(path).map_err(PipelineError::unreadable(path))?);
        } else if is_content(path)? {
            let folder =
                path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
            self.exports.entry(folder.into()).or_default().push(path.into());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub fn read(
        mut self,
        settings: &LookerSettings,
        dialect: Option<Dialect>,
    ) -> Result<Vec<Project>, PipelineError> {
        let holds_all = |folder: &&Path| self.loose_lookml.iter().all(|it| it.starts_with(folder));
        if let Some(folder) =
            self.loose_lookml.first().and_then(|it| it.ancestors().skip(1).find(holds_all))
        {
            self.lookml.insert(folder.into(), self.loose_lookml.clone());
        }
        let mut projects = Vec::new();
        for (folder, paths) in &self.lookml {
            projects.extend(read_lookml(folder, paths, settings)?);
        }
        for (folder, paths) in &self.exports {
            projects.push(read_content(folder, paths)?);
        }
        projects
            .iter_mut()
            .for_each(|project| project.dialect = dialect.unwrap_or(project.dialect));
        // A folder and one within it may both be named.
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        projects.dedup_by(|a, b| a.name == b.name && a.definitions == b.definitions);
        Ok(projects)
    }
}
