//! Writes what Metabase's API answers to one file of JSON lines. Nothing that a server says is
//! shown, since it could repeat a credential.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use jiff::Timestamp;
use lineage_core::Observer;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::instance::DATABASE_DETAILS;
use crate::json::{items, text};
use crate::pull_file;
use crate::transport::{Connect, Options, Transport};

const FILE: &str = "metabase.jsonl";
const PAGE: usize = 200;
/// Enough to hide the latency, and too few to slow an instance down.
const AT_ONCE: usize = 4;
/// It was deleted since it was listed, the key's group may not see it, or this version lacks it.
const OUT_OF_SIGHT: [u16; 2] = [403, 404];
/// These hold people's names, or values from the warehouse.
const LEFT_OUT: [&str; 9] = [
    "creator",
    "last-edit-info",
    "fingerprint",
    "param_values",
    "param_fields",
    "last_used_param_values",
    "moderation_reviews",
    "collection",
    "public_uuid",
];

#[derive(Default, Serialize)]
pub struct Summary {
    pub folder: String,
    pub dashboards: usize,
    pub questions: usize,
    /// The paths that Metabase would not answer.
    pub skipped: Vec<String>,
}

struct Client {
    server: Box<dyn Transport>,
    base: String,
    key: String,
}

/// The environment says where Metabase is, and has the API key.
pub fn pull(folder: &Path, connect: Connect, progress: &dyn Observer) -> anyhow::Result<Summary> {
    let path = folder.join(FILE);
    let client = Client::new(connect).map_err(|it| pull_file::failure(&path, it))?;
    let summary = pull_file::replace(&path, |write| client.write_all(progress, write))?;
    Ok(Summary { folder: folder.to_string_lossy().into(), ..summary })
}

impl Client {
    fn new(connect: Connect) -> anyhow::Result<Self> {
        let [address, key] = ["METABASE_URL", "METABASE_API_KEY"].map(|name| {
            let value = std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
            value.with_context(|| format!("{name} is not set. Set METABASE_URL to your Metabase's address, and METABASE_API_KEY to an API key"))
        });
        let base = address?.trim_end_matches('/').trim_end_matches("/api").to_owned() + "/api";
        let options =
            Options { timeout: Duration::from_secs(120), attempts: 6, verifies_certificate: true };
        let server = connect(&base, options)
            .context("METABASE_URL must be a URL that starts with https:// or http://")?;
        Ok(Self { server, base, key: key? })
    }

    /// Gives nothing if the answer has one of the `excused` statuses.
    fn ask(&self, path: &str, excused: &[u16]) -> anyhow::Result<Option<Value>> {
        let host = self.server.host();
        match self.server.request(&format!("{}{path}", self.base), ("x-api-key", &self.key), None) {
            Ok(answer) => serde_json::from_slice(&answer).map(Some).map_err(|_| anyhow!("{host} did not answer {path} with JSON. Check that METABASE_URL is Metabase's address")),
            Err(failure) if failure.is_any(excused) => Ok(None),
            Err(failure) => {
                let remedy = match failure.status {
                    Some(401 | 403) => "Check METABASE_API_KEY, and what its group may see",
                    Some(429 | 500..600) => "Try again later",
                    _ => "Check METABASE_URL",
                };
                Err(anyhow!("Metabase at {host} failed {path} {}", failure.with_remedy(remedy)))
            }
        }
    }

    /// A list is either the answer itself, or under `data`.
    fn list(&self, path: &str, excused: &[u16]) -> anyhow::Result<Vec<Value>> {
        let answer = self.ask(path, excused)?.unwrap_or_default();
        Ok(items(answer.get("data").unwrap_or(&answer)).to_vec())
    }

    /// The path of each dashboard and card in a collection.
    fn contents(&self, collection: &str) -> anyhow::Result<BTreeSet<String>> {
        let (mut paths, mut seen) = (BTreeSet::new(), BTreeSet::new());
        loop {
            let path = format!(
                "/collection/{collection}/items?show_dashboard_questions=true&limit={PAGE}&offset={}",
                seen.len()
            );
            let (page, known) = (self.list(&path, &OUT_OF_SIGHT)?, seen.len());
            for (model, id) in
                page.iter().map(|it| (text(&it["model"]), it["id"].as_u64().unwrap_or_default()))
            {
                seen.insert((model.to_owned(), id));
                paths.extend(match model {
                    "dashboard" => Some(format!("/dashboard/{id}")),
                    "card" | "dataset" | "metric" => Some(format!("/card/{id}")),
                    _ => None,
                });
            }
            if seen.len() == known || page.len() < PAGE {
                return Ok(paths);
            }
        }
    }

    fn write_all(
        &self,
        progress: &dyn Observer,
        write: pull_file::Write,
    ) -> anyhow::Result<Summary> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build()?;
        write(
            &json!({ "metabase_pull": { "pulled_at": Timestamp::from_second(Timestamp::now().as_second())? } }),
        )?;
        progress.stage("Listing collections");
        let ids = |list: Vec<Value>| {
            Vec::from_iter(list.iter().filter_map(|it| Some(it["id"].as_u64()?.to_string())))
        };
        let databases = ids(self.list("/database", &[])?)
            .into_iter()
            .map(|id| format!("/database/{id}/metadata?include_hidden=true"));
        let collections = [ids(self.list("/collection", &[])?), vec!["root".into()]].concat();
        let contents: anyhow::Result<Vec<_>> =
            pool.install(|| collections.par_iter().map(|it| self.contents(it)).collect());
        let paths = Vec::from_iter(
            databases.chain(contents?.into_iter().flatten().collect::<BTreeSet<_>>()),
        );
        progress.stage("Fetching questions and dashboards");
        let mut summary = Summary::default();
        for (number, chunk) in paths.chunks(PAGE).enumerate() {
            let answers: anyhow::Result<Vec<_>> = pool
                .install(|| chunk.par_iter().map(|path| self.ask(path, &OUT_OF_SIGHT)).collect());
            for (path, answer) in chunk.iter().zip(answers?) {
                let Some(answer) = answer else {
                    summary.skipped.push(path.clone());
                    continue;
                };
                summary.dashboards += usize::from(path.starts_with("/dashboard"));
                summary.questions += usize::from(path.starts_with("/card"));
                write(&without_secrets(answer))?;
            }
            progress.count(number * PAGE + chunk.len(), paths.len());
        }
        for path in ["/native-query-snippet", "/segment", "/measure"] {
            self.list(path, &OUT_OF_SIGHT)?
                .into_iter()
                .try_for_each(|it| write(&without_secrets(it)))?;
        }
        Ok(summary)
    }
}

fn without_secrets(mut value: Value) -> Value {
    let mut waiting = vec![&mut value];
    while let Some(own) = waiting.pop() {
        match own {
            Value::Array(items) => waiting.extend(items),
            Value::Object(members) => {
                members.retain(|key, _| !LEFT_OUT.contains(&key.as_str()));
                let has_address =
                    members.get("engine").is_some_and(|it| it == "h2" || it == "sqlite");
                for (_, details) in members.iter_mut().filter(|it| it.0.ends_with("details")) {
                    details.as_object_mut().into_iter().for_each(|it| {
                        it.retain(|key, _| DATABASE_DETAILS.contains(&key.as_str()) && !has_address)
                    });
                }
                waiting.extend(members.values_mut());
            }
            _ => {}
        }
    }
    value
}
