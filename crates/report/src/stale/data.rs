//! The stale report for programs.

use std::io::{self, Write};

use lineage_analysis::Window;
use lineage_analysis::stale::{Finding, Sighting};
use lineage_core::Lineage;
use serde::Serialize;

use super::{Report, sentences};
use crate::coverage::WireWindow;
use crate::json::{self, Reference};
use crate::table::Csv;

#[derive(Serialize)]
struct Answer<'a> {
    window: WireWindow,
    since: Option<u64>,
    notes: Vec<String>,
    models: Vec<WireFinding<'a>>,
    columns: Vec<WireFinding<'a>>,
    star_only: Vec<Read<'a>>,
}

#[derive(Serialize)]
pub(super) struct WireFinding<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<String>,
    state: &'static str,
    reason: String,
    /// Null if it is unused.
    cause: Option<&'static str>,
    kind: &'static str,
    owner: Option<&'a str>,
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    last_read: Option<String>,
    last_reader: Option<&'a str>,
    ignored_read: Option<Read<'a>>,
    feeds: Vec<Reference<'a>>,
    tests: Vec<&'a str>,
    dead_references: Vec<DeadReference<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<bool>,
}

#[derive(Serialize)]
pub(super) struct Read<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    last_read: String,
    user: Option<&'a str>,
    tool: Option<&'a str>,
    document: Option<&'a str>,
}

#[derive(Serialize)]
struct DeadReference<'a> {
    id: &'a str,
    expression: Option<&'a str>,
}

impl<'a> Read<'a> {
    pub fn new(place: Reference<'a>, Sighting { time, reader, how: _ }: &'a Sighting) -> Self {
        let [user, tool, document] = [&reader.user, &reader.tool, &reader.document]
            .map(|it| Some(&**it).filter(|it| !it.is_empty()));
        Self { place, last_read: time.timestamp().to_string(), user, tool, document }
    }
}

impl<'a> WireFinding<'a> {
    pub fn new(lineage: &'a Lineage, window: Window, finding: &'a Finding) -> Self {
        let (info, id) =
            (&lineage.node(finding.place.node).info, |node| &*lineage.node(node).info.id);
        let dead = finding.dead_references.iter().map(|&(node, edge)| DeadReference {
            id: id(node),
            expression: edge.map(|it| &*it.expression),
        });
        Self {
            id: &info.id,
            column: finding.place.column.map(|column| lineage.column_path(column)),
            state: if finding.doubt.is_some() { "unknown" } else { "unused" },
            reason: sentences::reason(lineage, window, finding),
            cause: finding.doubt.as_ref().map(|doubt| sentences::code(&doubt.cause, window)),
            kind: info.kind.as_str(),
            owner: info.owner.as_deref(),
            file: info.file.as_deref(),
            bytes: info.stored_bytes.filter(|_| finding.place.column.is_none()),
            last_read: finding.last_read.as_ref().map(|read| read.time.timestamp().to_string()),
            last_reader: finding.last_read.as_ref().map(|read| &*read.reader.user),
            ignored_read: finding
                .ignored_read
                .as_ref()
                .map(|(place, read)| Read::new(Reference::new(lineage, *place), read)),
            feeds: finding.feeds.iter().map(|&place| Reference::new(lineage, place)).collect(),
            tests: finding.tests.iter().map(|&test| id(test)).collect(),
            dead_references: dead.collect(),
            new: finding.is_new,
        }
    }
}

fn answer<'a>(report: &Report<'a>) -> Answer<'a> {
    let Report { lineage, stale, since, .. } = *report;
    let findings =
        |all| report.listed(all).map(|it| WireFinding::new(lineage, stale.window, it)).collect();
    let star_only = stale.star_only.iter().filter(|_| since.is_none());
    Answer {
        window: WireWindow::new(stale.window, &stale.covered),
        since,
        notes: report.notes(),
        models: findings(&stale.models),
        columns: findings(&stale.columns),
        star_only: star_only
            .map(|(place, read)| Read::new(Reference::new(lineage, *place), read))
            .collect(),
    }
}

pub(super) fn json(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    json::write(out, &answer(report))
}

/// Models, then columns, then the columns that only `SELECT *` reads.
pub(super) fn csv(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    const HEADINGS: &str = "id column state reason cause kind owner file bytes last_read last_reader tests dead_references new";
    let (answer, mut csv) = (answer(report), Csv::new(out));
    csv.row(HEADINGS.split(' '))?;
    for it in answer.models.iter().chain(&answer.columns) {
        let dead: Vec<&str> = it.dead_references.iter().map(|reference| reference.id).collect();
        let [bytes, new] = [it.bytes.map(|it| it.to_string()), it.new.map(|it| it.to_string())];
        let [tests, dead] = [it.tests.join("; "), dead.join("; ")];
        let cells = [
            Some(it.id),
            it.column.as_deref(),
            Some(it.state),
            Some(&it.reason),
            it.cause,
            Some(it.kind),
            it.owner,
            it.file,
            bytes.as_deref(),
            it.last_read.as_deref(),
            it.last_reader,
            Some(&tests),
            Some(&dead),
            new.as_deref(),
        ];
        csv.row(cells.map(Option::unwrap_or_default))?;
    }
    for Read { place, last_read, user, .. } in &answer.star_only {
        let (column, user) =
            (place.column.as_deref().unwrap_or_default(), user.unwrap_or_default());
        let reason = "It is read, but only through SELECT *.";
        csv.row([
            place.id,
            column,
            "star_only",
            reason,
            "",
            "",
            "",
            "",
            "",
            last_read,
            user,
            "",
            "",
            "",
        ])?;
    }
    csv.finish()
}
