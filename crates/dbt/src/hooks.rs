//! SQL that dbt runs without compiling it into a model: hooks, and macros for `dbt run-operation`.

use itertools::Itertools;
use lineage_core::{Definition, KeepReason, Mention, NodeInfo, NodeKind};
use lineage_template::has_jinja;
use rayon::prelude::*;
use serde_json::Value;

use crate::info::package;
use crate::macros::{Defined, Macros};
use crate::marks::Marker;
use crate::mentions::all_texts;
use crate::nodes::{Node, Nodes};

/// The kind and the SQL of each of a node's hooks. A hook is a string or has one under `sql`.
pub(crate) fn of<'a>(node: &Node<'a>) -> impl Iterator<Item = (&'static str, &'a str)> {
    let config = &node.raw.config;
    let listed = |(kind, hooks): (_, &'a Value)| {
        let all = hooks.as_array().map_or(std::slice::from_ref(hooks), |it| it);
        all.iter().filter_map(move |hook| Some((kind, hook.get("sql").unwrap_or(hook).as_str()?)))
    };
    [("pre-hook", &config.pre_hook), ("post-hook", &config.post_hook)].into_iter().flat_map(listed)
}

pub(crate) fn texts<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a str> {
    of(node).map(|(_, sql)| sql)
}

/// All that is run beside a node's query. An `on-run-start` or `on-run-end` hook is nothing else.
fn script(node: &Node) -> String {
    let raw = node.raw;
    let texts: Vec<&str> = match node.kind {
        NodeKind::Operation => raw.template().into_iter().chain(raw.compiled()).collect(),
        // A header with no Jinja is resolved with the query.
        _ => texts(node).chain(raw.config.sql_header.as_str().filter(|it| has_jinja(it))).collect(),
    };
    texts.join(";\n")
}

/// Adds the macros that a node calls, and what its hooks name.
pub(crate) fn add_to<'a>(
    definition: &mut Definition,
    node: &Node,
    nodes: &Nodes,
    (macros, marker): (&Macros<'a>, &Marker<'_, 'a>),
) {
    let (script, called) = (script(node), macros.called_by(node));
    let is_operation = node.kind == NodeKind::Operation;
    let mut run = if is_operation { called.clone() } else { macros.called_in(&script) };
    if !script.is_empty() {
        let (place, tables) = match is_operation {
            true => (&*node.raw.name, definition.parents.clone()),
            false => ("hooks", Vec::new()),
        };
        let whole = with_texts(&script, &macros.own(&run, package(node)));
        // It may go through `results` or `graph`, and so read any node's `meta`.
        if is_operation && whole.contains("meta") {
            let all =
                nodes.all().iter().flat_map(meta_of).filter(|(key, _)| names_key(&whole, key));
            definition.build.meta = all.flat_map(|(_, value)| all_texts(value)).unique().collect();
        }
        definition.mentions.extend([
            Mention::new(KeepReason::Setting, place, script.clone(), tables.clone()),
            Mention {
                calls_package: macros.reach_a_package(&run),
                ..Mention::new(KeepReason::UncompiledJinja, place, whole, tables)
            },
        ]);
    }
    if !is_operation {
        let all = Vec::from_iter(called.iter().chain(&run).copied().sorted_unstable().dedup());
        definition.build.calls = macros.marks(&all);
        run.extend(macros.builders_of(node));
        definition.build.macros = macros.hidden(node, &called, &run);
        definition.build.marks = Some(marker.of_node(node, &called, &definition.build.macros));
        definition.mentions.extend(through_graph(definition, node, &called, macros));
        let own = definition.build.macros.iter().map(|it| &*it.template);
        definition.build.meta =
            meta_read_by(node, own.chain([&*script]).chain(node.raw.template()));
    }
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
    let names_tables =
        ["relation_name", "alias", "identifier", "schema"].iter().any(|it| text.contains(it));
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

fn meta_of<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a (String, Value)> + use<'a> {
    node.raw.meta.others.iter().chain(&node.raw.config.meta.others)
}

fn names_key(template: &str, key: &str) -> bool {
    [format!("'{key}'"), format!("\"{key}\""), format!(".{key}")]
        .iter()
        .any(|it| template.contains(it))
}

/// A node for each macro that only `dbt run-operation` could run.
pub(crate) fn operations(nodes: &Nodes, macros: &Macros) -> Vec<Definition> {
    let calls = |node| [macros.called_by(node), macros.called_in(&script(node))].concat();
    let called = nodes.all().par_iter().flat_map_iter(calls).collect();
    let operation = |(name, defined): (_, &Defined)| {
        let text = with_texts("", &macros.own(&[name], defined.package));
        let mention = Mention {
            calls_package: macros.reach_a_package(&[name]),
            ..Mention::new(KeepReason::UncompiledJinja, defined.name, text, Vec::new())
        };
        let info = NodeInfo {
            id: defined.id.into(),
            kind: NodeKind::Operation,
            name: defined.name.into(),
            label: defined.name.into(),
            package: defined.package.into(),
            fqn: vec![defined.package.into(), defined.name.into()],
            file: Some(defined.file()).filter(|it| !it.is_empty()),
            ..NodeInfo::default()
        };
        Definition { info, mentions: vec![mention], ..Definition::default() }
    };
    macros.uncalled(called).into_iter().map(operation).collect()
}

fn with_texts(script: &str, macros: &[&Defined]) -> String {
    [script].into_iter().chain(macros.iter().map(|it| it.text())).collect::<Vec<_>>().join(";\n")
}
