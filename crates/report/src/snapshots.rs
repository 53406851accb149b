//! A store's history.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use lineage_core::StatusCounts;
use schemars::JsonSchema;
use serde::Serialize;

use crate::style::{BAD, PLAIN, line, lines};
use crate::wording::{bytes, first_few, number, only_if};
use crate::{Format, Report, Writer, counted, json, table};

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Snapshots")]
pub struct SnapshotsReport {
    /// Oldest first.
    pub snapshots: Vec<WireSnapshot>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub operation: Option<Operation>,
}

/// Of a snapshot whose commit cannot be read, only the number is known.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Snapshot")]
pub struct WireSnapshot {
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
    #[serde(rename = "problems", skip_serializing_if = "Option::is_none")]
    pub errors: Option<Vec<String>>,
}

/// What the command did to the store, beyond listing its snapshots.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Operation {
    Restored { restored: u64, snapshot: u64 },
    Pruned { pruned: Vec<u64>, in_use: Vec<u64>, freed_bytes: u64, dry_run: bool },
    Verified { damaged: Vec<u64> },
}

impl Report for SnapshotsReport {
    const NAME: &'static str = "`snapshots`";
    const SCHEMAS: &'static [json::Describe] = &[json::describe::<Self>];

    fn writers() -> Vec<(Format, Writer<Self>)> {
        vec![(Format::Text, Self::text), (Format::Json, Self::write_json)]
    }

    fn json(&self) -> impl Serialize {
        self
    }
}

impl SnapshotsReport {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let all = counted(self.snapshots.len(), "snapshot");
        let numbers = |ids: &[u64]| first_few(ids.iter().map(u64::to_string), 12);
        match &self.operation {
            _ if self.snapshots.is_empty() => {
                writeln!(out, "There are no snapshots. `lineage ingest` makes the first.")
            }
            None => self.list(out),
            Some(Operation::Restored { restored, snapshot }) => writeln!(
                out,
                "Restored snapshot {restored} as snapshot {snapshot}, which is now the current one."
            ),
            Some(Operation::Pruned { pruned, in_use, freed_bytes, dry_run }) => {
                let verb = if *dry_run { "Would remove" } else { "Removed" };
                let (count, size) = (counted(pruned.len(), "snapshot"), bytes(*freed_bytes));
                let which = only_if(!pruned.is_empty(), format!(" ({})", numbers(pruned)));
                let left = "Kept until a later prune, because a query or a server is reading them";
                let left = only_if(!in_use.is_empty(), format!(" {left}: {}.", numbers(in_use)));
                writeln!(out, "{verb} {count}{which}, and {size} of data.{left}")
            }
            Some(Operation::Verified { damaged }) if damaged.is_empty() => {
                writeln!(out, "Verified {all}. Nothing is damaged.")
            }
            Some(Operation::Verified { damaged }) => {
                let errors = self.snapshots.iter().flat_map(|it| it.errors.iter().flatten());
                let errors = BTreeSet::from_iter(errors).into_iter().map(|it| format!("{it}."));
                lines(out, "", PLAIN, errors)?;
                let (count, which) = (damaged.len(), numbers(damaged));
                line(out, "", BAD, format!("{count} of {all} cannot be read in full: {which}."))
            }
        }
    }

    fn list(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |it: &WireSnapshot| {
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
