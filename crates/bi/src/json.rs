//! JSON as the tree that YAML is read into, and the reverse, so that one reader serves for both.

use lineage_edit::yaml::Node;
use serde_json::Value;

/// Every value in it gets this line.
pub(crate) fn tree(value: &Value, line: u32) -> Node {
    match value {
        Value::Null => Node::default(),
        Value::String(text) => Node::scalar(line, text.clone()),
        Value::Array(items) => Node::list(line, items.iter().map(|it| tree(it, line)).collect()),
        Value::Object(members) => {
            // How a tile looks is most of a dashboard, and names no field that its query does not.
            let members = members.iter().filter(|(key, _)| *key != "vis_config");
            let pairs = members.map(|(key, it)| [Node::scalar(line, key.clone()), tree(it, line)]);
            Node::mapping(line, pairs.flatten().collect())
        }
        other => Node::scalar(line, other.to_string()),
    }
}

/// Gives text that holds JSON as that JSON, and anything else as it is.
pub(crate) fn unpacked(node: &Node) -> Node {
    match serde_json::from_str(node.text()) {
        Ok(json @ (Value::Array(_) | Value::Object(_))) => tree(&json, node.line),
        _ => node.clone(),
    }
}

/// The text under a key, unless it is empty.
pub(crate) fn filled(node: &Node, key: &str) -> Option<String> {
    Some(node.text_at(key)).filter(|it| !it.is_empty()).map(Into::into)
}

/// Only a plain scalar may be a number or a boolean.
pub(crate) fn value(node: &Node) -> Value {
    let entry = |(key, it): (&Node, &Node)| (key.text().to_owned(), value(it));
    let plain = || serde_json::from_str(node.text()).ok().filter(|_| node.is_plain());
    match node {
        _ if node.is_null() => Value::Null,
        _ if node.is_mapping() => node.merged_entries().into_iter().rev().map(entry).collect(),
        _ if node.is_collection() => node.list_items().iter().map(value).collect(),
        _ => plain().unwrap_or_else(|| node.text().into()),
    }
}

/// Anything but an array has none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// It is empty for anything but a string.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Only keys count, since a log or a schema export may have any word as a column's name.
pub(crate) fn has_key(json: &str, key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    json.split(quoted.as_str()).skip(1).any(|after| after.trim_start().starts_with(':'))
}
