//! Usage for programs.

use std::io::{self, Write};

use lineage_analysis::usage::{Counter, Usage, Used};
use lineage_core::Lineage;
use schemars::JsonSchema;
use serde::Serialize;

use super::{UsageReport, rankings};
use crate::cost::{self, WireCost};
use crate::coverage::WireWindow;
use crate::table::{Csv, optional};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Usage")]
pub(super) struct WireUsage<'a> {
    window: WireWindow,
    trend_step_days: u32,
    total: Reads<'a>,
    total_with_downstream: Option<Reads<'a>>,
    own_jobs: u64,
    ignored_jobs: u64,
    unplaced_jobs: u64,
    /// These two are of all the listed models together.
    builds: u64,
    cost: Option<WireCost>,
    /// How many of them `cost` leaves out.
    models_without_cost: usize,
    currency: Option<&'a str>,
    users: Vec<User<'a>>,
    tools: Vec<Tool<'a>>,
    documents: Vec<Document<'a>>,
    undeclared: Vec<Undeclared<'a>>,
    models: Vec<ModelRow<'a>>,
    columns: Vec<Row<'a>>,
    notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Reads<'a> {
    reads: u64,
    users: usize,
    last_read: Option<String>,
    star_reads: u64,
    tools: Vec<Tool<'a>>,
    /// Empty if there are no reads.
    trend: Vec<u64>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Used")]
struct Row<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<&'a str>,
    #[serde(flatten)]
    direct: Reads<'a>,
    downstream: Option<Reads<'a>>,
    unknown_reads: u64,
    mentions: u64,
    ignored_reads: u64,
    gone: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "UsedModel")]
struct ModelRow<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    /// The jobs that read it or any descendant, each once.
    reads_with_downstream: Option<u64>,
    /// Null if neither the logs nor dbt's run results have one.
    builds: Option<u64>,
    cost: Option<WireCost>,
    /// The size of its table.
    bytes: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct User<'a> {
    user: &'a str,
    reads: u64,
    /// Absent if nothing was selected.
    reads_with_downstream: Option<u64>,
    last_read: Option<String>,
    last_read_with_downstream: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Tool<'a> {
    tool: &'a str,
    reads: u64,
}

#[derive(Serialize, JsonSchema)]
struct Document<'a> {
    tool: &'a str,
    document: &'a str,
    /// The title of the dashboard that has this id, if it was ingested.
    title: Option<&'a str>,
    reads: u64,
    users: usize,
    last_read: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Undeclared<'a> {
    table: String,
    #[serde(flatten)]
    reads: Reads<'a>,
}

fn last_read(counter: &Counter) -> Option<String> {
    counter.last.map(|time| time.timestamp().to_string())
}

fn tools<'a>(usage: &'a Usage, counter: &Counter) -> Vec<Tool<'a>> {
    rankings::tools(usage, counter).into_iter().map(|(tool, reads)| Tool { tool, reads }).collect()
}

fn reads<'a>(usage: &'a Usage, counter: &Counter) -> Reads<'a> {
    Reads {
        reads: counter.reads,
        users: counter.users.count(),
        last_read: last_read(counter),
        star_reads: counter.star_reads,
        tools: tools(usage, counter),
        trend: if counter.reads == 0 { Vec::new() } else { rankings::trend(usage, counter) },
    }
}

fn row<'a>(lineage: &'a Lineage, usage: &'a Usage, used: &'a Used) -> Row<'a> {
    Row {
        id: &lineage.node(used.node).info.id,
        column: used.column.as_deref(),
        direct: reads(usage, &used.direct),
        downstream: used.downstream.as_ref().map(|counter| reads(usage, counter)),
        unknown_reads: used.unknown_reads,
        mentions: used.mentions,
        ignored_reads: used.ignored_reads,
        gone: used.is_gone,
    }
}

fn model_row<'a>(lineage: &'a Lineage, usage: &'a Usage, used: &'a Used) -> ModelRow<'a> {
    let built = usage.costs.of(used.node);
    ModelRow {
        row: row(lineage, usage, used),
        reads_with_downstream: used.reach,
        builds: built.map(|it| it.builds),
        cost: WireCost::new(built, &usage.costs.prices),
        bytes: lineage.node(used.node).info.stored_bytes,
    }
}

pub(super) fn json<'a>(report: &UsageReport<'a>) -> WireUsage<'a> {
    let UsageReport { lineage, usage, .. } = *report;
    let spent = usage.costs.total(lineage, usage.models.iter().map(|it| it.node));
    let reach = usage.total_with_downstream.as_ref();
    let direct: rustc_hash::FxHashMap<_, _> =
        rankings::users(usage, &usage.total).into_iter().collect();
    let last_reads = |counter: Option<&Counter>| {
        let times = counter.into_iter().flat_map(|it| it.users.last_reads());
        rustc_hash::FxHashMap::from_iter(
            times.map(|(user, time)| (&*usage.users[user as usize], time)),
        )
    };
    let last = [Some(&usage.total), reach].map(last_reads);
    let user = |(user, all)| User {
        user,
        last_read: last[0].get(user).map(|it| it.timestamp().to_string()),
        last_read_with_downstream: last[1].get(user).map(|it| it.timestamp().to_string()),
        reads: direct.get(user).copied().unwrap_or_default(),
        reads_with_downstream: reach.map(|_| all),
    };
    let documents = usage.documents.iter().map(|((tool, document), counter)| Document {
        tool,
        document,
        title: crate::bi::logged_title(lineage, tool, document),
        reads: counter.reads,
        users: counter.users.count(),
        last_read: last_read(counter),
    });
    let undeclared = usage
        .undeclared
        .iter()
        .map(|(table, it)| Undeclared { table: table.to_string(), reads: reads(usage, it) });
    let users = rankings::users(usage, reach.unwrap_or(&usage.total));
    WireUsage {
        window: WireWindow::new(usage.window, &usage.covered),
        trend_step_days: usage.trend_step,
        total: reads(usage, &usage.total),
        total_with_downstream: reach.map(|counter| reads(usage, counter)),
        own_jobs: usage.own_jobs,
        ignored_jobs: usage.ignored_jobs,
        unplaced_jobs: usage.unplaced_jobs,
        builds: spent.built.builds,
        cost: WireCost::new(Some(&spent.built), &usage.costs.prices),
        models_without_cost: spent.without_cost,
        currency: usage.costs.prices.currency.as_deref(),
        users: users.into_iter().map(user).collect(),
        tools: tools(usage, &usage.total),
        documents: documents.collect(),
        undeclared: undeclared.collect(),
        models: report.models().into_iter().map(|used| model_row(lineage, usage, used)).collect(),
        columns: usage.columns.iter().map(|used| row(lineage, usage, used)).collect(),
        notes: &usage.notes,
    }
}

/// A row for each model, and then one for each column.
pub(super) fn csv(report: &UsageReport, out: &mut dyn Write) -> io::Result<()> {
    const HEADINGS: &str = "id column reads users last_read star_reads tools downstream_reads downstream_users unknown_reads mentions ignored_reads gone reads_with_downstream bytes";
    let UsageReport { lineage, usage, .. } = *report;
    let mut csv = Csv::new(out, &format!("{HEADINGS} {}", cost::CSV_HEADINGS))?;
    let models = report.models().into_iter().map(|used| {
        let it = model_row(lineage, usage, used);
        let sizes = [it.reads_with_downstream, it.bytes].map(optional);
        (it.row, [&sizes[..], &cost::cells(it.builds, it.cost.as_ref())].concat())
    });
    let columns = usage.columns.iter().map(|used| (row(lineage, usage, used), Vec::new()));
    for (it, of_model) in models.chain(columns) {
        csv.row_with(
            &[
                it.id,
                it.column.unwrap_or_default(),
                &it.direct.reads.to_string(),
                &it.direct.users.to_string(),
                &it.direct.last_read.unwrap_or_default(),
                &it.direct.star_reads.to_string(),
                &Vec::from_iter(it.direct.tools.iter().map(|it| it.tool)).join("; "),
                &optional(it.downstream.as_ref().map(|it| it.reads)),
                &optional(it.downstream.as_ref().map(|it| it.users)),
                &it.unknown_reads.to_string(),
                &it.mentions.to_string(),
                &it.ignored_reads.to_string(),
                &it.gone.to_string(),
            ],
            &of_model,
        )?;
    }
    csv.finish()
}
