//! Phrases that several reports share.

use std::collections::BTreeMap;

use itertools::Itertools;
use lineage_core::text::joined;
use lineage_core::{Lineage, Node, NodeInfo, NodeKind, Status};
use lineage_graph::Place;

use crate::escape::{printable, shell_word};

/// "1 model" or "2 models".
pub fn counted(count: usize, noun: &str) -> String {
    match (number(count as u64), noun) {
        _ if count == 1 => format!("1 {noun}"),
        (count, "analysis") => format!("{count} analyses"),
        (count, _) if let Some(stem) = noun.strip_suffix("ry") => format!("{count} {stem}ries"),
        (count, _) => format!("{count} {noun}s"),
    }
}

/// "1,234,567"
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// "1.2 GB"
pub(crate) fn bytes(count: u64) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB"].into_iter().zip(1..);
    let scaled = units.map(|(unit, power)| (count as f64 / 1000_f64.powi(power), unit));
    let largest = scaled.take_while(|(size, _)| *size >= 1.0).last();
    largest.map_or(counted(count as usize, "byte"), |(size, unit)| format!("{size:.1} {unit}"))
}

/// "a, b and 3 more"
pub(crate) fn first_few(items: impl IntoIterator<Item: Into<String>>, most: usize) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match items.split_at_checked(most) {
        Some((first, rest @ [_, _, ..])) => {
            format!("{} and {} more", first.join(", "), number(rest.len() as u64))
        }
        _ => listed(&items),
    }
}

pub(crate) fn capitalised(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// "a", "a and b" or "a, b and c".
pub(crate) fn listed(items: &[String]) -> String {
    joined(items, "and")
}

/// "1 model and 2 columns". A count of zero is left out.
pub(crate) fn listed_counts(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    listed(&Vec::from_iter(present.map(|&(count, noun)| counted(count, noun))))
}

/// Words that a sentence has only if the condition holds.
pub(crate) fn only_if(condition: bool, words: impl Into<String>) -> String {
    if condition { words.into() } else { String::new() }
}

/// "1 model and 2 columns are", or nothing if all counts are zero.
pub(crate) fn tally(counts: &[(usize, &str)]) -> Option<String> {
    let total: usize = counts.iter().map(|(count, _)| count).sum();
    let verb = if total == 1 { "is" } else { "are" };
    (total > 0).then(|| format!("{} {verb}", listed_counts(counts)))
}

pub(crate) fn spoken(word: &str) -> String {
    word.replace('_', " ")
}

/// What sets a node apart from a resolved model, such as "source" or "snapshot, partial".
pub(crate) fn traits(node: &Node) -> String {
    let NodeInfo { kind, name, label, .. } = &*node.info;
    let kind = match kind {
        NodeKind::Model => None,
        // Their labels say their kinds. One from an API is labelled by number, so its title helps.
        _ if node.bi_tool().is_some_and(|it| label.starts_with(it.key())) => {
            kind.is_chart_or_dashboard().then(|| name.clone())
        }
        NodeKind::Dashboard | NodeKind::Chart if !label.contains(&format!(".{name}")) => {
            Some(name.clone())
        }
        _ if kind.is_bi() && label.starts_with(kind.into_str()) => None,
        _ => Some(spoken(kind.into_str())),
    };
    let status = (node.status != Status::Resolved).then(|| node.status.to_string());
    kind.into_iter().chain(status).collect::<Vec<_>>().join(", ")
}

pub(crate) fn place_name(lineage: &Lineage, place: Place) -> String {
    let label = &lineage.node(place.node).info.label;
    match place.column {
        Some(column) => format!("{label}.{}", lineage.column_path(column)),
        None => label.clone(),
    }
}

/// The name of a place, or of a key inside it.
pub(crate) fn key_name(lineage: &Lineage, place: Place, key: Option<&str>) -> String {
    lineage_core::joined_key(&place_name(lineage, place), key.unwrap_or_default())
}

/// One command for each dbt project, from the terms of its selector.
pub(crate) fn dbt_commands(selectors: &BTreeMap<String, Vec<String>>, flags: &str) -> Vec<String> {
    let command = |(project, terms): (&String, &Vec<String>)| {
        let words = terms.iter().map(|it| shell_word(it)).join(" ");
        let place = (selectors.len() > 1).then(|| format!("  # in {}", printable(project)));
        format!("dbt build {flags}--select {words}{}", place.unwrap_or_default())
    };
    selectors.iter().map(command).collect()
}
