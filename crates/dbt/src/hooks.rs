//! SQL that dbt runs without compiling it into a model: hooks, and macros for `dbt run-operation`.

use lineage_core::{Definition, KeepReason, Mention, NodeInfo, NodeKind};
use lineage_template::has_jinja;
use serde_json::Value;

use crate::info::package;
use crate::macros::{Defined, Macros};
use crate::meta;
use crate::nodes::{Node, Nodes};

/// The kind and the SQL of each of a node's hooks. A hook is a string or has one under `sql`.
pub(crate) fn of<'a>(node: &Node<'a>) -> impl Iterator<Item = (&'static str, &'a str)> {
    let config = &node.raw.config;
    let listed = |(kind, hooks): (_, &'a Value)| {
        let all = hooks.as_array().map_or(std::slice::from_ref(hooks), |it| it);
        all.iter().filter_map(move |hook| Some((kind, hook.get("sql").unwrap_or(hook).as_str()?)))
    };
    [("pre-hook", &*config.pre_hook), ("post-hook", &*config.post_hook)]
        .into_iter()
        .flat_map(listed)
}

pub(crate) fn texts<'a>(node: &Node<'a>) -> impl Iterator<Item = &'a str> {
    of(node).map(|(_, sql)| sql)
}

/// All that is run beside a node's query. An `on-run-start` or `on-run-end` hook is nothing else.
pub(crate) fn script(node: &Node) -> String {
    let raw = node.raw;
    let texts: Vec<&str> = match node.kind {
        NodeKind::Operation => raw.template().into_iter().chain(raw.compiled()).collect(),
        // A header with no Jinja is resolved with the query.
        _ => texts(node).chain(raw.config.sql_header.as_str().filter(|it| has_jinja(it))).collect(),
    };
    texts.join(";\n")
}

/// Adds what a node's script names. `run` are the macros that it calls.
pub(crate) fn add_to<'a>(
    definition: &mut Definition,
    (node, nodes): (&Node, &Nodes),
    macros: &Macros<'a>,
    (script, run): (&str, &[&'a str]),
) {
    if script.is_empty() {
        return;
    }
    let is_operation = node.kind == NodeKind::Operation;
    let (place, tables) = match is_operation {
        true => (&*node.raw.name, definition.parents.clone()),
        false => ("hooks", Vec::new()),
    };
    let whole = with_texts(script, &macros.own(run, package(node)));
    if is_operation && whole.contains("meta") {
        definition.build.meta = meta::of_any_node(nodes, &whole);
    }
    definition.mentions.extend([
        Mention::new(KeepReason::Setting, place, script.into(), tables.clone()),
        Mention {
            calls_package: macros.reach_a_package(run),
            ..Mention::new(KeepReason::UncompiledJinja, place, whole, tables)
        },
    ]);
}

/// A node for each macro that only `dbt run-operation` could run. `called` are those that nodes call.
pub(crate) fn operations<'a>(macros: &Macros<'a>, called: Vec<&'a str>) -> Vec<Definition> {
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
        Definition { info: info.into(), mentions: vec![mention], ..Definition::default() }
    };
    macros.uncalled(called).into_iter().map(operation).collect()
}

pub(crate) fn with_texts(script: &str, macros: &[&Defined]) -> String {
    [script].into_iter().chain(macros.iter().map(|it| it.text())).collect::<Vec<_>>().join(";\n")
}
