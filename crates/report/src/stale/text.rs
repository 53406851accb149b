//! The stale report for a terminal.

use std::io::{self, Write};

use lineage_analysis::stale::Finding;
use lineage_core::NodeId;

use super::{Report, looker, sentences};
use crate::style::{BAD, CAUTION, FAINT, PLAIN, STRONG, paint};
use crate::table::more;
use crate::wording::{first_few, place_name};
use crate::{doubts, printable, shell_word};

const MOST_CAUSES: usize = 20;
const MOST_FOR_A_CAUSE: usize = 10;
const MOST_IN_LOOKER: usize = 50;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let lineage = report.lineage;
    writeln!(out, "{}\n{}", paint(STRONG, report.verdict()), paint(FAINT, report.basis()))?;
    report.notes().iter().try_for_each(|note| writeln!(out, "{}", paint(CAUTION, note)))?;
    let blockers = report.blockers();
    heading(out, !blockers.is_empty(), sentences::BLOCKERS, "largest first")?;
    for blocker in &blockers {
        writeln!(out, "  {}  {}", paint(CAUTION, blocker.held_up()), printable(&blocker.summary))?;
        writeln!(out, "    {}", paint(FAINT, &blocker.remedy))?;
    }

    let (models, columns) = (report.unused_models(), report.unused_columns());
    heading(out, !models.is_empty(), "Unused models", "delete from the top down")?;
    for model in &models {
        let label = &lineage.node(model.place.node).info.label;
        writeln!(
            out,
            "  {}{}  {}",
            paint(BAD, label),
            newness(report, model),
            paint(FAINT, about(report, model.place.node))
        )?;
        details(report, model)
            .iter()
            .try_for_each(|line| writeln!(out, "    {}", printable(line)))?;
    }
    heading(out, !columns.is_empty(), "Unused columns", "delete from the top down")?;
    for of_model in columns.chunk_by(|a, b| a.place.node == b.place.node) {
        let node = of_model[0].place.node;
        writeln!(
            out,
            "  {}  {}",
            paint(PLAIN, &lineage.node(node).info.label),
            paint(FAINT, about(report, node))
        )?;
        for finding in of_model {
            let path =
                finding.place.column.map(|column| lineage.column_path(column)).unwrap_or_default();
            writeln!(out, "    {}{}", paint(BAD, path), newness(report, finding))?;
            details(report, finding)
                .iter()
                .try_for_each(|line| writeln!(out, "      {}", printable(line)))?;
        }
    }
    in_looker(out, report)?;

    let stars = report.star_groups();
    heading(
        out,
        !stars.is_empty(),
        "Read only through SELECT *",
        "ask the reader before deleting",
    )?;
    for (node, columns, last) in &stars {
        writeln!(
            out,
            "  {}: {}",
            paint(PLAIN, &lineage.node(*node).info.label),
            printable(&columns.join(", "))
        )?;
        writeln!(out, "    {}", paint(FAINT, format!("last read {last}")))?;
    }
    let unknown = report.unknown_groups();
    heading(
        out,
        !unknown.is_empty(),
        "Unknown",
        "not safe to delete; what feeds these is listed with them",
    )?;
    for (cause, entries) in unknown.iter().take(MOST_CAUSES) {
        writeln!(out, "  {}", paint(CAUTION, cause))?;
        entries
            .iter()
            .take(MOST_FOR_A_CAUSE)
            .try_for_each(|it| writeln!(out, "    {}", printable(&it.replace('`', ""))))?;
        more(out, "    ", entries.len().saturating_sub(MOST_FOR_A_CAUSE))?;
    }
    more(out, "  ", unknown.len().saturating_sub(MOST_CAUSES))?;

    let example =
        report.stale.columns.iter().find(|it| it.doubt.is_some()).or(report.stale.columns.first());
    if let Some((node, column)) = example.and_then(|it| Some((it.place.node, it.place.column?))) {
        let [model, column] =
            [&lineage.node(node).info.label, &lineage.column_path(column)].map(|it| shell_word(it));
        writeln!(
            out,
            "\n{}",
            paint(FAINT, format!("For any one column: lineage stale --why -m {model} -c {column}"))
        )?;
    }
    Ok(())
}

fn in_looker(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let (lineage, unused) = (report.lineage, report.unused_in_looker());
    heading(out, !unused.is_empty(), "Unused in Looker", "nobody opened or queried these")?;
    for (finding, declared) in unused.iter().take(MOST_IN_LOOKER) {
        let last = finding.last_visit.map(|it| format!(" · last used on {}", it.day()));
        writeln!(
            out,
            "  {:9} {}{}  {}",
            looker::kind(lineage, declared),
            paint(BAD, looker::name(lineage, declared)),
            newness(report, finding),
            paint(FAINT, looker::place(lineage, declared) + &last.unwrap_or_default())
        )?;
    }
    more(out, "  ", unused.len().saturating_sub(MOST_IN_LOOKER))
}

fn heading(out: &mut dyn Write, is_wanted: bool, title: &str, advice: &str) -> io::Result<()> {
    if is_wanted {
        writeln!(out, "\n{}  {}", paint(STRONG, title), paint(FAINT, advice))
    } else {
        Ok(())
    }
}

fn newness(report: &Report, finding: &Finding) -> String {
    let is_news = report.since.is_none() && finding.is_new == Some(true);
    if is_news { format!(" {}", paint(CAUTION, "(new)")) } else { String::new() }
}

fn about(report: &Report, node: NodeId) -> String {
    let info = &report.lineage.node(node).info;
    let parts =
        [Some(sentences::kind(report.lineage, node)), info.owner.clone(), info.file.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn details(report: &Report, finding: &Finding) -> Vec<String> {
    let feeds: Vec<String> =
        finding.feeds.iter().map(|&place| place_name(report.lineage, place)).collect();
    let removals = sentences::to_remove(report.lineage, finding)
        .into_iter()
        .map(|it| format!("also remove {it}"));
    let facts = [
        finding.is_among_last.then(|| sentences::KEEP_ONE.into()),
        finding.last_read.as_ref().map(|read| format!("last read {}", doubts::sighting(read))),
        sentences::ignored(report.lineage, finding).map(|it| it.replacen("It was", "was", 1)),
        (!feeds.is_empty()).then(|| format!("feeds only {}", first_few(&feeds, 3))),
    ];
    facts.into_iter().flatten().chain(removals).collect()
}
