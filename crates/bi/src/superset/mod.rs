//! Superset: an export of YAML files, as a folder or a zip. Its files name each other by UUID.

mod chart;
mod dashboard;
mod dataset;
mod jinja;

use std::path::Path;

use lineage_core::files::{Unreadable, has_ending};
use lineage_core::{BiTool, Project, ProjectKind};
use lineage_edit::yaml::{self, Node};
use rayon::prelude::*;

use crate::documents::{Format, Outlined, file_text, outlined};
use crate::outline::Outline;
use crate::settings::Settings;
use crate::tool::{Candidate, Files, ReadError, Tool};

const FORMAT: Format = Format { name: "Superset export", remedy: "Export it again" };
const FOLDERS: [&str; 4] = ["databases", "datasets", "charts", "dashboards"];
/// A file starts a line with at least one of these.
const KEYS: [&str; 7] = [
    "slice_name:",
    "dataset_uuid:",
    "dashboard_title:",
    "database_uuid:",
    "main_dttm_col:",
    "sqlalchemy_uri:",
    "query_context:",
];

pub struct Superset;

impl Tool for Superset {
    fn id(&self) -> BiTool {
        BiTool::Superset
    }

    fn inputs(&self) -> &'static [&'static str] {
        &["a Superset export"]
    }

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable> {
        if has_ending(file.path, &["zip"]) {
            // A zip has the names of its files in plain text.
            let start = file.opening()?;
            return Ok(start.contains(".yaml")
                && FOLDERS.iter().any(|it| start.contains(&format!("{it}/"))));
        }
        let has_key =
            file.yaml_opening()?.lines().any(|line| KEYS.iter().any(|it| line.starts_with(it)));
        let is_export = |it: &Path| {
            FOLDERS.iter().any(|name| it.ends_with(name))
                && it.with_file_name("metadata.yaml").is_file()
        };
        Ok(has_key
            || (has_ending(file.path, &["yaml"])
                && file.path.ancestors().skip(1).take(2).any(is_export)))
    }

    fn read(&self, files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
        outlined(files, ProjectKind::Superset, settings, |_, paths| {
            paths.par_iter().map(|it| read_file(it)).collect()
        })
    }
}

fn read_file(path: &Path) -> Result<Outlined, ReadError> {
    if !has_ending(path, &["zip"]) {
        let outline = outline(&file_text(path)?).map_err(|it| FORMAT.corrupt(path, it))?;
        return Ok((path.into(), vec![outline]));
    }
    let is_wanted = |(name, _): &(String, String)| name.split('/').any(|it| FOLDERS.contains(&it));
    let entry = |(entry, text): (String, String)| {
        let own = outline(&text).map_err(|it| FORMAT.corrupt(&path.join(&entry), it))?;
        Ok(Outline { entry, ..own })
    };
    let entries = FORMAT.unzipped(path, &["yaml", "yml"])?.into_par_iter().filter(is_wanted);
    Ok((path.into(), entries.map(entry).collect::<Result<_, ReadError>>()?))
}

fn outline(text: &str) -> Result<Outline, String> {
    // The parser's messages quote nothing, and so cannot show a password.
    let root =
        yaml::File::parse(text).map_err(|it| it.to_string())?.documents.pop().unwrap_or_default();
    let (has, mut outline) = (|key| root.get(key).is_some(), Outline::default());
    let needs = |keys: &[&'static str]| match keys.iter().find(|it| !has(it)) {
        Some(key) => Err(format!("it has no `{key}`")),
        None => Ok(()),
    };
    needs(&["uuid"])?;
    if has("slice_name") {
        needs(&["viz_type", "params", "dataset_uuid"])?;
        outline.boards.push(chart::read(&root));
    } else if has("dashboard_title") {
        outline.boards.push(dashboard::read(&root));
    } else if has("table_name") {
        needs(&["database_uuid"])?;
        outline.datasets = dataset::read(&root);
    } else {
        needs(&["database_name"])
            .map_err(|_| "it is not a chart, dashboard, dataset or database")?;
        outline.connections.push(dataset::connection(&root));
    }
    Ok(outline)
}

fn line_of(node: &Node, key: &str) -> u32 {
    node.get(key).unwrap_or(node).line
}
