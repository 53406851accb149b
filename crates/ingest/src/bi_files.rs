//! Gathers each BI tool's files from among the inputs, and has the tool read them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_bi::{Candidate, Files, Settings, TOOLS};
use lineage_core::{Dialect, Project};
use rayon::prelude::*;

use crate::IngestError;

/// By the tool's position in [`TOOLS`].
#[derive(Default)]
pub(crate) struct BiFiles(BTreeMap<usize, Files>);

impl BiFiles {
    /// Takes those of a folder's files that are a tool's, and says whether there were any.
    pub fn take(&mut self, root: &Path, paths: &mut Vec<PathBuf>) -> Result<bool, IngestError> {
        let count = paths.len();
        let owners: Vec<_> = paths.par_iter().map(|path| owner(path, false)).collect();
        for (path, owner) in std::mem::take(paths).into_iter().zip(owners) {
            match owner?.map(|it| self.0.entry(it).or_default()) {
                Some(files) => files.in_folders.entry(root.into()).or_default().push(path),
                None => paths.push(path),
            }
        }
        Ok(paths.len() < count)
    }

    pub fn take_named(&mut self, path: &Path) -> Result<bool, IngestError> {
        let files = owner(path, true)?.map(|it| self.0.entry(it).or_default());
        Ok(files.map(|files| files.named.push(path.into())).is_some())
    }

    pub fn read(
        self,
        settings: &BTreeMap<&str, Settings>,
        dialect: Option<Dialect>,
    ) -> Result<Vec<Project>, IngestError> {
        let mut projects = Vec::new();
        for (position, files) in self.0 {
            let own = settings.get(TOOLS[position].id().key());
            projects.extend(TOOLS[position].read(files, own.unwrap_or(&Settings::default()))?);
        }
        projects.iter_mut().for_each(|it| it.dialect = dialect.unwrap_or(it.dialect));
        // A folder and one within it may both be named.
        projects.sort_by(|a, b| a.name.cmp(&b.name));
        projects.dedup_by(|later, kept| {
            later.name == kept.name
                && later.definitions.iter().all(|it| kept.definitions.contains(it))
        });
        Ok(projects)
    }
}

fn owner(path: &Path, is_named: bool) -> Result<Option<usize>, IngestError> {
    let file = Candidate::new(path, is_named);
    for (position, tool) in TOOLS.iter().enumerate() {
        if tool.recognises(&file)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}
