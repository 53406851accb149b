//! Finding a project's manifest and catalog.

use std::path::{Path, PathBuf};
use std::{env, fs};

use lineage_core::text;

use crate::ArtifactKind;

pub const PROJECT_FILE: &str = "dbt_project.yml";
const MANIFEST: &str = "manifest.json";
const CATALOG: &str = "catalog.json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifacts {
    /// Does not exist if the project was never compiled, which [`crate::read`] reports.
    pub manifest: PathBuf,
    pub catalog: Option<PathBuf>,
}

impl Artifacts {
    /// For a project's folder or `dbt_project.yml`, a target folder, a manifest under any name, or
    /// a catalog that lies beside `manifest.json`.
    ///
    /// A file named `manifest.json` is taken at its word, so that a bad one is refused and not
    /// overlooked. Where it may be another program's, ask [`ArtifactKind::of`].
    pub fn find(path: &Path) -> Option<Self> {
        Self::find_with(path, &|name| env::var(name).ok())
    }

    fn find_with(path: &Path, variable: &Variables) -> Option<Self> {
        if path.is_dir() {
            return Self::in_folder(path, variable);
        }
        if !path.is_file() {
            return None;
        }
        if path.ends_with(PROJECT_FILE) {
            return Self::in_folder(path.parent()?, variable);
        }
        if path.ends_with(MANIFEST) {
            return Some(Self::beside(path.into()));
        }
        match ArtifactKind::of(path).ok()? {
            ArtifactKind::Manifest => Some(Self::beside(path.into())),
            ArtifactKind::Catalog => {
                let manifest = path.with_file_name(MANIFEST);
                manifest.is_file().then(|| Self { manifest, catalog: Some(path.into()) })
            }
            ArtifactKind::RunResults | ArtifactKind::Other => None,
        }
    }

    fn in_folder(folder: &Path, variable: &Variables) -> Option<Self> {
        let here = folder.join(MANIFEST);
        let Ok(settings) = fs::read(folder.join(PROJECT_FILE)) else {
            let candidates = [here, folder.join("target").join(MANIFEST)];
            return candidates.into_iter().find(|path| path.is_file()).map(Self::beside);
        };
        let target = variable("DBT_TARGET_PATH")
            .filter(|target| !target.is_empty())
            .or_else(|| target_path(&text::decode(settings), variable));
        let built = folder.join(target.as_deref().unwrap_or("target")).join(MANIFEST);
        Some(Self::beside(if !built.is_file() && here.is_file() { here } else { built }))
    }

    fn beside(manifest: PathBuf) -> Self {
        let catalog = manifest.with_file_name(CATALOG);
        Self { catalog: (catalog.is_file() && catalog != manifest).then_some(catalog), manifest }
    }
}

/// The folder of the project whose manifest this is, if it lies within that.
pub fn project_root(manifest: &Path) -> Option<&Path> {
    manifest.ancestors().skip(1).take(4).find(|folder| folder.join(PROJECT_FILE).is_file())
}

/// The folder that the paths of a package's files start from.
pub(crate) fn package_folder(root: &Path, project: &str, package: &str) -> PathBuf {
    if package == project { root.to_owned() } else { root.join("dbt_packages").join(package) }
}

type Variables = dyn Fn(&str) -> Option<String>;

/// The `target-path` of a project file: a top-level scalar, perhaps a call of `env_var`.
fn target_path(settings: &str, variable: &Variables) -> Option<String> {
    let value = settings.lines().find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim_end().trim_matches(['"', '\'']) == "target-path").then_some(value.trim())
    })?;
    let value = match value.chars().next()? {
        quote @ ('"' | '\'') => value.split(quote).nth(1)?,
        '#' => return None,
        _ => value.split(" #").next()?.trim_end(),
    };
    crate::jinja::with_variables(value, variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_out(name: &str) -> Option<String> {
        (name == "OUT").then(|| "ci".into())
    }

    #[test]
    fn the_target_path_is_read_as_people_write_it() {
        for (settings, expected) in [
            ("name: x\r\ntarget-path: build # here\r\n", Some("build")),
            ("target-path: \"my #1 build\"  # here", Some("my #1 build")),
            ("target-path: \"out/{{ env_var('OUT', 'dev') }}\"", Some("out/ci")),
            ("target-path: \"{{ env_var('UNSET', 'dev') }}\"", Some("dev")),
            ("# target-path: old\nvars:\n  target-path: nested", None),
            ("target-path:", None),
        ] {
            assert_eq!(target_path(settings, &only_out).as_deref(), expected, "{settings}");
        }
    }

    #[test]
    fn the_environment_beats_the_project_file() {
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join(PROJECT_FILE), "target-path: build").unwrap();
        let manifest =
            |variable: &Variables| Artifacts::find_with(project.path(), variable).unwrap().manifest;
        assert_eq!(manifest(&|_| None), project.path().join("build/manifest.json"));
        assert_eq!(manifest(&|_| Some("ci".into())), project.path().join("ci/manifest.json"));
    }
}
