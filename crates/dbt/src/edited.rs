//! Notices a manifest that is older than its project's files.

use std::fs;

use lineage_core::{Definition, InputFile, NodeKind, Project, ProjectKind, text};

use crate::project_root;

/// The file of the first model that has been edited since dbt wrote the manifest.
pub fn edited_model(project: &Project) -> Option<&str> {
    let manifest = project.inputs.first().filter(|_| project.kind == ProjectKind::Dbt)?;
    let root = project_root(&manifest.path)?;
    let is_edited = |model: &Definition| {
        let (path, parsed) =
            (root.join(model.info.file.as_ref()?), model.code_or_frame()?.source.as_ref()?);
        // A checkout moves every file's time, so the content decides.
        InputFile::of(&path).ok().filter(|it| it.modified > manifest.modified)?;
        Some(!text::decode(fs::read(path).ok()?).split_whitespace().eq(parsed.split_whitespace()))
    };
    let is_own =
        |it: &&Definition| it.info.kind == NodeKind::Model && it.info.package == project.name;
    let mut models = project.definitions.iter().filter(is_own);
    models.find(|it| is_edited(it) == Some(true))?.info.file.as_deref()
}
