//! The impact report for a pull request, and as a page. Both are the same tables.

use std::io::{self, Write};

use lineage_change::impact::Affected;
use lineage_core::Effect;
use maud::html;

use super::report::{ImpactReport, caveat, groups};
use crate::diagram::Graphviz;
use crate::document::{self, Comment, Row, Section, code};
use crate::escape::{printable, shortened};
use crate::location::{line_text, place};
use crate::wording::{capitalised, first_few, only_if};
use crate::{coverage, page};

const MOST_ROWS_IN_MARKDOWN: usize = 25;
const MOST_LINES: usize = 3;

/// The resolver's messages may start with a table's name, whose case must stay.
fn sentence_start(reason: &str) -> String {
    if reason.contains(" has no column ") { reason.into() } else { capitalised(reason) }
}

fn row(report: &ImpactReport, affected: &Affected) -> Row {
    let (name, traits) = report.name(affected);
    let mut why = sentence_start(&printable(&report.reason(affected))) + ".";
    why.extend(affected.caveats.iter().map(|&it| format!("\n`{it}`: {}.", caveat(it))));
    let mut places = Vec::new();
    for (location, _) in affected.locations.iter().take(MOST_LINES) {
        places.push(place(location, report.path_of).replace(['`', '\n'], "'"));
        places.extend(line_text(location).map(|it| code(&shortened(it, 120))));
    }
    let left_out = affected.locations.len().saturating_sub(MOST_LINES);
    places.extend((left_out > 0).then(|| format!("and {left_out} more")));
    vec![
        affected.effect.to_string(),
        format!("{} {traits}", code(name)).trim_end().into(),
        first_few(affected.columns.iter().map(|it| code(it)), 3),
        why,
        places.join("\n"),
    ]
}

fn sections(report: &ImpactReport) -> Vec<Section> {
    let groups = groups(report.lineage).map(|(group, title)| {
        let rows = report.group(group).into_iter().map(|it| row(report, it));
        Section::new(title, &["Effect", "Name", "Columns", "Why", "Where"], rows)
    });
    let owners =
        report.owners().into_iter().map(|(owner, nodes)| vec![code(owner), report.owned(&nodes)]);
    let people = [Section::new("Owners", &["Owner", "Of"], owners), report.readers().section()];
    groups.into_iter().chain([report.excluded()]).chain(people).collect()
}

fn basis(report: &ImpactReport) -> Option<String> {
    let window = report.impact.readers.as_ref()?.window;
    Some(format!("Readers are counted over {}.", coverage::span(window)))
}

pub(super) fn markdown(report: &ImpactReport, out: &mut dyn Write) -> io::Result<()> {
    let mut ending = basis(report).map(|it| format!("\n{it}\n")).unwrap_or_default();
    if !report.impact.rebuild.is_empty() {
        ending += &format!("\n### Rebuild\n{}", document::shell(&report.commands()));
    }
    let comment = Comment {
        verdict: report.verdict(),
        notes: report.notes(),
        sections: sections(report),
        ending,
    };
    comment.write(out, MOST_ROWS_IN_MARKDOWN, |rest| {
        let broken = rest.iter().filter(|row| row[0] == Effect::Breaks.into_str()).count();
        only_if(broken > 0, format!(", of which {broken} break"))
    })
}

pub(super) fn html(report: &ImpactReport, out: &mut dyn Write) -> io::Result<()> {
    let content = html! {
        @if !report.impact.affected.is_empty() {
            (page::figure(Graphviz::default().svg(&report.diagram())))
        }
        @for section in sections(report) { (section) }
        @if !report.impact.rebuild.is_empty() {
            h2 { "Rebuild" }
            p { code { (page::with_breaks(report.commands())) } }
        }
    };
    let title = report.verdict().replace('`', "");
    page::write(out, &title, &basis(report).unwrap_or_default(), &report.notes(), content)
}
