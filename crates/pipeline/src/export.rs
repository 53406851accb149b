//! Reads the projects of an earlier `lineage export`.

use std::path::Path;

use lineage_core::{EXPORT_MARK, ExportedProject, InputFile, Project, read_json, text};
use serde::Deserialize;

use crate::PipelineError;

const HEAD_BYTES: u64 = 256;

pub(crate) fn is_export(path: &Path) -> Result<bool, PipelineError> {
    let head = text::opening(path, HEAD_BYTES).map_err(PipelineError::unreadable(path))?;
    let head: String = head.split_whitespace().collect();
    Ok(head.starts_with('{') && head.contains(&format!(r#""export":"{EXPORT_MARK}""#)))
}

pub(crate) fn read(path: &Path) -> Result<Vec<Project>, PipelineError> {
    #[derive(Deserialize)]
    struct Export {
        projects: Vec<ExportedProject>,
    }

    let stamp = InputFile::hashed(path).map_err(PipelineError::unreadable(path))?;
    let json = read_json(path).map_err(PipelineError::unreadable(path))?;
    let Export { projects } = serde_json::from_str(&json)
        .map_err(|cause| PipelineError::BadGraphExport { path: path.into(), cause })?;
    Ok(projects.into_iter().map(|it| it.read_from(stamp.clone())).collect())
}
