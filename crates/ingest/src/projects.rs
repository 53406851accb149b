//! Which projects a new snapshot has.

use std::path::Path;

use lineage_core::{Definition, Project, ProjectKind};
use rustc_hash::FxHashMap;

use crate::IngestError;

pub(crate) struct Merge {
    /// In the order in which they were first ingested.
    pub projects: Vec<Project>,
    /// How many uncompiled dbt nodes kept their stored SQL.
    pub kept_sql: usize,
}

/// The ids of the only definitions that [`merge`] needs of a stored project, if not all.
pub(crate) fn needed_of<'a>(stored: &Project, fresh: &'a [Project]) -> Option<Vec<&'a str>> {
    let is_successor = |it: &&Project| (&it.name, it.kind) == (&stored.name, ProjectKind::Dbt);
    let successor = fresh.iter().find(is_successor).filter(|it| it.kind == stored.kind)?;
    lineage_dbt::incomplete_nodes(successor)
}

/// The stored projects that stay when those of these names are forgotten.
pub(crate) fn without(
    stored: &[Project],
    forgotten: &[String],
) -> Result<Vec<Project>, IngestError> {
    let names: Vec<&str> = stored.iter().map(|it| &*it.name).collect();
    if let Some(name) = forgotten.iter().find(|it| !names.contains(&it.as_str())) {
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(IngestError::UnknownProject { name: name.clone(), known });
    }
    Ok(stored.iter().filter(|it| !forgotten.contains(&it.name)).cloned().collect())
}

/// Each fresh project replaces the stored one of its name, and leaves the others. `chosen_name` is
/// that of `--project`.
pub(crate) fn merge(
    mut projects: Vec<Project>,
    fresh: Vec<Project>,
    chosen_name: Option<&str>,
) -> Result<Merge, IngestError> {
    let (mut kept_sql, mut placed) = (0, Vec::new());
    for mut project in fresh {
        tell_apart(&mut project, &projects, chosen_name);
        let position = projects.iter().position(|other| other.name == project.name);
        let position = position.or_else(|| projects.iter().position(|it| has_moved(it, &project)));
        if let Some(earlier) = position.map(|position| &projects[position]) {
            if placed.contains(&position) {
                let (first, second) = (origin(earlier).into(), origin(&project).into());
                return Err(IngestError::SameProject { name: project.name, first, second });
            }
            if project.kind == ProjectKind::Dbt {
                kept_sql += lineage_dbt::keep_stored_sql(&mut project, earlier);
            }
            if project.is_partial && origin(earlier) == origin(&project) {
                keep_other_files(&mut project, earlier);
            }
        }
        placed.push(Some(position.unwrap_or(projects.len())));
        match position {
            Some(position) => projects[position] = project,
            None => projects.push(project),
        }
    }
    Ok(Merge { projects, kept_sql })
}

/// The manifest, or the folder of SQL files.
fn origin(project: &Project) -> &Path {
    project.inputs.first().map_or(Path::new(""), |input| &input.path)
}

fn keep_other_files(project: &mut Project, earlier: &Project) {
    let root = origin(earlier);
    for document in &earlier.definitions {
        let path = root.join(&document.info.id);
        if path.is_file() && project.definitions.iter().all(|it| it.info.id != document.info.id) {
            project.definitions.push(document.clone());
            project.inputs.extend(earlier.inputs.iter().find(|it| it.path == path).cloned());
        }
    }
    project.definitions.sort_by(|a, b| a.info.id.cmp(&b.info.id));
}

/// Whether most files of the one are in the other.
fn shares_files(
    one: &Project,
    other: &Project,
    is_same: impl Fn(&Definition, &Definition) -> bool,
) -> bool {
    let theirs: FxHashMap<&str, &Definition> =
        other.definitions.iter().map(|it| (&*it.info.id, it)).collect();
    let files = || one.definitions.iter().filter(|it| it.info.id != lineage_bi::SETTINGS_DOCUMENT);
    let shared = files().filter(|own| theirs.get(&*own.info.id).is_some_and(|it| is_same(own, it)));
    2 * shared.count() > files().count()
}

/// A BI tool's folder that is renamed gives its project another name.
fn has_moved(stored: &Project, fresh: &Project) -> bool {
    stored.kind == fresh.kind
        && fresh.kind.is_bi()
        && !origin(stored).exists()
        && shares_files(stored, fresh, |a, b| a == b)
}

/// Many folders are called `sql` or `reports`. One is another project if the stored one is still
/// where it was, and then takes the names of the folders around it until it is told apart.
fn tell_apart(project: &mut Project, stored: &[Project], chosen_name: Option<&str>) {
    let own = origin(project).to_owned();
    let prefix_end = project.name.find(':').filter(|_| project.kind.is_bi()).map_or(0, |at| at + 1);
    let is_named_after_folder =
        own.file_name().is_some_and(|folder| *folder == project.name[prefix_end..]);
    let is_taken = |name: &str| {
        stored.iter().filter(|other| other.name == name).any(|other| {
            let is_elsewhere = origin(other) != own && origin(other).exists();
            let may_be_another = match other.kind {
                ProjectKind::Dbt => false,
                ProjectKind::Sql => chosen_name != Some(name),
                // Two checkouts of one BI project have the same files.
                _ => !shares_files(other, project, |_, _| true),
            };
            other.kind != project.kind || (is_named_after_folder && is_elsewhere && may_be_another)
        })
    };
    // It keeps a longer name that it was given, though the shorter one is free again.
    let ending = format!("/{}", &project.name[prefix_end..]);
    let is_itself =
        |it: &&Project| it.kind == project.kind && origin(it) == own && it.name.ends_with(&ending);
    let earlier = stored.iter().find(is_itself).filter(|_| chosen_name != Some(&project.name));
    let mut name = earlier.unwrap_or(project).name.clone();
    let mut around = own.ancestors().skip(1).filter_map(Path::file_name);
    while is_taken(&name) {
        let folder = around.next().unwrap_or_default().to_string_lossy();
        name.insert_str(prefix_end, &format!("{folder}/"));
    }
    project.name = name;
}
