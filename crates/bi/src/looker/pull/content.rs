//! Dashboards and Looks, and the queries that their tiles only point to.

use std::collections::BTreeSet;

use lineage_core::Observer;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::client::Client;
use crate::json::items;

const PAGE: usize = 100;
/// Enough to hide the latency, and too few to slow an instance down.
const AT_ONCE: usize = 4;
/// It was deleted since it was listed, or the API key's user may not see it.
const OUT_OF_SIGHT: [u16; 2] = [403, 404];

#[derive(Default)]
pub struct Fetched {
    pub dashboards: usize,
    pub looks: usize,
    /// The paths that Looker would not answer.
    pub skipped: Vec<String>,
}

struct Fetcher<'a, W> {
    client: &'a Client,
    progress: &'a dyn Observer,
    pool: ThreadPool,
    write: W,
    skipped: Vec<String>,
}

pub fn fetch(
    client: &Client,
    progress: &dyn Observer,
    write: impl FnMut(&Value) -> anyhow::Result<()>,
) -> anyhow::Result<Fetched> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build()?;
    let mut fetcher = Fetcher { client, progress, pool, write, skipped: Vec::new() };
    let (mut merges, mut queries) = (BTreeSet::new(), BTreeSet::new());
    progress.stage("Fetching dashboards");
    let dashboards = fetcher.each("dashboards", listed(client, "dashboards")?, |dashboard| {
        for tile in items(&dashboard["dashboard_elements"]) {
            let maker = &tile["result_maker"];
            let pointed_to = |key: &str| id(&tile[key]).or(id(&maker[key]));
            if [tile, &tile["look"], maker].iter().all(|it| it["query"].is_null()) {
                merges.extend(pointed_to("merge_result_id"));
                queries.extend(pointed_to("query_id"));
            }
        }
    })?;
    progress.stage("Fetching Looks");
    let looks = fetcher.each("looks", listed(client, "looks")?, |_| ())?;
    progress.stage("Fetching merged queries");
    fetcher.each("merge_queries", merges, |merge| {
        queries.extend(items(&merge["source_queries"]).iter().filter_map(|it| id(&it["query_id"])))
    })?;
    fetcher.each("queries", queries, |_| ())?;
    Ok(Fetched { dashboards, looks, skipped: fetcher.skipped })
}

fn id(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|it| !it.is_empty());
    text.map(Into::into).or(value.as_u64().map(|it| it.to_string()))
}

/// Escapes an id, so that it cannot change the rest of a URL.
fn encoded(id: &str) -> String {
    let one = |byte: u8| match byte.is_ascii_alphanumeric() || b"_-:".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    id.bytes().map(one).collect()
}

/// A server may give fewer than were asked for, so it pages until nothing is new.
fn listed(client: &Client, kind: &str) -> anyhow::Result<BTreeSet<String>> {
    let (mut ids, mut offset) = (BTreeSet::new(), 0);
    loop {
        let path =
            format!("/{kind}/search?fields=id&deleted=false&sorts=id&limit={PAGE}&offset={offset}");
        let Some(Value::Array(page)) = client.ask(&path, None, &[])? else {
            return Err(client.unexpected(&path));
        };
        let known = ids.len();
        ids.extend(page.iter().filter_map(|it| id(&it["id"])));
        if ids.len() == known {
            return Ok(ids);
        }
        offset += page.len();
    }
}

impl<W: FnMut(&Value) -> anyhow::Result<()>> Fetcher<'_, W> {
    /// Writes them in order, and says how many there were.
    fn each(
        &mut self,
        kind: &str,
        ids: BTreeSet<String>,
        mut visit: impl FnMut(&Value),
    ) -> anyhow::Result<usize> {
        let (client, paths) =
            (self.client, Vec::from_iter(ids.iter().map(|id| format!("/{kind}/{}", encoded(id)))));
        let (mut done, mut written) = (0, 0);
        for chunk in paths.chunks(PAGE) {
            let answers: anyhow::Result<Vec<_>> = self.pool.install(|| {
                chunk.par_iter().map(|path| client.ask(path, None, &OUT_OF_SIGHT)).collect()
            });
            for (path, answer) in chunk.iter().zip(answers?) {
                done += 1;
                self.progress.count(done, paths.len());
                match answer {
                    None => {
                        // This record lets reports say that the item is not seen.
                        (self.write)(&json!({ "looker_withheld": path }))?;
                        self.skipped.push(path.clone());
                    }
                    Some(record) if !record.is_object() => return Err(client.unexpected(path)),
                    Some(record) if record["deleted"] == true => {}
                    Some(record) => {
                        visit(&record);
                        (self.write)(&record)?;
                        written += 1;
                    }
                }
            }
        }
        Ok(written)
    }
}
