//! The entries of sections that a later dbt may add.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::loose::scalar;
use super::{Manifest, RawNode};

impl Manifest {
    /// Makes a node of each such entry that refers to any, by its id or by `ref` or `source`.
    pub fn adopt_unknown_sections(&mut self) {
        let mut adopted = Vec::new();
        for (section, content) in &self.others {
            let ids: FxHashSet<&str> = self.sections().map(|(id, _)| &**id).collect();
            for (key, entry) in entries(content) {
                let texts = strings(entry);
                let is_parent = |it: &&str| ids.contains(it) || it.starts_with("model.");
                let parents = texts.iter().copied().chain([&*key]).filter(is_parent);
                let mut node = Box::<RawNode>::default();
                node.depends_on.nodes = parents.map(Into::into).collect();
                for (id, other) in self.nodes.iter().chain(&self.sources) {
                    let is_call = |it: &&str| other.is_referred_to_by(it);
                    let is_listed = |it: &Value| it["name"] == *other.name;
                    let mut listed = entry["refs"].as_array().into_iter().flatten();
                    let is_named = texts.iter().any(is_call) || listed.any(is_listed);
                    node.depends_on.nodes.extend(is_named.then(|| id.clone()));
                }
                node.name = scalar(&entry["name"]).unwrap_or_else(|| key.clone());
                node.package_name = scalar(&entry["package_name"]);
                node.original_file_path = scalar(&entry["original_file_path"]);
                let is_id = entry["depends_on"].is_object() && !ids.contains(&*key);
                let id = if is_id && key.contains('.') { key } else { format!("{section}.{key}") };
                adopted.extend((!node.depends_on.nodes.is_empty()).then_some((id, node)));
            }
        }
        self.unknown = adopted;
    }
}

fn entries(section: &Value) -> Vec<(String, &Value)> {
    match section {
        Value::Object(entries) => entries.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => items.iter().zip(1..).map(|(it, n)| (n.to_string(), it)).collect(),
        _ => Vec::new(),
    }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(members) => members.values().flat_map(strings).collect(),
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        other => other.as_str().into_iter().collect(),
    }
}
