//! A trace in one line.

use std::collections::BTreeSet;

use itertools::Itertools;
use lineage_core::{BiTool, Lineage, Node};
use lineage_graph::{Hop, Trace};

use crate::counted;
use crate::wording::{first_few, key_name, listed, spoken};

const MOST_STARTS_NAMED: usize = 3;

/// "Lineage of a.x and b.y".
pub(super) fn title(lineage: &Lineage, trace: &Trace) -> String {
    let stops = trace.upstream.stops.iter().chain(&trace.downstream.stops);
    let starts: BTreeSet<_> =
        stops.filter(|stop| stop.is_start).map(|stop| (stop.place, stop.key.as_deref())).collect();
    let names = match starts.len() {
        0 => return "Lineage".into(),
        1..=MOST_STARTS_NAMED => {
            starts.iter().map(|&(it, key)| key_name(lineage, it, key)).collect()
        }
        many => vec![counted(many, if trace.of_columns { "column" } else { "node" })],
    };
    format!("Lineage of {}", listed(&names))
}

/// "7 columns in 4 models and 1 source; lineage unknown for 2 nodes."
pub(super) fn counts(lineage: &Lineage, trace: &Trace) -> String {
    let noun = |node: &Node| match node.bi_tool() {
        Some(BiTool::Looker) => spoken(node.info.kind.into_str()),
        tool => crate::bi::counted_noun(tool, node.info.kind, false),
    };
    let kinds = trace
        .nodes
        .iter()
        .map(|it| lineage.node(it.node))
        .map(|it| (it.info.kind, noun(it)))
        .counts();
    let kinds = kinds.into_iter().sorted().map(|((_, noun), count)| counted(count, &noun));
    let kinds = Vec::from_iter(kinds);
    let mut line = if kinds.is_empty() { "Nothing to show".into() } else { listed(&kinds) };
    let columns: usize = trace.nodes.iter().map(|traced| traced.columns.len()).sum();
    if columns > 0 {
        line = format!("{} in {line}", counted(columns, "column"));
    }
    match trace.nodes.iter().filter(|traced| traced.unknown).count() {
        0 => format!("{line}."),
        unknown => format!("{line}; lineage unknown for {}.", counted(unknown, "node")),
    }
}

/// "by 5 columns of a and b (join, filter)", for the hops that decide one node's rows.
pub(super) fn deciding(lineage: &Lineage, hops: &[&Hop]) -> String {
    let count = hops.iter().map(|it| it.from).unique().count();
    let tables = hops.iter().map(|it| &*lineage.node(it.from.node).info.label).unique();
    format!(
        "by {} of {} ({})",
        counted(count, "column"),
        first_few(tables, MOST_STARTS_NAMED),
        subtypes(hops)
    )
}

/// "join, filter"
pub(super) fn subtypes(hops: &[&Hop]) -> String {
    hops.iter()
        .filter_map(|it| it.subtype)
        .sorted()
        .dedup()
        .map(|it| spoken(it.into_str()))
        .join(", ")
}
