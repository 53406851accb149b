//! The stale report as Markdown and as a page. Both are the same tables.

use std::io::{self, Write};

use lineage_analysis::stale::Finding;

use super::data::WireBlocker;
use super::sentences::BLOCKERS;
use super::{Report, chart, looker, sentences};
use crate::document::Section;
use crate::escape::markdown as escaped;
use crate::page;
use crate::wording::{bytes, first_few, number, place_name};

const TITLE: &str = "Stale columns and models";
const MOST_FOR_A_CAUSE: usize = 25;

fn sections(report: &Report) -> impl Iterator<Item = Section> {
    let (lineage, window) = (report.lineage, report.stale.window);
    let named = |name: String, finding: &Finding| {
        let is_news = report.since.is_none() && finding.is_new == Some(true);
        format!("`{}`{}", name.replace('`', "'"), if is_news { " (new)" } else { "" })
    };
    let in_looker = |(finding, declared): (&Finding, _)| {
        vec![
            named(looker::name(lineage, declared), finding),
            looker::kind(lineage, declared).into(),
            looker::place(lineage, declared),
            finding.last_visit.map(|it| it.day().to_string()).unwrap_or_default(),
            sentences::to_remove(lineage, finding).join("; "),
        ]
    };
    let row = |finding: &Finding| {
        let never = format!("Not since {}", report.stale.covered.since);
        let last_read =
            finding.last_read.as_ref().map(|it| format!("{} by {}", it.time.day(), it.reader.user));
        vec![
            named(place_name(lineage, finding.place), finding),
            sentences::kind(lineage, finding.place.node),
            lineage.node(finding.place.node).info.owner.clone().unwrap_or_default(),
            last_read.unwrap_or(never),
            sentences::reason(lineage, window, finding),
            sentences::to_remove(lineage, finding).join("; "),
        ]
    };
    let star = |(node, columns, last): (_, Vec<String>, String)| {
        vec![
            format!("`{}`", lineage.node(node).info.label),
            columns.join(", "),
            last.replacen("on ", "", 1),
        ]
    };
    let unknown = |(cause, entries): (String, Vec<String>)| {
        vec![cause, first_few(&entries, MOST_FOR_A_CAUSE).replace(", `", "; `")]
    };
    let sections = [
        Section {
            title: "Unused models",
            advice: "Delete from the top down.",
            headings: &["Model", "Kind", "Owner", "Last read", "Evidence", "Also remove"],
            rows: report.unused_models().into_iter().map(row).collect(),
        },
        Section {
            title: "Unused columns",
            advice: "Delete from the top down, after any models above.",
            headings: &["Column", "In a", "Owner", "Last read", "Evidence", "Also remove"],
            rows: report.unused_columns().into_iter().map(row).collect(),
        },
        Section {
            title: "Unused in Looker",
            advice: "Nobody opened or queried these, and nothing in use needs them.",
            headings: &["Name", "Kind", "Where", "Last used", "Also remove"],
            rows: report.unused_in_looker().into_iter().map(in_looker).collect(),
        },
        Section {
            title: "Read only through SELECT *",
            advice: "Ask the reader before deleting these.",
            headings: &["Model", "Columns", "Last read"],
            rows: report.star_groups().into_iter().map(star).collect(),
        },
        Section {
            title: "Unknown",
            advice: "These are not safe to delete. What feeds them is listed with them.",
            headings: &["Why", "What"],
            rows: report.unknown_groups().into_iter().map(unknown).collect(),
        },
    ];
    sections.into_iter().filter(|section| !section.rows.is_empty())
}

fn blockers(report: &Report) -> Option<Section> {
    let row = |it: WireBlocker| vec![it.held_up(), it.summary, it.remedy];
    Some(Section {
        title: BLOCKERS,
        advice: "The largest is first. One finding may wait on several.",
        headings: &["Holds up", "Why", "What to do"],
        rows: report.blockers().into_iter().map(row).collect(),
    })
    .filter(|section| !section.rows.is_empty())
}

pub(super) fn markdown(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "# {TITLE}\n\n**{}**\n\n{}", report.verdict(), report.basis())?;
    report.notes().iter().try_for_each(|note| writeln!(out, "\n> {}", escaped(note)))?;
    blockers(report)
        .into_iter()
        .chain(sections(report))
        .try_for_each(|section| section.markdown(out, "##"))
}

pub(super) fn html(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    page::start(out, TITLE, &format!("{} {}", report.verdict(), report.basis()))?;
    report.notes().iter().try_for_each(|note| page::note(out, note))?;
    let counts = [
        (report.unused_models().len(), "Unused models"),
        (report.unused_columns().len(), "Unused columns"),
        (report.stale.star_only.len(), "Only through SELECT *"),
        (report.unknown_counts()[1], "Unknown columns"),
    ];
    let size = Some(report.unused_bytes())
        .filter(|&size| size > 0)
        .map(|size| (bytes(size), "Stored in unused models"));
    let tiles = counts.map(|(count, what)| (number(count as u64), what)).into_iter().chain(size);
    let tiles: String =
        tiles.map(|(figure, what)| format!("<div><b>{figure}</b>{what}</div>")).collect();
    writeln!(out, r#"<div class="tiles">{tiles}</div>"#)?;
    blockers(report).iter().try_for_each(|section| section.html(out))?;
    chart::write(out, report)?;
    sections(report).try_for_each(|section| section.html(out))?;
    page::end(out)
}
