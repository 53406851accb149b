//! The graph that a query is answered from.

use anyhow::{Context, bail};
use lineage_ingest::{Mode, ReadOptions, dbt_manifest};
use lineage_query::{Error, Options, Session};
use lineage_report::{Format, Report};
use lineage_store::{Snapshot, Store, changed_file};

use super::ingest::{ingest, report};
use crate::settings::Settings;
use crate::terminal;

type Load<'a> = &'a dyn Fn(&Store, Snapshot, &Options) -> Result<Session, Error>;

/// In a project with no store, this ingests the project first.
pub fn open(settings: &Settings) -> anyhow::Result<Session> {
    open_with(settings, &Session::load)
}

pub fn open_with(settings: &Settings, load: Load) -> anyhow::Result<Session> {
    let session = stored(settings, load)?.map_or_else(|| ingest_first(settings), Ok)?;
    if let Some(changed) = changed_file(session.snapshot.projects()).filter(|_| !session.is_chosen)
    {
        terminal::warning(&session.sentence_on(&changed));
    }
    Ok(session)
}

/// Unlike [`open`], this gives no warning, because a verdict has its own notes on outdated inputs.
/// With `must_be_current` they are an error, since nothing may pass a gate or be written on them.
pub fn open_for_verdict(settings: &Settings, must_be_current: bool) -> anyhow::Result<Session> {
    let Some(session) = if_any(settings)? else { return ingest_first(settings) };
    if must_be_current && let Some(outdated) = session.outdated()? {
        bail!("{outdated} To use the store anyway, add `--at latest`");
    }
    Ok(session)
}

fn ingest_first(settings: &Settings) -> anyhow::Result<Session> {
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
    let names = Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(", ");
    terminal::note(&format!("There is no snapshot in {store} yet, so ingesting {names} first."));
    let options = ReadOptions { state: settings.state.clone(), ..settings.read_options(None) };
    let ingested = ingest(&settings.store, &paths, &options, Mode::default())?;
    // If standard error is closed, the question is still worth answering.
    let _ = report(&ingested).write(Format::Text, &mut anstream::stderr());
    let snapshot = ingested.snapshot.context("nothing was published")?;
    Ok(Session::with_lineage(&settings.store, ingested.lineage, snapshot, &settings.options))
}

/// Opens the store if there is one. `diff`, for example, needs none but says more with one.
pub fn if_any(settings: &Settings) -> anyhow::Result<Option<Session>> {
    stored(settings, &Session::load)
}

fn stored(settings: &Settings, load: Load) -> anyhow::Result<Option<Session>> {
    let Settings { store, options, .. } = settings;
    Ok(match &settings.at {
        Some(moment) => Some(Session::at(store, moment, options)?),
        None => store.latest()?.map(|it| load(store, it, options)).transpose()?,
    })
}
