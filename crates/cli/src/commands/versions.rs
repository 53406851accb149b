//! The versions of a project that `diff` and `migrate` are given.

use std::path::Path;

use anyhow::bail;
use lineage_change::Input;
use lineage_core::{Dialect, Project};
use lineage_ingest::{only_dialect, read};
use lineage_query::questions::snapshot_version;

use crate::settings::Settings;
use crate::terminal;

/// A path comes before a snapshot of the same name.
pub fn input(name: &Path, dialect: Option<Dialect>, settings: &Settings) -> anyhow::Result<Input> {
    let text = name.to_string_lossy().into_owned();
    if name.exists() {
        let stored = settings.store.latest()?.and_then(|it| only_dialect(it.projects()));
        let projects = read(&[name.into()], &settings.read_options(dialect), stored)?.projects;
        return Ok(Input { name: text, projects, stored: None });
    }
    let is_latest = text == "latest" && settings.store.latest()?.is_some();
    if !is_latest && !text.starts_with(|it: char| it.is_ascii_digit()) {
        bail!(
            "{text} does not exist. Give a dbt target folder, or a snapshot: its number, a date, or `latest`"
        );
    }
    Ok(snapshot_version(&settings.store, &text)?)
}

pub fn warn_of_edited_models(projects: &[Project]) {
    for file in projects.iter().filter_map(lineage_ingest::edited_model) {
        terminal::warning(&format!(
            "{file} has changed since dbt wrote the manifest; run `dbt parse`, and then this again."
        ));
    }
}
