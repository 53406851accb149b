//! Query history, cut down to the last run of each distinct query.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::client::Client;
use crate::looker::content::history::timestamp;
use crate::looker::content::mentions::fields_in;

const RUN: &str = "/queries/run/json";
const TIME: &str = "history.created_time";
const FORMULA: &str = "query.filter_expression";
/// A pull's header lists them, so that a later one knows what its rows lack.
pub const FIELDS: [&str; 11] = [
    TIME,
    "history.real_dash_id",
    "look.id",
    "query.model",
    "query.view",
    "query.formatted_fields",
    "query.formatted_pivots",
    "query.sorts",
    "query.filters",
    FORMULA,
    "query.dynamic_fields",
];
const PAGE: usize = 5000;
const SECOND: SignedDuration = SignedDuration::from_secs(1);
const DAY: SignedDuration = SignedDuration::from_hours(24);
const KEPT_BY_LOOKER: SignedDuration = SignedDuration::from_hours(24 * 90);
/// How far back earlier pulls are carried over.
const KEPT_HERE: SignedDuration = SignedDuration::from_hours(24 * 400);
/// What Looker answers a user without `see_system_activity`.
const REFUSALS: [u16; 4] = [400, 403, 404, 422];

pub struct History {
    /// Every run from then to the time of the pull is known.
    pub since: Timestamp,
    /// By the rest of the row, as JSON.
    last_runs: BTreeMap<String, Timestamp>,
}

impl History {
    /// Asks only for what `earlier`, the last pull's file, lacks. Gives nothing if Looker refuses.
    pub fn fetch(
        client: &Client,
        now: Timestamp,
        earlier: Option<impl BufRead>,
    ) -> anyhow::Result<Option<Self>> {
        let oldest = now - KEPT_BY_LOOKER;
        let earlier = earlier.and_then(|file| Self::from_pull(file, client.host()));
        let had_history = earlier.is_some();
        let (mut history, from) = match earlier {
            // System Activity lags behind.
            Some((history, Some(until))) if (oldest..=now).contains(&until) => {
                (history, until - DAY)
            }
            // Its runs still happened, but they no longer show that nothing else did.
            Some((history, _)) => (Self { since: oldest, ..history }, oldest),
            None => (Self { since: oldest, last_runs: BTreeMap::new() }, oldest),
        };
        // A query has no offset, so each page ends where the last one stopped.
        let mut until = now + DAY;
        loop {
            let Some(rows) = page(client, from, until)? else {
                ensure!(
                    !had_history,
                    "Looker returned no query history, so this pull would erase the history from \
                     the last one. Try again, check that the API key's user has \
                     `see_system_activity`, or pull into another folder"
                );
                return Ok(None);
            };
            let is_full = rows.len() >= PAGE;
            match rows.into_iter().filter_map(|row| history.add(row)).min() {
                Some(earliest) if earliest + SECOND < until && earliest >= from => {
                    until = earliest + SECOND
                }
                // More ran in one second than a page holds.
                Some(earliest) if is_full => {
                    history.since = earliest + SECOND;
                    break;
                }
                _ => break,
            }
        }
        history.since = history.since.max(now - KEPT_HERE);
        history.last_runs.retain(|_, time| *time >= now - KEPT_HERE);
        Ok(Some(history))
    }

    /// Also gives the time of that pull, unless it asked for other fields.
    fn from_pull(file: impl BufRead, host: &str) -> Option<(Self, Option<Timestamp>)> {
        let mut lines = file.lines();
        let first: Value = serde_json::from_str(&lines.next()?.ok()?).ok()?;
        let header = first.get("looker_pull").filter(|it| it["instance"] == host)?;
        let (since, until) = (time(&header["history_since"])?, time(&header["pulled_at"])?);
        let mut history = Self { since, last_runs: BTreeMap::new() };
        for line in lines {
            history.add(serde_json::from_str(&line.ok()?).ok()?);
        }
        Some((history, (header["history_fields"] == json!(FIELDS)).then_some(until)))
    }

    fn add(&mut self, mut row: Value) -> Option<Timestamp> {
        let ran = time(&row.as_object_mut()?.remove(TIME)?)?;
        // Only which fields are filtered matters, and the values may be personal.
        let unpacked = row["query.filters"].as_str().and_then(|it| serde_json::from_str(it).ok());
        if let Value::Object(filters) = unpacked.unwrap_or(row["query.filters"].clone()) {
            row["query.filters"] = filters.keys().map(|field| (field.clone(), "")).collect();
        }
        if let Some(formula) = row[FORMULA].as_str() {
            let fields = fields_in(formula).map(|it| format!("${{{it}}}"));
            row[FORMULA] = Vec::from_iter(fields).join(" ").into();
        }
        let last = self.last_runs.entry(row.to_string()).or_insert(ran);
        *last = ran.max(*last);
        Some(ran)
    }

    pub fn query_count(&self) -> usize {
        self.last_runs.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Value> {
        self.last_runs.iter().filter_map(|(row, time)| {
            let mut row: Value = serde_json::from_str(row).ok()?;
            row[TIME] = time.to_string().into();
            Some(row)
        })
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    timestamp(value.as_str()?)
}

/// The latest rows before `until`.
fn page(client: &Client, from: Timestamp, until: Timestamp) -> anyhow::Result<Option<Vec<Value>>> {
    let [from, until] = [from, until].map(|it| it.strftime("%Y-%m-%d %H:%M:%S").to_string());
    let query = json!({
        "model": "system__activity",
        "view": "history",
        "fields": FIELDS,
        "filters": { TIME: format!("{from} to {until}") },
        "sorts": [format!("{TIME} desc")],
        "limit": PAGE.to_string(),
        "query_timezone": "UTC",
    });
    Ok(match client.ask(RUN, Some(&query), &REFUSALS)? {
        // A query that fails still answers 200, with a row that says why.
        Some(Value::Array(rows)) => {
            rows.iter().all(|row| time(&row[TIME]).is_some()).then_some(rows)
        }
        Some(_) => return Err(client.unexpected(RUN)),
        None => None,
    })
}
