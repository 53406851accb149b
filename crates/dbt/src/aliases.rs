//! The names by which a query may reach a node, other than its table's.

use lineage_core::{NodeKind, TableName};

use crate::info::filled;
use crate::json::scalar;
use crate::nodes::{Node, Nodes};
use crate::relation::Relation;

pub(crate) fn of(node: &Node, nodes: &Nodes) -> Vec<TableName> {
    match node.kind {
        NodeKind::Model => latest_version_view(node, nodes).into_iter().collect(),
        NodeKind::Function => vec![Relation::of(node.raw, nodes.dialect).stored],
        // A test has a table only if it stores its failures.
        NodeKind::Test if filled(&node.raw.relation_name).is_some() => {
            vec![Relation::of(node.raw, nodes.dialect).stored]
        }
        NodeKind::SavedQuery => exports(node, nodes),
        _ => Vec::new(),
    }
}

/// dbt leaves this view out of the manifest. Projects also make it with a hook, so it is assumed
/// wherever its name is free.
fn latest_version_view(node: &Node, nodes: &Nodes) -> Option<TableName> {
    let (raw, pointer) = (node.raw, &node.raw.config.latest_version_pointer);
    raw.version().filter(|it| Some(it) == scalar(&raw.latest_version).as_ref())?;
    let name = scalar(&pointer["alias"]).unwrap_or_else(|| raw.name.clone());
    let view = node.relation.as_ref()?.beside(&name, nodes.dialect);
    // Where dbt is told to make the view, a source of that name can only be the view.
    let is_view = |other: &Node| other.kind == NodeKind::Source && pointer["enabled"] == true;
    let has_name = |other: &Node| other.relation.as_ref().is_some_and(|it| it.stored.may_be(&view));
    (!nodes.all().iter().any(|it| has_name(it) && !is_view(it))).then_some(view)
}

fn exports(node: &Node, nodes: &Nodes) -> Vec<TableName> {
    let table = |export: &serde_json::Value| {
        let setting = |key: &str| scalar(&export["config"][key]);
        let name = setting("alias").or_else(|| scalar(&export["name"]))?;
        let schema = setting("schema_name").or_else(|| setting("schema"));
        let parts = [setting("database"), schema, Some(name)];
        Some(Relation::from_names(parts.into_iter().flatten(), nodes.dialect).stored)
    };
    node.raw.exports.as_array().into_iter().flatten().filter_map(table).collect()
}
