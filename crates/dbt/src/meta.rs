//! The texts in `meta` that Jinja may read.

use itertools::Itertools;

use crate::json::AnyJson;
use crate::mentions::all_texts;
use crate::nodes::{Node, Nodes};

/// The texts of the entries of a node's `meta` that these templates name, or of all if they name none.
pub(crate) fn read_by<'a>(node: &Node, templates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let all = || entries(node);
    if all().next().is_none() {
        return Vec::new();
    }
    let readers = Vec::from_iter(templates.filter(|it| it.contains("meta")));
    let is_named = |key: &str| readers.iter().any(|text| names_key(text, key));
    let takes_all = !readers.is_empty() && !all().any(|(key, _)| is_named(key));
    let read = all().filter(|(key, _)| takes_all || is_named(key));
    read.flat_map(|(key, value)| [vec![key.clone()], all_texts(value)].concat()).collect()
}

/// A script may go through `results` or `graph`, and so read any node's `meta`.
pub(crate) fn of_any_node(nodes: &Nodes, script: &str) -> Vec<String> {
    let all = nodes.all().iter().flat_map(entries).filter(|(key, _)| names_key(script, key));
    all.flat_map(|(_, value)| all_texts(value)).unique().collect()
}

fn entries<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a (String, AnyJson)> + use<'a> {
    node.raw.meta.others.iter().chain(&node.raw.config.meta.others)
}

fn names_key(template: &str, key: &str) -> bool {
    [format!("'{key}'"), format!("\"{key}\""), format!(".{key}")]
        .iter()
        .any(|it| template.contains(it))
}
