//! The stale report for a terminal.

use std::io::{self, Write};

use lineage_analysis::DEFAULT_DAYS;
use lineage_analysis::stale::Finding;
use lineage_core::NodeId;

use super::data;
use super::report::StaleReport;
use super::sentences::{self, declared_at, declared_kind, declared_name};
use crate::style::{BAD, CAUTION, FAINT, PLAIN, STRONG, entry, heading, line, lines, paint};
use crate::wording::{capitalised, first_few, number, only_if, place_name};
use crate::{bi, doubts, shell_word};

const MOST_TOTALS: usize = 10;
const MOST_STAR_GROUPS: usize = 20;
const MOST_CAUSES: usize = 20;
const MOST_FOR_A_CAUSE: usize = 10;
const MOST_IN_BI: usize = 50;

pub(super) fn write(report: &StaleReport, out: &mut dyn Write) -> io::Result<()> {
    let (lineage, label) = (report.lineage, |node| &report.lineage.node(node).info.label);
    let most = |count| if report.is_whole { usize::MAX } else { count };
    line(out, "", STRONG, report.verdict())?;
    lines(out, "", PLAIN, report.savings_sentence())?;
    line(out, "", FAINT, report.basis())?;
    lines(out, "", CAUTION, report.notes())?;
    for (section, left_out) in report.totals(most(MOST_TOTALS)) {
        section.text(out)?;
        more(out, "  ", left_out)?;
    }
    for blocker in under(out, sentences::BLOCKERS, "largest first", data::blockers(report))? {
        write!(out, "  {}", paint(CAUTION, blocker.held_up()))?;
        line(out, "  ", PLAIN, &blocker.summary)?;
        line(out, "    ", FAINT, &blocker.remedy)?;
    }
    models_and_columns(report, out)?;

    let title = format!("Unused in {}", bi::tools(report.lineage));
    let in_bi = under(out, &title, "nobody opened or queried these", report.unused_in_bi())?;
    first(out, "  ", &in_bi, most(MOST_IN_BI), |out, (finding, declared)| {
        let (kind, mut place) = (declared_kind(lineage, declared), declared_at(lineage, declared));
        place.extend(finding.last_visit.map(|it| format!(" · last used on {}", it.day())));
        let name = unused(report, &declared_name(lineage, declared), finding);
        entry(out, &format!("  {kind:9} "), name, place)
    })?;

    let (title, advice) = ("Read only through SELECT *", "ask the reader before deleting");
    let stars = under(out, title, advice, report.star_groups())?;
    first(out, "  ", &stars, most(MOST_STAR_GROUPS), |out, (node, columns, last)| {
        line(out, "  ", PLAIN, format!("{}: {}", label(*node), columns.join(", ")))?;
        line(out, "    ", FAINT, format!("last read {last}"))
    })?;
    let advice = "not safe to delete; what feeds these is listed with them";
    let unknown = under(out, "Unknown", advice, report.unknown_groups())?;
    first(out, "  ", &unknown, most(MOST_CAUSES), |out, (cause, entries)| {
        line(out, "  ", CAUTION, cause)?;
        first(out, "    ", entries, most(MOST_FOR_A_CAUSE), |out, it| {
            line(out, "    ", PLAIN, report.unknown_entry(it).replace('`', ""))
        })
    })?;

    let all = &report.stale.columns;
    let example = all.iter().find(|it| it.doubt.is_some()).or(all.first());
    if let Some((node, column)) = example.and_then(|it| Some((it.place.node, it.place.column?))) {
        let [model, column] = [label(node), &lineage.column_path(column)].map(|it| shell_word(it));
        let flag = match report.window().map(|it| it.days()) {
            None => " --without-logs".into(),
            Some(days) => only_if(days != DEFAULT_DAYS, format!(" --days {days}")),
        };
        let hint = format!("For any one column: lineage stale{flag} --why -m {model} -c {column}");
        line(out, "\n", FAINT, hint)?;
    }
    Ok(())
}

fn models_and_columns(report: &StaleReport, out: &mut dyn Write) -> io::Result<()> {
    let (lineage, [most_models, most_columns]) = (report.lineage, report.most_in_text());
    let title = |what| format!("{} {what}", capitalised(report.state()));
    let label = |node| &lineage.node(node).info.label;
    let builds = |node| sentences::builds(lineage, &report.stale.costs, node);
    let models = under(out, &title("models"), report.advice(), report.unused_models())?;
    first(out, "  ", &models, most_models, |out, model| {
        let node = model.place.node;
        let about = about(report, node, sentences::defined_at(lineage, model));
        entry(out, "  ", unused(report, label(node), model), about)?;
        lines(out, "    ", PLAIN, builds(node).into_iter().chain(details(report, model)))
    })?;
    let columns = under(out, &title("columns"), report.advice(), report.unused_columns())?;
    let mut last = None;
    first(out, "  ", &columns, most_columns, |out, finding| {
        let node = finding.place.node;
        if last.replace(node) != Some(node) {
            let builds = builds(node).filter(|_| report.stale.costs.of(node).is_some());
            entry(out, "  ", paint(PLAIN, label(node)), about(report, node, builds))?;
        }
        let path = finding.place.column.map(|it| lineage.column_path(it)).unwrap_or_default();
        let place = sentences::defined_at(lineage, finding).unwrap_or_default();
        entry(out, "    ", unused(report, &path, finding), place)?;
        lines(out, "      ", PLAIN, details(report, finding))
    })
}

/// Writes the first of some items, and says how many others there are.
fn first<T>(
    out: &mut dyn Write,
    indent: &str,
    items: &[T],
    most: usize,
    mut write: impl FnMut(&mut dyn Write, &T) -> io::Result<()>,
) -> io::Result<()> {
    items.iter().take(most).try_for_each(|it| write(out, it))?;
    more(out, indent, items.len().saturating_sub(most))
}

fn more(out: &mut dyn Write, indent: &str, count: usize) -> io::Result<()> {
    let text = format!("and {} more; --all lists them", number(count as u64));
    lines(out, indent, FAINT, (count > 0).then_some(text))
}

/// Writes a heading if there are items to go under it, and gives them back.
fn under<T>(out: &mut dyn Write, title: &str, advice: &str, items: Vec<T>) -> io::Result<Vec<T>> {
    if !items.is_empty() {
        heading(out, title, advice)?;
    }
    Ok(items)
}

fn unused(report: &StaleReport, name: &str, finding: &Finding) -> String {
    let mark = only_if(report.is_marked_new(finding), format!(" {}", paint(CAUTION, "(new)")));
    format!("{}{mark}", paint(BAD, name))
}

fn about(report: &StaleReport, node: NodeId, last: Option<String>) -> String {
    let info = &report.lineage.node(node).info;
    let parts = [Some(sentences::kind(report.lineage, node)), info.owner.clone(), last];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn details(report: &StaleReport, finding: &Finding) -> Vec<String> {
    let feeds = finding.feeds.iter().map(|&place| place_name(report.lineage, place));
    let mut removals = sentences::to_remove(report.lineage, finding);
    // The tests come first. dbt's names for them are long, and say little.
    if let count @ 2.. = finding.tests.len()
        && !report.is_whole
    {
        removals.splice(..count, [format!("its {count} tests")]);
    }
    let facts = [
        (finding.state() != report.state()).then(|| "unused, since nobody can query it".into()),
        finding.is_among_last.then(|| sentences::KEEP_ONE.into()),
        finding.last_read.as_ref().map(|read| format!("last read {}", doubts::sighting(read))),
        sentences::ignored(report.lineage, finding).map(|it| it.replacen("It was", "was", 1)),
        (!finding.feeds.is_empty()).then(|| format!("feeds only {}", first_few(feeds, 3))),
    ];
    facts
        .into_iter()
        .flatten()
        .chain(removals.iter().map(|it| format!("also remove {it}")))
        .collect()
}
