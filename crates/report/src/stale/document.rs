//! The stale report as Markdown and as a page. Both are the same tables.

use std::io::{self, Write};

use itertools::Itertools;
use lineage_analysis::cost::Total;
use lineage_analysis::stale::Finding;
use maud::html;

use super::report::StaleReport;
use super::sentences::{self, declared_at, declared_kind, declared_name};
use super::{chart, data};
use crate::document::{Section, code, markdown_notes};
use crate::escape;
use crate::table::optional;
use crate::wording::{bytes, capitalised, first_few, number, only_if, place_name};
use crate::{bi, cost, page};

const TITLE: &str = "Stale columns and models";
const MOST_FOR_A_CAUSE: usize = 25;
/// With more unused columns, a page has one row for all those of a model.
const MOST_COLUMN_ROWS: usize = 500;
/// The bytes that each section of [`findings`] may take on a page, which a browser then opens at once.
const ROOM: [usize; 5] = [450_000, 950_000, 150_000, 150_000, 150_000];

fn findings(report: &StaleReport) -> [Section; 5] {
    let (lineage, window) = (report.lineage, report.window());
    let named = |name: String, finding: &Finding| {
        format!("`{}`{}", name.replace('`', "'"), only_if(report.is_marked_new(finding), " (new)"))
    };
    let row = |finding: &Finding| {
        let never = window
            .map_or("Unknown".into(), |_| format!("Not since {}", report.stale.covered.since));
        let last_read =
            finding.last_read.as_ref().map(|it| format!("{} by {}", it.time.day(), it.reader.user));
        let node = finding.place.node;
        let builds = sentences::builds(lineage, &report.stale.costs, node);
        let builds = builds.filter(|_| finding.place.column.is_none());
        vec![
            named(place_name(lineage, finding.place), finding),
            Vec::from_iter([sentences::kind(lineage, node)].into_iter().chain(builds)).join("\n"),
            sentences::defined_at(lineage, finding).unwrap_or_default(),
            lineage.node(finding.place.node).info.owner.clone().unwrap_or_default(),
            last_read.unwrap_or(never),
            sentences::reason(lineage, window, finding),
            sentences::to_remove(lineage, finding).join("; "),
        ]
    };
    let models = report.unused_models().into_iter().map(row);
    let columns = report.unused_columns().into_iter().map(row);
    let in_bi = report.unused_in_bi().into_iter().map(|(finding, declared)| {
        vec![
            named(declared_name(lineage, declared), finding),
            declared_kind(lineage, declared).into(),
            declared_at(lineage, declared),
            optional(finding.last_visit.map(|it| it.day())),
            sentences::to_remove(lineage, finding).join("; "),
        ]
    });
    let stars = report.star_groups().into_iter().map(|(node, columns, last)| {
        let model = format!("`{}`", lineage.node(node).info.label);
        vec![model, columns.join(", "), last.replacen("on ", "", 1)]
    });
    let unknown = report.unknown_groups().into_iter().map(|(cause, entries)| {
        let entries = entries.iter().map(|it| report.unknown_entry(it));
        vec![cause, first_few(entries, MOST_FOR_A_CAUSE).replace(", `", "; `")]
    });
    let of_models = &["Model", "Kind", "Where", "Owner", "Last read", "Evidence", "Also remove"];
    let of_columns = &["Column", "In a", "Where", "Owner", "Last read", "Evidence", "Also remove"];
    let of_bi = &["Name", "Kind", "Where", "Last used", "Also remove"];
    let (state, advice) = (capitalised(report.state()), capitalised(report.advice()));
    let after_models = only_if(window.is_some() && !report.is_by_cost, ", after any models above");
    [
        Section::new(&format!("{state} models"), of_models, models).advising(format!("{advice}.")),
        Section::new(&format!("{state} columns"), of_columns, columns)
            .advising(format!("{advice}{after_models}.")),
        Section::new(&format!("Unused in {}", bi::tools(report.lineage)), of_bi, in_bi)
            .advising("Nobody opened or queried these, and nothing in use needs them."),
        Section::new("Read only through SELECT *", &["Model", "Columns", "Last read"], stars)
            .advising("Ask the reader before deleting these."),
        Section::new("Unknown", &["Why", "What"], unknown)
            .advising("These are not safe to delete. Each list includes what feeds them."),
    ]
}

fn columns_by_model(report: &StaleReport) -> Section {
    let (lineage, columns) = (report.lineage, report.unused_columns());
    let row = |own: &[&Finding]| {
        let info = &lineage.node(own[0].place.node).info;
        let names = own.iter().filter_map(|it| sentences::column_name(lineage, it)).join(", ");
        let model = format!("{}\n{}", code(&info.label), info.file.as_deref().unwrap_or_default());
        vec![model, info.owner.clone().unwrap_or_default(), names.replace('`', "'")]
    };
    let rows = columns.chunk_by(|a, b| a.place.node == b.place.node).map(row);
    Section::new(
        &format!("{} columns", capitalised(report.state())),
        &["Model", "Owner", "Columns"],
        rows,
    )
    .advising(format!(
        "{}. The CSV has the line and the evidence of each.",
        capitalised(report.advice())
    ))
}

fn blockers(report: &StaleReport) -> Section {
    let rows =
        data::blockers(report).into_iter().map(|it| vec![it.held_up(), it.summary, it.remedy]);
    Section::new(sentences::BLOCKERS, &["Holds up", "Why", "What to do"], rows).advising(
        "The blocker that holds up the most is first. One finding may have several blockers.",
    )
}

fn summary(report: &StaleReport) -> String {
    Vec::from_iter(report.savings_sentence().into_iter().chain([report.basis()])).join(" ")
}

/// The totals by model are left out, since these formats list every finding by model anyway.
fn by_owner(report: &StaleReport) -> impl Iterator<Item = Section> {
    report.totals(usize::MAX).into_iter().take(1).map(|it| it.0)
}

pub(super) fn markdown(report: &StaleReport, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        "# {TITLE}\n\n**{}**\n\n{}",
        report.verdict(),
        escape::markdown(&summary(report))
    )?;
    markdown_notes(out, &report.notes())?;
    by_owner(report).try_for_each(|section| section.markdown(out, "##"))?;
    blockers(report).markdown(out, "##")?;
    findings(report).iter().try_for_each(|section| section.markdown(out, "##"))
}

pub(super) fn html(report: &StaleReport, out: &mut dyn Write) -> io::Result<()> {
    let state = capitalised(report.state());
    let counts = [
        (report.unused_models().len(), format!("{state} models")),
        (report.unused_columns().len(), format!("{state} columns")),
        (report.stale.star_only.len(), "Only through SELECT *".into()),
        (report.unknown_counts()[1], "Unknown columns".into()),
    ];
    let Total { built, stored_bytes, .. } = report.savings();
    let in_units = |(it, _)| Some(format!("{} {}", cost::amount(&built, it)?, cost::noun(it)));
    let spent = cost::money_of(&built, &report.stale.costs.prices);
    let spent = spent.or_else(|| built.cost.known().find_map(in_units));
    let (mut findings, leading) =
        (findings(report), [blockers(report)].into_iter().chain(by_owner(report)).collect_vec());
    if report.unused_columns().len() > MOST_COLUMN_ROWS {
        findings[1] = columns_by_model(report);
    }
    let rest = "`lineage stale -o stale.csv` lists every finding.";
    let content = html! {
        div.tiles {
            @for (count, what) in counts { div { b { (number(count as u64)) } (what) } }
            @if let Some(size @ 1..) = stored_bytes {
                div { b { (bytes(size)) } "Stored in " (report.state()) " models" }
            }
            @if let Some(spent) = spent { div { b { (spent) } "To build those models" } }
        }
        nav aria-label="Contents" { ul { @for section in leading.iter().chain(&findings) { (section.link()) } } }
        @for section in &leading { (section) }
        (chart::draw(report))
        @for (section, room) in findings.iter().zip(ROOM) { (section.html_within(room, rest)) }
    };
    let summary = format!("{} {}", report.verdict(), summary(report));
    page::write(out, TITLE, &summary, &report.notes(), content)
}
