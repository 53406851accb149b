//! Tells whether the inputs are still as they were when they were ingested.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lineage_audit::LogFile;
use lineage_core::history::Listing;
use lineage_core::{Project, ProjectKind};
use xxhash_rust::xxh3::Xxh3;

use crate::files::{files_in, has_ending};
use crate::inputs::DATA_ENDINGS;
use crate::sql_project::SQL_ENDINGS;

pub enum Outdated {
    Changed(PathBuf),
    /// A folder has gained or lost a file.
    Refilled(PathBuf),
    /// So has a folder of a dbt project, whose manifest may not show that yet.
    Uncompiled(PathBuf),
}

/// The first input file that has changed. This costs no walk through any folder.
pub fn changed_file(projects: &[Project]) -> Option<Outdated> {
    let changed = projects.iter().flat_map(|it| &it.inputs).find(|input| input.has_changed());
    changed.map(|it| Outdated::Changed(it.path.clone()))
}

/// A folder that is gone has not changed, because stores are copied between machines.
pub fn outdated(projects: &[Project], listings: &[Listing]) -> Option<Outdated> {
    let refilled = |listing: &Listing| {
        let project = projects.iter().find(|it| Some(&it.name) == listing.project.as_ref());
        let is_dbt = project.is_some_and(|it| it.kind == ProjectKind::Dbt);
        let kind = if is_dbt { Outdated::Uncompiled } else { Outdated::Refilled };
        (hash_of(&listing.path, project)? != listing.hash).then(|| kind(listing.path.clone()))
    };
    let new_catalog = |project: &Project| {
        let catalog = project.inputs.first()?.path.with_file_name("catalog.json");
        let is_new = catalog.is_file() && project.inputs.iter().all(|it| it.path != catalog);
        (project.kind == ProjectKind::Dbt && is_new).then_some(Outdated::Changed(catalog))
    };
    changed_file(projects)
        .or_else(|| projects.iter().find_map(new_catalog))
        .or_else(|| listings.iter().find_map(refilled))
}

/// Replaces the listings of the folders that `projects` and `logs` were just found in. A file that
/// was named outright among `paths` says nothing of its neighbours.
pub fn update_listings(
    listings: &mut Vec<Listing>,
    paths: &[PathBuf],
    projects: &[&Project],
    logs: &[LogFile],
) {
    let absolute = |path: &Path| path.canonicalize().ok();
    let given: Vec<PathBuf> = paths.iter().filter_map(|it| absolute(it)).collect();
    let mut fresh: BTreeSet<(PathBuf, Option<usize>)> = BTreeSet::new();
    for (number, project) in projects.iter().enumerate() {
        listings.retain(|it| it.project.as_ref() != Some(&project.name));
        let Some(origin) = project.inputs.first().map(|it| &it.path) else { continue };
        if project.kind != ProjectKind::Dbt {
            let folder =
                absolute(origin).filter(|it| given.iter().any(|given| it.starts_with(given)));
            fresh.extend(folder.map(|it| (it, Some(number))));
        } else if let Some(root) = lineage_dbt::project_root(origin) {
            let own = project.definitions.iter().filter(|it| it.info.package == project.name);
            let tops: BTreeSet<&str> =
                own.filter_map(|it| Some(it.info.file.as_ref()?.split_once('/')?.0)).collect();
            fresh.extend(
                tops.iter().filter_map(|it| Some((absolute(&root.join(it))?, Some(number)))),
            );
        }
    }
    // A project's folder has other data files, such as the reports that are written there.
    let is_for_logs = |folder: &&Path| {
        let mut origins = projects.iter().filter_map(|it| absolute(&it.inputs.first()?.path));
        !origins.any(|it| it.starts_with(folder))
            && absolute(Path::new(".")).is_none_or(|it| it != *folder)
    };
    for log in logs.iter().filter_map(|it| absolute(&it.path)).filter(|it| !given.contains(it)) {
        let around = given.iter().map(PathBuf::as_path).filter(|it| log.starts_with(it));
        fresh.extend(around.chain(log.parent()).find(is_for_logs).map(|it| (it.into(), None)));
    }
    listings.retain(|old| old.project.is_some() || !fresh.contains(&(old.path.clone(), None)));
    listings.extend(fresh.into_iter().filter_map(|(path, number)| {
        let project = number.map(|it| projects[it]);
        Some(Listing {
            hash: hash_of(&path, project)?,
            project: project.map(|it| it.name.clone()),
            path,
        })
    }));
    listings.sort_unstable();
}

/// Of the names of the files that could be this project's or, with none, that could be logs.
fn hash_of(folder: &Path, project: Option<&Project>) -> Option<u64> {
    let mut endings = Vec::from(match project.map(|it| it.kind) {
        Some(ProjectKind::Dbt) => &["sql", "py", "yml", "yaml", "csv"][..],
        Some(ProjectKind::Sql) => &SQL_ENDINGS,
        Some(ProjectKind::LookMl) => &["lkml", "lookml"],
        Some(ProjectKind::LookerContent) => &[],
        None => &DATA_ENDINGS,
    });
    let inputs =
        project.into_iter().filter(|it| it.kind != ProjectKind::Dbt).flat_map(|it| &it.inputs);
    endings
        .extend(BTreeSet::from_iter(inputs.skip(1).filter_map(|it| it.path.extension()?.to_str())));
    let mut hasher = Xxh3::new();
    let files = files_in(folder, |_| true).ok().filter(|_| folder.is_dir())?;
    for file in files.iter().filter(|it| has_ending(it, &endings)) {
        hasher.update(file.as_os_str().as_encoded_bytes());
    }
    Some(hasher.digest())
}
