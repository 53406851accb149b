//! A store's history.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use lineage_core::StatusCounts;
use schemars::JsonSchema;
use serde::Serialize;

use crate::style::{BAD, PLAIN, paint};
use crate::wording::{bytes, first_few, number};
use crate::{counted, json, table};

#[derive(Default, Serialize, JsonSchema)]
pub struct History {
    /// Oldest first.
    pub snapshots: Vec<Entry>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub deed: Option<Deed>,
}

/// Of a snapshot whose commit cannot be read, only the number is known.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Snapshot")]
pub struct Entry {
    pub id: u64,
    pub created: Option<String>,
    pub projects: Vec<String>,
    pub nodes: usize,
    pub columns: usize,
    #[schemars(with = "BTreeMap<String, usize>")]
    pub models: StatusCounts,
    pub log_days: usize,
    pub bytes: u64,
    /// Present if it was verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problems: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Deed {
    Restored { restored: u64, snapshot: u64 },
    Pruned { pruned: Vec<u64>, in_use: Vec<u64>, freed_bytes: u64, dry_run: bool },
    Verified { damaged: Vec<u64> },
}

impl History {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write(out, self)
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let numbers = |ids: &[u64]| first_few(&Vec::from_iter(ids.iter().map(u64::to_string)), 12);
        match &self.deed {
            _ if self.snapshots.is_empty() => {
                writeln!(out, "There are no snapshots. `lineage ingest` makes the first.")
            }
            None => self.list(out),
            Some(Deed::Restored { restored, snapshot }) => writeln!(
                out,
                "Restored snapshot {restored} as snapshot {snapshot}, which is now the current one."
            ),
            Some(Deed::Pruned { pruned, in_use, freed_bytes, dry_run }) => {
                let which = if pruned.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", numbers(pruned))
                };
                let kept = if in_use.is_empty() {
                    String::new()
                } else {
                    format!(
                        " Left for a later prune, as a query or a server is reading: {}.",
                        numbers(in_use)
                    )
                };
                let verb = if *dry_run { "Would remove" } else { "Removed" };
                writeln!(
                    out,
                    "{verb} {}{which}, and {} of data.{kept}",
                    counted(pruned.len(), "snapshot"),
                    bytes(*freed_bytes)
                )
            }
            Some(Deed::Verified { damaged }) if damaged.is_empty() => writeln!(
                out,
                "Verified {}. Nothing is damaged.",
                counted(self.snapshots.len(), "snapshot")
            ),
            Some(Deed::Verified { damaged }) => {
                let problems = self.snapshots.iter().flat_map(|it| it.problems.iter().flatten());
                BTreeSet::from_iter(problems)
                    .iter()
                    .try_for_each(|it| writeln!(out, "{}.", paint(PLAIN, it)))?;
                writeln!(
                    out,
                    "{}",
                    paint(
                        BAD,
                        format!(
                            "{} of {} cannot be read whole: {}.",
                            damaged.len(),
                            counted(self.snapshots.len(), "snapshot"),
                            numbers(damaged)
                        )
                    )
                )
            }
        }
    }

    fn list(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |it: &Entry| {
            let count = |count: usize| number(count as u64);
            let cells = [
                it.id.to_string(),
                it.created.clone().unwrap_or("damaged".into()),
                count(it.models.total()),
                count(it.columns),
                count(it.log_days),
                bytes(it.bytes),
                first_few(&it.projects, 4),
            ];
            cells.map(|text| (PLAIN, text)).into()
        };
        let headings =
            [">Snapshot", "Created", ">Models", ">Columns", ">Days of logs", ">Size", "Projects"];
        table::text(out, &headings, &Vec::from_iter(self.snapshots.iter().map(row)))
    }
}

pub const SCHEMA: json::Describe = json::describe::<History>;
