//! The versions of a project that `diff` and `migrate` are given, and the store beside them.

use std::path::Path;

use anyhow::bail;
use lineage_change::diff::Stored;
use lineage_change::{Compiler, Input};
use lineage_core::{Dialect, Lineage};
use lineage_graph::Graph;
use lineage_pipeline::{ReadOptions, read};

use super::logs;
use crate::arguments::Reads;
use crate::settings::Settings;

/// A path comes before a snapshot of the same name.
pub fn input(name: &Path, dialect: Option<Dialect>, settings: &Settings) -> anyhow::Result<Input> {
    let text = name.to_string_lossy().into_owned();
    if name.exists() {
        let options = ReadOptions {
            dialect: dialect.or(settings.dialect),
            looker: settings.looker.clone(),
            ..ReadOptions::default()
        };
        return Ok(Input {
            name: text,
            projects: read(&[name.into()], &options, None)?.projects,
            is_snapshot: false,
        });
    }
    let snapshot = match settings.store.latest()? {
        Some(latest) if text == "latest" => latest,
        _ if text.starts_with(|it: char| it.is_ascii_digit()) => settings.store.at(&text)?,
        _ => bail!(
            "{text} does not exist. Give a dbt target folder, or a snapshot: its number, a date, or `latest`"
        ),
    };
    Ok(Input {
        name: format!("snapshot {}", snapshot.id()),
        projects: snapshot.whole_projects()?,
        is_snapshot: true,
    })
}

/// Lends the store's graph and logs, if there is a store.
pub fn with_store<T>(
    reads: Reads,
    settings: &Settings,
    run: impl FnOnce(Option<Stored>, Option<&Lineage>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let Some((snapshot, lineage)) = super::snapshot::if_any(settings)? else {
        return run(None, None);
    };
    let graph = Graph::new(&lineage);
    let (compiler, logs, query) =
        (&Compiler::new(&graph, &snapshot), &logs::of(&snapshot)?, &logs::query(reads, settings));
    run(Some(Stored { compiler, logs, query }), Some(&lineage))
}
