//! Constraints, and the settings that `keep_settings` has no particular reason for.
//!
//! Each keeps the columns among its words, whether or not we know its key.

use lineage_core::{KeepReason, Mention, NodeKind};
use serde_json::Value;

use crate::json::{AnyJson, DocumentedColumn, items, scalar, scalars};
use crate::keep_settings::column_texts;
use crate::nodes::Node;

/// The keys within these are dbt's own, and so are no columns.
const KNOWN_LAYOUTS: [&str; 2] = ["freshness", "external"];

pub(crate) fn of_settings(node: &Node) -> Vec<Mention> {
    use NodeKind::*;
    let (raw, mut found) = (node.raw, Vec::new());
    if node.kind == Test {
        return of_test(node);
    }
    if !matches!(node.kind, Model | Source | Seed | Snapshot) {
        return found;
    }
    let mut add = |reason, key: &str, texts: Vec<String>, is_own: bool| {
        let tables = Vec::from_iter(is_own.then(|| node.id.into()));
        let mention = Mention::new(reason, key, texts.join(", "), tables);
        found.extend((!texts.is_empty() && !found.contains(&mention)).then_some(mention));
    };
    for (key, value) in raw.others.iter().chain(&raw.config.others) {
        let is_known = KNOWN_LAYOUTS.contains(&&**key);
        let texts = if is_known { column_texts(value) } else { all_texts(value) };
        add(KeepReason::Setting, key, texts, true);
    }
    let properties = raw.config.properties.as_object().into_iter().flatten();
    for (key, value) in properties.filter(|(key, _)| !["partitioning", "format"].contains(&&***key))
    {
        add(KeepReason::Setting, key, all_texts(value), true);
    }
    for (key, column) in &raw.columns {
        let name = || vec![column.name.as_ref().unwrap_or(key).0.to_string()];
        for (key, value) in unknown_settings(column) {
            add(KeepReason::Setting, key, [name(), all_texts(value)].concat(), true);
        }
        for constraint in items(&column.constraints) {
            let texts = [name(), column_texts(constraint)].concat();
            add(KeepReason::Constraint, "constraints", texts, true);
        }
    }
    let of_columns = raw.columns.iter().flat_map(|(_, it)| items(&it.constraints));
    for constraint in items(&raw.constraints).iter().chain(of_columns) {
        add(KeepReason::Constraint, "constraints", other_side(constraint), false);
    }
    found
}

/// `fail_calc` is SQL over the test's result, which may have its parents' columns.
fn of_test(node: &Node) -> Vec<Mention> {
    let own = node.raw.config.others.iter().find(|(key, _)| key == Mention::FAIL_CALC);
    let sql = own.and_then(|(_, it)| scalar(it)).filter(|it| it != "count(*)");
    let parents = || node.parents.iter().map(|&it| it.into()).collect();
    Vec::from_iter(
        sql.map(|it| Mention::new(KeepReason::Setting, Mention::FAIL_CALC, it, parents())),
    )
}

fn unknown_settings(column: &DocumentedColumn) -> impl Iterator<Item = &(String, AnyJson)> {
    let settings = column.others.iter().chain(column.config.iter().flat_map(|it| &it.others));
    settings.filter(|(_, value)| **value == true || !all_texts(value).is_empty())
}

/// What a constraint says of another table, as SQL. Before dbt 1.9 that is in `expression`.
fn other_side(constraint: &Value) -> Vec<String> {
    let table = match (scalar(&constraint["to"]), scalar(&constraint["expression"])) {
        // dbt replaces the call with the table's name only when it compiles the model.
        (Some(call), _) if call.ends_with(')') => format!("references {{{{ {call} }}}}"),
        (Some(table), _) => format!("references {table}"),
        (None, Some(sql)) if constraint["type"] == "foreign_key" => format!("references {sql}"),
        (None, Some(sql)) => sql,
        (None, None) => return Vec::new(),
    };
    [vec![table], scalars(&constraint["to_columns"])].concat()
}

/// With the keys, since a setting may be a map from columns to anything.
pub(crate) fn all_texts(setting: &Value) -> Vec<String> {
    match setting {
        Value::Array(items) => items.iter().flat_map(all_texts).collect(),
        Value::Object(members) => {
            let filled = members.iter().filter(|(_, value)| !value.is_null());
            filled.flat_map(|(key, value)| [vec![key.clone()], all_texts(value)].concat()).collect()
        }
        other => scalars(other),
    }
}
