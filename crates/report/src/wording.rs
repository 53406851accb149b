//! Phrases that several reports share.

use lineage_core::{Lineage, Node, NodeKind, Status};
use lineage_graph::Place;

/// "1 model" or "2 models".
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "analysis") => format!("{count} analyses"),
        _ => format!("{count} {noun}s"),
    }
}

/// "a", "a and b" or "a, b and c".
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

pub(crate) fn spoken(word: &str) -> String {
    word.replace('_', " ")
}

/// What sets a node apart from a resolved model, such as "source" or "snapshot, partial".
pub(crate) fn traits(node: &Node) -> String {
    let kind = (node.info.kind != NodeKind::Model).then(|| spoken(node.info.kind.as_str()));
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
