//! Which projects a new snapshot has.

use std::path::Path;

use lineage_core::{Project, ProjectKind};

use crate::PipelineError;

pub struct Merge {
    /// In the order in which they were first ingested.
    pub projects: Vec<Project>,
    /// How many uncompiled dbt nodes kept their stored SQL.
    pub kept_sql: usize,
}

/// Each fresh project replaces the stored one of its name, and leaves the others.
pub fn merge(mut projects: Vec<Project>, fresh: Vec<Project>) -> Result<Merge, PipelineError> {
    let (mut kept_sql, mut placed) = (0, Vec::new());
    for mut project in fresh {
        tell_apart(&mut project, &projects);
        let position = projects.iter().position(|other| other.name == project.name);
        if let Some(earlier) = position.map(|position| &projects[position]) {
            if placed.contains(&position) {
                let (first, second) = (origin(earlier).into(), origin(&project).into());
                return Err(PipelineError::SameProject { name: project.name, first, second });
            }
            if project.kind == ProjectKind::Dbt {
                kept_sql += lineage_dbt::keep_stored_sql(&mut project, earlier);
            }
        }
        if project.kind == ProjectKind::Dbt {
            lineage_dbt::require_compiled_sql(&project)?;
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

/// Many folders are called `sql`. One is another project if the stored one is still where it was,
/// and then takes the names of the folders around it until it is told apart.
fn tell_apart(project: &mut Project, stored: &[Project]) {
    let own = origin(project).to_owned();
    let is_named_after_folder = own.file_name().is_some_and(|folder| *folder == *project.name);
    let is_taken = |name: &str| {
        stored.iter().filter(|other| other.name == name).any(|other| {
            let is_elsewhere = origin(other) != own && origin(other).exists();
            other.kind != project.kind
                || (other.kind == ProjectKind::Sql && is_named_after_folder && is_elsewhere)
        })
    };
    let mut name = project.name.clone();
    let mut around = own.ancestors().skip(1).filter_map(Path::file_name);
    while is_taken(&name) {
        name = format!(
            "{}/{name}",
            around.next().map_or("".into(), |folder| folder.to_string_lossy())
        );
    }
    project.name = name;
}
