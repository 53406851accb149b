//! A bar for each of the models with the most findings, split by what is known of its columns.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_core::NodeId;
use maud::{Markup, html};

use super::report::StaleReport;

const STATES: [(&str, &str); 4] = [
    ("unused", "#dc2626"),
    ("only through SELECT *", "#2563eb"),
    ("unknown", "#f59e0b"),
    ("in use", "#cbd5e1"),
];
const MOST_BARS: usize = 15;
/// These two are in the drawing's own units.
const LONGEST: f64 = 720.0;
const ROW: usize = 44;

/// The models with the most findings, each with how many of its columns are in each of [`STATES`].
fn bars(&StaleReport { lineage, stale, .. }: &StaleReport) -> Vec<(NodeId, [usize; 4])> {
    let is_top = |&column: &_| lineage.column(column).parent.is_none();
    let findings =
        stale.columns.iter().map(|it| (it.place, if it.doubt.is_none() { 0 } else { 2 }));
    let mut counts: BTreeMap<NodeId, [usize; 4]> = BTreeMap::new();
    for (place, state) in findings.chain(stale.star_only.iter().map(|(place, _)| (*place, 1))) {
        let all_in_use = || [0, 0, 0, lineage.columns_of(place.node).filter(is_top).count()];
        let counts = counts.entry(place.node).or_insert_with(all_in_use);
        counts[state] += 1;
        // A field is counted beside the struct that it is in.
        counts[3] = counts[3].saturating_sub(place.column.filter(is_top).is_some().into());
    }
    let bars = counts.into_iter().sorted_by_key(|(_, it)| Reverse([it[0], it[1] + it[2]]));
    bars.take(MOST_BARS).collect()
}

pub(super) fn draw(report: &StaleReport) -> Markup {
    // Without logs nothing is known to be in use, so there is nothing to set the findings against.
    let bars = if report.stale.is_without_logs { Vec::new() } else { bars(report) };
    let Some(widest) = bars.iter().map(|(_, counts)| counts.iter().sum::<usize>()).max() else {
        return html! {};
    };
    let length = |counts: &[usize]| LONGEST * counts.iter().sum::<usize>() as f64 / widest as f64;
    let tenths = |value: f64| format!("{value:.1}");
    let key_width = |(state, _): &(&str, _)| 40.0 + 7.0 * state.len() as f64;
    html! {
        h2 { "Columns of the models with the most findings" }
        svg.chart viewBox={ "0 0 896 " (ROW * (bars.len() + 1)) } role="img"
            aria-label="Columns by model and state" {
            @for (at, (state, colour)) in STATES.iter().enumerate() {
                @let x = STATES[..at].iter().map(key_width).sum::<f64>();
                rect x=(x) y="12" width="12" height="12" fill=(colour) {}
                text x=(x + 17.0) y="23" { (state) }
            }
            @for (row, (node, counts)) in bars.iter().enumerate() {
                @let y = ROW * (row + 1) + 14;
                text x="0" y=(y - 5) { (report.lineage.node(*node).info.label) }
                @for (at, (state, colour)) in STATES.iter().enumerate().filter(|it| counts[it.0] > 0) {
                    rect x=(tenths(length(&counts[..at]))) y=(y)
                        width=(tenths(length(&counts[at..=at]))) height="17" fill=(colour) {
                        title { (counts[at]) " " (state) }
                    }
                }
                text x=(tenths(length(counts) + 8.0)) y=(y + 13) fill="#475569" {
                    (counts[0]) " of " (counts.iter().sum::<usize>()) " unused"
                }
            }
        }
    }
}
