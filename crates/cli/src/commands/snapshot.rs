//! The graph that a query is answered from.

use anyhow::{Context, bail};
use lineage_pipeline::{ReadOptions, dbt_manifest};
use lineage_query::Opened;
use lineage_store::Snapshot;

use super::ingest::{Mode, ingest};
use crate::settings::Settings;
use crate::terminal;

/// In a project with no store, this ingests the project first.
pub fn open(settings: &Settings) -> anyhow::Result<Opened> {
    if let Some(opened) = if_any(settings)? {
        if !opened.is_chosen {
            warn_if_outdated(&opened.snapshot);
        }
        return Ok(opened);
    }
    let store = settings.store.dir().display();
    let paths = match dbt_manifest(settings.folder()) {
        _ if !settings.inputs.is_empty() => settings.inputs.clone(),
        Some(manifest) if manifest.is_file() => {
            vec![manifest.strip_prefix(".").unwrap_or(&manifest).into()]
        }
        Some(_) => vec![settings.folder().into()],
        None => bail!(
            "there is no snapshot in {store}. Run `lineage ingest PATH` first, \
             or `lineage demo` for an example"
        ),
    };
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    terminal::note(&format!(
        "There is no snapshot in {store} yet, so ingesting {} first.",
        names.join(", ")
    ));
    let options = ReadOptions {
        dialect: settings.dialect,
        state: settings.state.clone(),
        project: None,
        looker: settings.looker.clone(),
    };
    let ingested = ingest(&settings.store, &paths, &options, Mode::default())?;
    terminal::styled(&lineage_report::ingest::text(&ingested.summary()));
    let snapshot = ingested.snapshot.context("nothing was published")?;
    Ok(Opened::with_lineage(&settings.store, ingested.lineage, snapshot, &settings.options))
}

fn warn_if_outdated(snapshot: &Snapshot) {
    let mut inputs = snapshot.projects().iter().flat_map(|project| &project.inputs);
    if let Some(changed) = inputs.find(|input| input.has_changed()) {
        let here = std::env::current_dir().unwrap_or_default();
        let path = changed.path.strip_prefix(here).unwrap_or(&changed.path).display();
        terminal::warning(&format!(
            "{path} is newer than the store; run `lineage ingest` to catch up."
        ));
    }
}

/// For a command that needs no store, and says more if there is one.
pub fn if_any(settings: &Settings) -> anyhow::Result<Option<Opened>> {
    let Settings { store, options, .. } = settings;
    Ok(match &settings.at {
        Some(moment) => Some(Opened::at(store, moment, options)?),
        None => store.latest()?.map(|it| Opened::load(store, it, options)).transpose()?,
    })
}
