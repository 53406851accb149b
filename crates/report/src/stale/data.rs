//! The stale report for programs.

use std::io::{self, Write};

use lineage_analysis::cost::{BuildCosts, Total};
use lineage_analysis::stale::{Blocker, Finding};
use lineage_analysis::{Sighting, Window};
use lineage_core::Lineage;
use lineage_graph::Place;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::report::StaleReport;
use super::sentences;
use super::totals::Share;
use crate::cost::{self, WireCost};
use crate::coverage::WireWindow;
use crate::doubts;
use crate::json::Reference;
use crate::table::{Csv, optional};
use crate::wording::listed_counts;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Stale")]
pub(super) struct WireStale<'a> {
    /// Null if it was judged without logs.
    window: Option<WireWindow>,
    since: Option<u64>,
    savings: Savings<'a>,
    owners: Vec<OwnerShare<'a>>,
    blockers: Vec<WireBlocker>,
    notes: Vec<String>,
    #[schemars(with = "Vec<WireFinding>")]
    models: Vec<Listed<'a>>,
    #[schemars(with = "Vec<WireFinding>")]
    columns: Vec<Listed<'a>>,
    star_only: Vec<StarOnly<'a>>,
    #[serde(rename = "looker")]
    #[schemars(with = "Vec<WireFinding>")]
    bi: Vec<Listed<'a>>,
}

/// A finding, which is put in words only if it is on the page that is asked for.
struct Listed<'a> {
    report: &'a StaleReport<'a>,
    finding: &'a Finding<'a>,
}

impl<'a> Listed<'a> {
    fn wire(&self) -> WireFinding<'a> {
        let Self { report, finding } = *self;
        let (costs, Place { node, column }) = (&report.stale.costs, finding.place);
        let built = costs.of(node).filter(|_| column.is_none());
        let (builds, cost) = (built.map(|it| it.builds), WireCost::new(built, &costs.prices));
        WireFinding { builds, cost, ..WireFinding::new(report.lineage, report.window(), finding) }
    }
}

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.wire().serialize(serializer)
    }
}

/// What removing the listed models that are not unknown would save.
#[derive(Serialize, JsonSchema)]
struct Savings<'a> {
    /// The days that every cost is of.
    from: String,
    to: String,
    currency: Option<&'a str>,
    #[serde(flatten)]
    saved: Saved,
}

#[derive(Serialize, JsonSchema)]
struct OwnerShare<'a> {
    owner: Option<&'a str>,
    #[serde(flatten)]
    saved: Saved,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    models: usize,
    /// The columns of models that stay. What they save is not known.
    columns: usize,
    builds: u64,
    cost: Option<WireCost>,
    /// How many of the models `cost` leaves out.
    models_without_cost: usize,
    bytes: Option<u64>,
    storage_money: Option<f64>,
}

impl Saved {
    fn new(total: &Total, columns: usize, costs: &BuildCosts) -> Self {
        Self {
            models: total.models,
            columns,
            builds: total.built.builds,
            cost: WireCost::new(Some(&total.built), &costs.prices),
            models_without_cost: total.without_cost,
            bytes: total.stored_bytes,
            storage_money: total.storage_money,
        }
    }
}

/// A kind of doubt that keeps findings from a verdict.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Blocker")]
pub(super) struct WireBlocker {
    cause: &'static str,
    pub summary: String,
    pub remedy: String,
    /// The objects, accounts, files or nodes that it is about.
    subjects: Vec<String>,
    /// How many findings it holds up. The next three add up to that.
    findings: usize,
    models: usize,
    columns: usize,
    #[serde(rename = "looker")]
    bi: usize,
    /// How many of them nothing else holds up.
    alone: usize,
}

impl WireBlocker {
    pub fn new(lineage: &Lineage, window: Window, blocker: &Blocker) -> Self {
        let Blocker { ref causes, models, columns, in_bi: bi, alone } = *blocker;
        let [summary, remedy] = doubts::summary_and_remedy(lineage, window, causes);
        let cause = causes.first().map_or("", |it| it.code());
        let (subjects, findings) = (doubts::subjects(lineage, causes), blocker.findings());
        Self { cause, summary, remedy, subjects, findings, models, columns, bi, alone }
    }

    /// "2 models and 10 columns"
    pub fn held_up(&self) -> String {
        listed_counts(&[(self.models, "model"), (self.columns, "column"), (self.bi, "BI item")])
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub(super) struct WireFinding<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<String>,
    state: &'static str,
    reason: String,
    /// Null if it is unused.
    cause: Option<&'static str>,
    /// Every cause that must be cleared before it has a verdict.
    blocked_by: &'a [&'static str],
    kind: &'static str,
    /// These two are of the node.
    name: &'a str,
    label: &'a str,
    owner: Option<&'a str>,
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// These two are null where they are not known, as for any column.
    builds: Option<u64>,
    cost: Option<WireCost>,
    last_read: Option<String>,
    last_reader: Option<&'a str>,
    ignored_read: Option<WireSighting<'a>>,
    feeds: Vec<Reference<'a>>,
    tests: Vec<&'a str>,
    dead_references: Vec<DeadReference<'a>>,
    #[serde(rename = "lookml")]
    declarations: Vec<Declared<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sighting")]
pub(super) struct WireSighting<'a> {
    #[serde(flatten)]
    place: Reference<'a>,
    last_read: String,
    user: Option<&'a str>,
    tool: Option<&'a str>,
    document: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct StarOnly<'a> {
    #[serde(flatten)]
    read: WireSighting<'a>,
    /// These three are of the node.
    label: &'a str,
    owner: Option<&'a str>,
    file: Option<&'a str>,
}

impl<'a> StarOnly<'a> {
    fn new(lineage: &'a Lineage, place: Place, read: &'a Sighting) -> Self {
        let (info, read) =
            (&lineage.node(place.node).info, WireSighting::new(lineage, place, read));
        Self { read, label: &info.label, owner: info.owner.as_deref(), file: info.file.as_deref() }
    }
}

#[derive(Serialize, JsonSchema)]
struct DeadReference<'a> {
    id: &'a str,
    expression: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Declared<'a> {
    id: &'a str,
    field: Option<&'a str>,
    file: &'a str,
    line: u32,
}

impl<'a> WireSighting<'a> {
    pub fn new(lineage: &'a Lineage, place: Place, sighting: &'a Sighting) -> Self {
        let (place, Sighting { time, reader, how: _ }) = (Reference::new(lineage, place), sighting);
        let [user, tool, document] = [&reader.user, &reader.tool, &reader.document]
            .map(|it| Some(&**it).filter(|it| !it.is_empty()));
        Self { place, last_read: time.timestamp().to_string(), user, tool, document }
    }
}

impl<'a> WireFinding<'a> {
    pub fn new(lineage: &'a Lineage, window: Option<Window>, finding: &'a Finding) -> Self {
        let (info, id) =
            (&lineage.node(finding.place.node).info, |node| &*lineage.node(node).info.id);
        let dead = finding.dead_references.iter().map(|&(node, edge)| DeadReference {
            id: id(node),
            expression: edge.map(|it| &*it.expression),
        });
        let declarations = finding.bi_dependents.iter().map(|it| Declared {
            id: id(it.node),
            field: it.column.map(|_| &*it.name),
            file: &it.file,
            line: it.line,
        });
        let field = finding.declaration.filter(|it| it.column.is_some());
        let last_read = finding.last_read.as_ref().map(|read| read.time).or(finding.last_visit);
        let ignored = finding.ignored_read.as_ref();
        Self {
            id: &info.id,
            column: sentences::column_name(lineage, finding),
            state: finding.state(),
            reason: sentences::reason(lineage, window, finding),
            cause: finding.doubt.as_ref().map(|doubt| doubt.cause.code()),
            blocked_by: &finding.blocked_by,
            kind: field.map_or(info.kind.into_str(), |it| sentences::declared_kind(lineage, it)),
            name: &info.name,
            label: &info.label,
            owner: info.owner.as_deref(),
            file: finding.declaration.map(|it| &*it.file).or(info.file.as_deref()),
            line: finding.declaration.map(|it| it.line).or(finding.line),
            bytes: info.stored_bytes.filter(|_| finding.place.column.is_none()),
            builds: None,
            cost: None,
            last_read: last_read.map(|it| it.timestamp().to_string()),
            last_reader: finding.last_read.as_ref().map(|read| &*read.reader.user),
            ignored_read: ignored.map(|(place, read)| WireSighting::new(lineage, *place, read)),
            feeds: Reference::all(lineage, &finding.feeds),
            tests: finding.tests.iter().map(|&test| id(test)).collect(),
            dead_references: dead.collect(),
            declarations: declarations.collect(),
            new: finding.is_new,
        }
    }
}

impl<'a> WireStale<'a> {
    pub fn new(report: &'a StaleReport<'a>) -> Self {
        let StaleReport { lineage, stale, since, .. } = *report;
        let prices = &stale.costs.prices;
        let findings = |all| report.listed(all).map(|finding| Listed { report, finding }).collect();
        let share = |it: Share<'a>| OwnerShare {
            owner: it.owner,
            saved: Saved::new(&it.models, it.columns, &stale.costs),
        };
        let star_only = stale.star_only.iter().filter(|_| since.is_none());
        Self {
            window: report.window().map(|it| WireWindow::new(it, &stale.covered)),
            since,
            savings: Savings {
                from: stale.window.from.to_string(),
                to: stale.window.to.to_string(),
                currency: prices.currency.as_deref(),
                saved: Saved::new(&report.savings(), report.unused_columns().len(), &stale.costs),
            },
            owners: report.shares().into_iter().map(share).collect(),
            blockers: blockers(report),
            notes: report.notes(),
            models: findings(&stale.models),
            columns: findings(&stale.columns),
            bi: findings(&stale.bi),
            star_only: star_only.map(|(it, read)| StarOnly::new(lineage, *it, read)).collect(),
        }
    }
}

pub(super) fn blockers(StaleReport { lineage, stale, .. }: &StaleReport) -> Vec<WireBlocker> {
    stale.blockers.iter().map(|it| WireBlocker::new(lineage, stale.window, it)).collect()
}

/// Both as sentences, for a format that has no place of its own for them.
pub(super) fn blockers_and_notes(report: &StaleReport) -> Vec<String> {
    let sentence = |it: &WireBlocker| format!("{}: {} {}", it.held_up(), it.summary, it.remedy);
    blockers(report).iter().map(sentence).chain(report.notes()).collect()
}

/// Writes the models, the columns, the BI findings, and the columns that only `SELECT *` reads.
pub(super) fn csv(report: &StaleReport, out: &mut dyn Write) -> io::Result<()> {
    const HEADINGS: &str = "id column state reason cause kind owner file bytes last_read last_reader tests dead_references new line lookml";
    let mut csv = Csv::new(out, &format!("{HEADINGS} {}", cost::CSV_HEADINGS))?;
    let stale = WireStale::new(report);
    for it in stale.models.iter().chain(&stale.columns).chain(&stale.bi).map(Listed::wire) {
        let declarations = it.declarations.iter().map(|it| format!("{}:{}", it.file, it.line));
        csv.row_with(
            &[
                it.id,
                it.column.as_deref().unwrap_or_default(),
                it.state,
                &it.reason,
                it.cause.unwrap_or_default(),
                it.kind,
                it.owner.unwrap_or_default(),
                it.file.unwrap_or_default(),
                &optional(it.bytes),
                it.last_read.as_deref().unwrap_or_default(),
                it.last_reader.unwrap_or_default(),
                &it.tests.join("; "),
                &Vec::from_iter(it.dead_references.iter().map(|it| it.id)).join("; "),
                &optional(it.new),
                &optional(it.line),
                &Vec::from_iter(declarations).join("; "),
            ],
            &cost::cells(it.builds, it.cost.as_ref()),
        )?;
    }
    for WireSighting { place, last_read, user, .. } in stale.star_only.iter().map(|it| &it.read) {
        let [column, user] = [place.column.as_deref(), *user].map(Option::unwrap_or_default);
        let reason = "It is read, but only through SELECT *.";
        csv.row(&[place.id, column, "star_only", reason, "", "", "", "", "", last_read, user])?;
    }
    csv.finish()
}
