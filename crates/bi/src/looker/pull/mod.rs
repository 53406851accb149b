//! Writes what Looker's API answers to one file of JSON lines.

mod client;
mod content;
mod history;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use jiff::Timestamp;
use lineage_core::Observer;
use serde::Serialize;
use serde_json::json;

use crate::pull_file;
use crate::transport::Connect;
use client::Client;
use history::History;

const FILE: &str = "looker.jsonl";

#[derive(Serialize)]
pub struct Summary {
    pub folder: String,
    pub dashboards: usize,
    pub looks: usize,
    /// How many distinct queries the history has.
    pub queries: usize,
    pub history_since: Option<Timestamp>,
    /// The paths that Looker would not answer.
    pub skipped: Vec<String>,
}

/// The environment says where Looker is, and how to sign in.
pub fn pull(folder: &Path, connect: Connect, progress: &dyn Observer) -> anyhow::Result<Summary> {
    let path = folder.join(FILE);
    let client = Client::sign_in(connect).map_err(|it| pull_file::failure(&path, it))?;
    pull_file::replace(&path, |write| write_all(&client, folder, progress, write))
}

fn write_all(
    client: &Client,
    folder: &Path,
    progress: &dyn Observer,
    write: pull_file::Write,
) -> anyhow::Result<Summary> {
    let path = folder.join(FILE);
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    progress.stage("Fetching query history");
    let history = History::fetch(client, now, File::open(&path).ok().map(BufReader::new))?;
    let history_since = history.as_ref().map(|it| it.since);
    write(&json!({ "looker_pull": {
        "instance": client.host(),
        "pulled_at": now,
        "history_since": history_since,
        "history_fields": history::FIELDS,
    } }))?;
    let content::Fetched { dashboards, looks, skipped } =
        content::fetch(client, progress, &mut *write)?;
    history.iter().flat_map(History::rows).try_for_each(|row| write(&row))?;
    let queries = history.map_or(0, |it| it.query_count());
    let folder = folder.to_string_lossy().into();
    Ok(Summary { folder, dashboards, looks, queries, history_since, skipped })
}
