//! What is broken, for people.

use std::cmp::Reverse;
use std::io::{self, Write};

use itertools::Itertools;
use lineage_core::Breakage;

use super::report::{BrokenReport, reason};
use crate::document::{Section, code};
use crate::style::{BAD, CAUTION, GOOD, PLAIN, STRONG, entry, heading, line, paint};
use crate::table::more;
use crate::wording::{first_few, traits};
use crate::{bi, printable};

const MOST_UNKNOWN_CAUSES: usize = 20;
const MOST_NAMES: usize = 6;

fn place(report: &BrokenReport, breakage: &Breakage) -> String {
    format!("{}:{}", (report.path_of)(breakage), breakage.line)
}

/// Groups breakages by reason, the largest group first. One unknown dataset can cause many.
fn by_reason<'a>(breakages: &[&'a Breakage]) -> Vec<Vec<&'a Breakage>> {
    let groups = breakages.iter().copied().into_group_map_by(|it| &it.reason).into_iter();
    let groups = groups.sorted_by_key(|&(reason, ref it)| {
        (reason.starts_with("it uses "), Reverse(it.len()), reason)
    });
    groups.map(|(_, it)| it).collect()
}

fn titles(report: &BrokenReport, breakages: &[&Breakage]) -> String {
    first_few(breakages.iter().map(|it| report.title(it).replacen("The ", "", 1)), MOST_NAMES)
}

pub(super) fn text(report: &BrokenReport, out: &mut dyn Write) -> io::Result<()> {
    let found = report.found;
    line(out, "", if found.broken.is_empty() { GOOD.bold() } else { STRONG }, report.verdict())?;
    for of_node in found.broken.chunk_by(|a, b| a.node == b.node) {
        let node = report.lineage.node(of_node[0].node);
        heading(out, &node.info.label, &traits(node))?;
        for alike in of_node.chunk_by(|a, b| a.reason == b.reason) {
            for breakage in alike {
                let (kind, name) = report.subject(breakage);
                entry(out, &format!("  {kind} "), paint(BAD, name), place(report, breakage))?;
            }
            line(out, "    ", PLAIN, reason(alike[0]))?;
        }
    }
    let groups = by_reason(&found.unknown);
    if !groups.is_empty() {
        heading(out, "Unknown", "these could not be checked")?;
    }
    for group in groups.iter().take(MOST_UNKNOWN_CAUSES) {
        entry(out, "  ", paint(CAUTION, reason(group[0])), place(report, group[0]))?;
        line(out, "    ", PLAIN, titles(report, group).replace('`', ""))?;
    }
    more(out, "  ", groups.len().saturating_sub(MOST_UNKNOWN_CAUSES))
}

pub(super) fn markdown(report: &BrokenReport, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# Broken in {}\n\n**{}**", bi::tools(report.lineage), report.verdict())?;
    let row = |what: String, it: &Breakage| {
        vec![printable(&what).into(), printable(&reason(it)).into(), code(&place(report, it))]
    };
    let headings = &["What", "Why", "Where"];
    let broken = report.found.broken.iter().map(|it| row(report.title(it), it));
    Section::new("Broken", headings, broken).markdown(out, "##")?;
    let unknown =
        by_reason(&report.found.unknown).into_iter().map(|it| row(titles(report, &it), it[0]));
    Section::new("Unknown", headings, unknown)
        .advising("These could not be checked.")
        .markdown(out, "##")
}
