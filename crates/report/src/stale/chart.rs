//! A bar for each of the models with the most findings, split by what is known of its columns.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use lineage_core::NodeId;

use super::Report;
use crate::escape::{markup, shortened};

const STATES: [(&str, &str); 4] = [
    ("unused", "#dc2626"),
    ("only through SELECT *", "#2563eb"),
    ("unknown", "#f59e0b"),
    ("in use", "#cbd5e1"),
];
const MOST_BARS: usize = 15;
/// In the drawing's own units.
const LEFT: f64 = 250.0;
const LONGEST: f64 = 520.0;
const ROW: usize = 24;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { lineage, stale, .. } = *report;
    let findings =
        stale.columns.iter().map(|it| (it.place, if it.doubt.is_none() { 0 } else { 2 }));
    let mut counts: BTreeMap<NodeId, [usize; 4]> = BTreeMap::new();
    for (place, state) in findings.chain(stale.star_only.iter().map(|(place, _)| (*place, 1))) {
        let counts = counts.entry(place.node).or_insert_with(|| {
            [
                0,
                0,
                0,
                lineage
                    .columns_of(place.node)
                    .filter(|&it| lineage.column(it).parent.is_none())
                    .count(),
            ]
        });
        counts[state] += 1;
        // A field is counted beside the struct that it is in.
        let is_top = place.column.is_some_and(|column| lineage.column(column).parent.is_none());
        counts[3] = counts[3].saturating_sub(is_top.into());
    }
    let mut bars: Vec<_> = counts.into_iter().collect();
    bars.sort_by_key(|(_, counts)| Reverse([counts[0], counts[1] + counts[2]]));
    bars.truncate(MOST_BARS);
    let Some(widest) = bars.iter().map(|(_, counts)| counts.iter().sum::<usize>()).max() else {
        return Ok(());
    };

    writeln!(out, "<h2>Columns of the models with the most findings</h2>")?;
    let height = ROW * (bars.len() + 2);
    writeln!(
        out,
        r#"<svg class="chart" viewBox="0 0 896 {height}" role="img" aria-label="Columns by model and state">"#
    )?;
    let mut x = LEFT;
    for (state, colour) in STATES {
        writeln!(
            out,
            r#"<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/><text x="{}" y="23">{state}</text>"#,
            x + 17.0
        )?;
        x += 40.0 + 7.0 * state.len() as f64;
    }
    for (row, (node, counts)) in bars.iter().enumerate() {
        let (mut x, y) = (LEFT, ROW * (row + 1) + 14);
        let label = markup(&shortened(&lineage.node(*node).info.label, 34));
        writeln!(
            out,
            r#"<text x="{}" y="{}" text-anchor="end">{label}</text>"#,
            LEFT - 8.0,
            y + 13
        )?;
        for (&count, (state, colour)) in counts.iter().zip(STATES).filter(|(count, _)| **count > 0)
        {
            let width = LONGEST * count as f64 / widest as f64;
            writeln!(
                out,
                r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="17" fill="{colour}"><title>{count} {state}</title></rect>"#
            )?;
            x += width;
        }
        let total: usize = counts.iter().sum();
        writeln!(
            out,
            r##"<text x="{:.1}" y="{}" fill="#475569">{} of {total} unused</text>"##,
            x + 8.0,
            y + 13,
            counts[0]
        )?;
    }
    writeln!(out, "</svg>")
}
