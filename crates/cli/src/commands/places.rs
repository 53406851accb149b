//! Where people's own files are.

use std::path::{Path, PathBuf};

use anyhow::bail;
use lineage_change::{Checkout, Location};
use lineage_store::Snapshot;

use crate::settings::Settings;

pub fn checkout(chosen: Vec<PathBuf>, settings: &Settings) -> anyhow::Result<Checkout> {
    if let Some(missing) = chosen.iter().find(|it| !it.is_dir()) {
        bail!(
            "{} is not a folder; give --project-dir the folder of the project",
            missing.display()
        );
    }
    Ok(Checkout { chosen, fallback: Some(settings.folder().into()) })
}

/// From `base` if the file is under that, and otherwise from its project's folder.
pub fn path_from(
    base: &Path,
    snapshot: &Snapshot,
    checkout: &Checkout,
    location: &Location,
) -> String {
    let project = snapshot.projects().iter().find(|it| it.name == location.project);
    let path = project.and_then(|it| checkout.path(it, &location.file));
    let within = path.as_ref().and_then(|it| it.strip_prefix(base).ok());
    within.map_or(location.file.clone(), |it| it.to_string_lossy().replace('\\', "/"))
}
