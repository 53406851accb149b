//! What a node's Jinja reaches beyond its own text: macros, `meta` and `graph`.

use itertools::Itertools;
use lineage_core::{Definition, KeepReason, Mention, NodeKind};
use lineage_template::approximate_sql::ApproximateSql;
use serde_json::Value;

use crate::hooks::{script, with_texts};
use crate::info::package;
use crate::macros::Macros;
use crate::marks::Marker;
use crate::mentions::all_texts;
use crate::nodes::Node;

/// `called` are the macros that the node's own template calls.
pub(crate) fn add_to<'a>(
    definition: &mut Definition,
    node: &Node,
    called: &[&'a str],
    marker: &Marker<'_, 'a>,
) {
    if node.kind == NodeKind::Operation {
        return;
    }
    let (macros, script) = (marker.macros, script(node));
    let mut run = macros.called_in(&script);
    let all = Vec::from_iter(called.iter().chain(&run).copied().sorted_unstable().dedup());
    definition.build.calls = macros.marks(&all);
    run.extend(macros.builders_of(node));
    definition.build.macros = macros.hidden(node, called, &run);
    definition.build.marks = Some(marker.of_node(node, called, &definition.build.macros));
    definition.mentions.extend(through_graph(definition, node, called, macros));
    let own = definition.build.macros.iter().map(|it| &*it.template);
    definition.build.meta = meta_read_by(node, own.chain([&*script]).chain(node.raw.template()));
}

/// A table whose name is taken from `graph` is no parent, so only dbt's SQL says which it is.
fn through_graph<'a>(
    definition: &Definition,
    node: &Node,
    called: &[&'a str],
    macros: &Macros<'a>,
) -> Option<Mention> {
    definition
        .template
        .as_ref()
        .filter(|it| it.reads_graph && it.frame.is_some() && node.kind != NodeKind::Test)?;
    let text = with_texts(node.raw.template()?, &macros.own(called, package(node)));
    // A template with no query of its own may hand the parts of a name to a package's macro.
    let names_tables = ApproximateSql::new(&text).has_computed_table()
        || ["relation_name", "alias", "identifier", "schema"].iter().any(|it| text.contains(it));
    names_tables
        .then(|| Mention::new(KeepReason::UncompiledJinja, Mention::GRAPH, text, Vec::new()))
}

/// The texts of the entries of a node's `meta` that these templates name, or of all if they name none.
fn meta_read_by<'a>(node: &Node, templates: impl Iterator<Item = &'a str>) -> Vec<String> {
    let all = || meta_of(node);
    if all().next().is_none() {
        return Vec::new();
    }
    let readers = Vec::from_iter(templates.filter(|it| it.contains("meta")));
    let is_named = |key: &str| readers.iter().any(|text| names_key(text, key));
    let takes_all = !readers.is_empty() && !all().any(|(key, _)| is_named(key));
    let read = all().filter(|(key, _)| takes_all || is_named(key));
    read.flat_map(|(key, value)| [vec![key.clone()], all_texts(value)].concat()).collect()
}

pub(crate) fn meta_of<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a (String, Value)> + use<'a> {
    node.raw.meta.others.iter().chain(&node.raw.config.meta.others)
}

pub(crate) fn names_key(template: &str, key: &str) -> bool {
    [format!("'{key}'"), format!("\"{key}\""), format!(".{key}")]
        .iter()
        .any(|it| template.contains(it))
}
