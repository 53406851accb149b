//! The impact report for a terminal.

use std::io::{self, Write};

use itertools::Itertools;
use lineage_change::impact::{Affected, Change};
use lineage_core::Effect;
use lineage_edit::Location;

use super::report::{Group, ImpactReport, caveat, groups};
use crate::location::place;
use crate::style::{
    CAUTION, FAINT, GOOD, PLAIN, STRONG, entry, heading, line, lines, of_effect, paint,
};
use crate::wording::{first_few, only_if};
use crate::{counted, coverage, table};

/// Each part lists this many entries, beside those that break, which are never left out.
const MOST_ENTRIES: usize = 25;
const MOST_LINES: usize = 5;
/// A longer name does not push the others aside.
const WIDEST_OWNER: usize = 60;
const INDENT: &str = "            ";

pub(super) fn write(report: &ImpactReport, out: &mut dyn Write) -> io::Result<()> {
    let impact = report.impact;
    let has_readers = !(report.readers().users().is_empty() && impact.unknown_readers.is_empty());
    let is_harmless = impact.affected.is_empty() && impact.kept.is_empty() && !has_readers;
    let style = if is_harmless { GOOD.bold() } else { STRONG };
    line(out, "", style, report.verdict().replace('`', ""))?;
    lines(out, "", CAUTION, &impact.notes)?;
    for (group, title) in groups(report.lineage) {
        let entries = report.group(group);
        if !entries.is_empty() {
            heading(out, title, "")?;
            write_group(out, report, group, &entries)?;
        }
    }
    report.excluded().text(out)?;
    let owners = report.owners();
    if let Some(width) = owners.iter().map(|it| it.0.chars().count().min(WIDEST_OWNER)).max() {
        heading(out, "Owners", "")?;
        for (owner, nodes) in &owners {
            let owned = report.owned(nodes).replace('`', "");
            line(out, "  ", PLAIN, format!("{owner:width$}  {owned}"))?;
        }
    }
    write_readers(out, report)?;
    if !impact.rebuild.is_empty() {
        heading(out, "Rebuild", "")?;
    }
    lines(out, "  ", PLAIN, report.commands())
}

fn write_group(
    out: &mut dyn Write,
    report: &ImpactReport,
    group: Group,
    entries: &[&Affected],
) -> io::Result<()> {
    let broken = entries.partition_point(|it| it.effect == Effect::Breaks);
    let is_told = |it: &&&Affected| group != Group::Tests || it.is_first_hand;
    // The models whose filters name the rows that stop come before those that just pass them on.
    let is_of_rows = matches!(report.impact.change, Change::Rows(_));
    let others = entries[broken..].iter().filter(is_told);
    let others = others
        .sorted_by_key(|it| (it.effect, is_of_rows && !it.reason.starts_with("its filter")))
        .take(MOST_ENTRIES);
    let shown: Vec<&Affected> = entries[..broken].iter().chain(others).copied().collect();
    shown.iter().try_for_each(|it| write_entry(out, report, it))?;
    let rest: Vec<_> =
        entries.iter().filter(|it| shown.iter().all(|own| own.node != it.node)).collect();
    for alike in rest.chunk_by(|a, b| a.effect == b.effect) {
        let (effect, noun) = (alike[0].effect, if group == Group::Tests { "test" } else { "node" });
        let more = only_if(shown.iter().any(|it| it.effect == effect), "more ");
        let count = format!("{}; --format csv lists them", counted(alike.len(), &(more + noun)));
        entry(out, "  ", paint(of_effect(effect), format!("{effect:8}")), count)?;
    }
    Ok(())
}

fn write_entry(out: &mut dyn Write, report: &ImpactReport, affected: &Affected) -> io::Result<()> {
    let ((name, traits), effect) = (report.name(affected), affected.effect);
    let details = [traits, first_few(&affected.columns, 4)];
    let details = details.iter().filter(|it| !it.is_empty()).join(": ");
    let details = paint(PLAIN, only_if(!details.is_empty(), format!(" ({details})")));
    let word = paint(of_effect(effect), format!("{effect:8}"));
    write!(out, "  {word}  {}{details}", paint(STRONG, name))?;
    line(out, "  ", FAINT, report.reason(affected))?;
    // Where there is no line to show, only a failure is worth its file's name.
    let places = affected.locations.iter().map(|(location, _)| location);
    let places = places.filter(|it| it.line().is_some() || effect == Effect::Breaks);
    for location in places.clone().take(MOST_LINES) {
        let place = paint(FAINT, place(location, report.path_of));
        writeln!(out, "{INDENT}{place}{}", marked_sql(location, effect))?;
    }
    table::more(out, INDENT, places.count().saturating_sub(MOST_LINES))?;
    lines(out, INDENT, CAUTION, affected.caveats.iter().map(|&it| format!("{it}: {}", caveat(it))))
}

/// The SQL itself, with the place in colour.
fn marked_sql(location: &Location, effect: Effect) -> String {
    let Some(excerpt) = location.excerpt.as_ref().filter(|it| !it.text.trim().is_empty()) else {
        return String::new();
    };
    let (text, marked) = (&excerpt.text, excerpt.highlight.of(&excerpt.text));
    let (before, rest) = text.split_at(text.floor_char_boundary(excerpt.highlight.start as usize));
    let (before, marked, after) = match marked {
        "" => (text.trim(), "", ""),
        _ => (before.trim_start(), marked, rest[marked.len()..].trim_end()),
    };
    format!("  {}{}{}", paint(PLAIN, before), paint(of_effect(effect), marked), paint(PLAIN, after))
}

fn write_readers(out: &mut dyn Write, report: &ImpactReport) -> io::Result<()> {
    let (readers, users) = (report.readers(), report.readers().users());
    let span = readers.readers.map(|it| format!("in {}", coverage::span(it.window)));
    heading(out, "Readers", span.as_deref().unwrap_or_default())?;
    if !users.is_empty() {
        let rows = Vec::from_iter(users.iter().take(MOST_ENTRIES).map(|user| {
            let mut cells = readers.row(user).map(|text| (PLAIN, text.replace('`', "")));
            cells[0].0 = of_effect(user.effect);
            cells.into()
        }));
        table::text(out, &["", "User", "Tool", ">Reads", "Last", "Of"], &rows)?;
        table::more(out, "  ", users.len() - rows.len())?;
    } else if report.impact.unknown_readers.is_empty() && span.is_some() {
        writeln!(out, "  None.")?;
    }
    lines(out, "  ", CAUTION, readers.notes())
}
