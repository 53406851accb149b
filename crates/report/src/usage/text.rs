//! Usage for a terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use lineage_analysis::usage::{Counter, Order, Usage, Used};
use lineage_core::Lineage;

use super::{UsageReport, costs, rankings};
use crate::style::{CAUTION, FAINT, GOOD, PLAIN, STRONG, heading, line, lines, paint};
use crate::wording::{capitalised, first_few, number};
use crate::{counted, coverage, table};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) type Row = Vec<(Style, String)>;

pub(super) fn write(report: &UsageReport, out: &mut dyn Write) -> io::Result<()> {
    let UsageReport { lineage, usage, top, order } = *report;
    let by = |counter: &Counter| {
        let users = counted(counter.users.count(), "user");
        format!("{} by {users}", counted(counter.reads as usize, "read"))
    };
    writeln!(out, "{} in {}.", paint(STRONG, by(&usage.total)), coverage::span(usage.window))?;
    let reach = usage.total_with_downstream.as_ref();
    if let Some(reach) = reach.filter(|reach| reach.reads > usage.total.reads) {
        writeln!(out, "Including everything downstream, {}.", paint(STRONG, by(reach)))?;
    }

    match reach {
        _ if order.is_some() => {}
        Some(_) => selected(out, lineage, usage)?,
        None => {
            let models = usage.models.iter().filter(|it| it.direct.reads > 0);
            let models = models.sorted_by_key(|it| Reverse(it.direct.reads));
            let rows =
                models.map(|it| reads_row(usage, &lineage.node(it.node).info.label, &it.direct));
            section(out, "Most read", &READS, rows, top)?;
        }
    }
    let has_builds = usage.models.iter().any(|it| usage.costs.of(it.node).is_some());
    if let Some(order) = order.or(has_builds.then_some(Order::Cost)) {
        let (headings, rows) = costs::table(report, order);
        let headings = Vec::from_iter(headings.iter().map(String::as_str));
        section(out, costs::title(order), &headings, rows.into_iter(), top)?;
        line(out, "  ", FAINT, costs::total(report))?;
    }
    if order.is_none() {
        readers(out, lineage, usage, top)?;
    }
    let notes = notes(usage);
    out.write_all(if notes.is_empty() { b"" } else { b"\n" })?;
    lines(out, "", FAINT, notes)
}

fn readers(out: &mut dyn Write, lineage: &Lineage, usage: &Usage, top: usize) -> io::Result<()> {
    let everyone = usage.total_with_downstream.as_ref().unwrap_or(&usage.total);
    let count_row = |(name, reads): (&str, u64)| vec![(PLAIN, name.into()), (PLAIN, number(reads))];
    let ending = if everyone.reads > usage.total.reads { ", direct and downstream" } else { "" };
    let users = rankings::users(usage, everyone).into_iter().map(count_row);
    section(out, &format!("Top users{ending}"), &["user", ">reads"], users, top)?;
    let tools = rankings::tools(usage, everyone).into_iter().map(count_row);
    section(out, &format!("Tools{ending}"), &["tool", ">reads"], tools, top)?;
    let documents = usage.documents.iter().map(|((tool, id), counter)| {
        let named = crate::bi::logged_title(lineage, tool, id)
            .map_or(id.clone(), |title| format!("{id} ({title})"));
        let cells = [tool.clone(), named, number(counter.reads), last_read(counter)];
        cells.map(|it| (PLAIN, it)).into()
    });
    let headings = ["tool", "id", ">reads", "last read"];
    section(out, "Dashboards and documents", &headings, documents, top)?;
    let undeclared =
        usage.undeclared.iter().map(|(name, counter)| reads_row(usage, &name.to_string(), counter));
    section(out, "Read, but declared by no project", &READS, undeclared, top)
}

const READS: [&str; 6] = ["", ">reads", ">users", "last read", "trend", "tools"];

fn reads_row(usage: &Usage, name: &str, counter: &Counter) -> Row {
    let style = if counter.reads == 0 { FAINT } else { PLAIN };
    let tools = rankings::tools(usage, counter).into_iter().map(|(tool, _)| tool);
    vec![
        (PLAIN, name.into()),
        (style, number(counter.reads)),
        (style, number(counter.users.count() as u64)),
        (style, last_read(counter)),
        (GOOD, sparkline(usage, counter)),
        (FAINT, first_few(tools, 2)),
    ]
}

/// Each model, and its columns under it.
fn selected(out: &mut dyn Write, lineage: &Lineage, usage: &Usage) -> io::Result<()> {
    let row = |name: &str, used: &Used| {
        let mut row = reads_row(usage, name, &used.direct);
        let count = |reads| (if reads == 0 { FAINT } else { PLAIN }, number(reads));
        let downstream = used.downstream.as_ref().map_or(0, |counter| counter.reads);
        let through_star = used.column.as_ref().map(|_| count(used.direct.star_reads));
        row.splice(2..2, [through_star.unwrap_or_default()]);
        row.splice(4..4, [count(downstream)]);
        let remarks = [
            used.is_gone.then(|| "no longer in the SQL".into()),
            (used.unknown_reads > 0).then(|| format!("{} unknown", number(used.unknown_reads))),
            (used.mentions > 0).then(|| counted(used.mentions as usize, "mention")),
            (used.ignored_reads > 0).then(|| format!("{} ignored", number(used.ignored_reads))),
        ];
        row.push((CAUTION, remarks.into_iter().flatten().collect::<Vec<String>>().join(", ")));
        row
    };
    let mut rows = Vec::new();
    for model in &usage.models {
        rows.push(row(&lineage.node(model.node).info.label, model));
        rows.last_mut().into_iter().for_each(|row| row[0].0 = STRONG);
        let from = &usage.columns[usage.columns.partition_point(|it| it.node < model.node)..];
        let columns = from.iter().take_while(|it| it.node == model.node);
        rows.extend(
            columns.map(|it| row(&format!("  {}", it.column.as_deref().unwrap_or_default()), it)),
        );
    }
    if rows.is_empty() {
        return writeln!(out, "Nothing that is selected has a table.");
    }
    writeln!(out)?;
    let headings =
        ["", ">reads", ">by *", ">users", ">downstream", "last read", "trend", "tools", ""];
    table::text(out, &headings, &rows)
}

fn section(
    out: &mut dyn Write,
    title: &str,
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = Row>,
    top: usize,
) -> io::Result<()> {
    let left_out = rows.len().saturating_sub(top);
    let rows: Vec<Row> = rows.take(top).collect();
    if rows.is_empty() {
        return Ok(());
    }
    heading(out, title, "")?;
    table::text(out, headings, &rows)?;
    let more = format!("and {} more; raise --top to see them", number(left_out as u64));
    if left_out > 0 { line(out, "  ", FAINT, more) } else { Ok(()) }
}

fn last_read(counter: &Counter) -> String {
    counter.last.map(|time| time.day().to_string()).unwrap_or_default()
}

/// The bars show reads a day, so that a short first step does not look like a rise.
fn sparkline(usage: &Usage, counter: &Counter) -> String {
    let first_days = (usage.window.days() - 1) % usage.trend_step + 1;
    let days = std::iter::once(first_days).chain(std::iter::repeat(usage.trend_step));
    let steps = rankings::trend(usage, counter).into_iter().zip(days);
    let rates = Vec::from_iter(steps.map(|(reads, days)| reads as f64 / f64::from(days)));
    let highest = rates.iter().copied().fold(0.0, f64::max);
    let bar = |&rate: &f64| {
        if rate == 0.0 { '·' } else { BARS[(rate / highest * 7.0).round() as usize] }
    };
    rates.iter().filter(|_| highest > 0.0).map(bar).collect()
}

fn notes(usage: &Usage) -> Vec<String> {
    let [own, ignored, unplaced] = [usage.own_jobs, usage.ignored_jobs, usage.unplaced_jobs]
        .map(|count| (count > 0).then(|| counted(count as usize, "job")));
    let notes = [
        coverage::shortfall(&usage.covered).map(|clause| format!("{}.", capitalised(&clause))),
        own.map(|jobs| {
            format!("Not counted: {jobs} of dbt tests and of builds of ingested models.")
        }),
        ignored.map(|jobs| format!("Not counted: {jobs} of ignored users.")),
        unplaced.map(|jobs| {
            format!(
                "{jobs} may have read other tables too: the SQL is cut short, hidden or unreadable."
            )
        }),
    ];
    usage.notes.iter().cloned().chain(notes.into_iter().flatten()).collect()
}
