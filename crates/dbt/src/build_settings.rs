//! The settings that bear on changing a node's columns, and the YAML file that has them.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use lineage_core::{BuildSettings, Definition, Dialect, NodeKind};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::info::{original_file, tidy_path};
use crate::json::{CatalogTable, RawNode, items, scalar, scalars};
use crate::nodes::Node;

pub(crate) fn of(node: &Node, table: Option<&CatalogTable>, dialect: Dialect) -> BuildSettings {
    let (raw, config) = (node.raw, &node.raw.config);
    let is_incremental = config.materialized.as_deref() == Some("incremental");
    let on_change = || scalar(&config.on_schema_change).unwrap_or("ignore".into());
    // A patch's path is `package://path`.
    let patch = raw.patch_path.as_deref().and_then(|it| it.rsplit("://").next()).map(tidy_path);
    let test = raw.test_metadata.as_ref().filter(|_| node.kind == NodeKind::Test);
    let arguments = test.map(|test| {
        let own = test.kwargs.iter().filter(|(name, _)| *name != "model").map(|(_, value)| value);
        own.chain([&*config.row_filter]).map(|it| it.to_string().replace("\\n", " ")).join(" ")
    });
    BuildSettings {
        on_schema_change: is_incremental.then(on_change),
        has_contract: config.contract["enforced"] == true,
        strategy: scalar(&config.strategy)
            .or(scalar(&config.incremental_strategy).filter(|_| is_incremental)),
        is_forward_only: [&raw.meta, &config.meta]
            .iter()
            .any(|it| is_true(&it.forward_only) || is_true(&it.lineage["forward_only"])),
        refuses_full_refresh: *config.full_refresh == false,
        not_null: not_null(raw),
        properties: patch.or_else(|| original_file(raw).filter(|it| is_yaml(it))),
        test_arguments: arguments,
        semantics: crate::semantics::of(node.kind, raw),
        ddl: Some(crate::storage::of(raw, table, dialect))
            .filter(|it| *it != Default::default())
            .map(Box::new),
        ..BuildSettings::default()
    }
}

fn is_true(value: &Value) -> bool {
    *value == true || value.as_str().is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

fn not_null(raw: &RawNode) -> Vec<String> {
    let among = |all| items(all).iter().filter(|it| it["type"] == "not_null");
    let columns = raw.columns.iter().filter(|(_, it)| among(&it.constraints).next().is_some());
    let of_columns = columns.map(|(key, it)| it.name.as_ref().unwrap_or(key).0.to_string());
    of_columns.chain(among(&raw.constraints).flat_map(|it| scalars(&it["columns"]))).collect()
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yml") || path.ends_with(".yaml")
}

/// The same whatever the line ends, which a checkout may change.
pub fn digest(content: &[u8]) -> String {
    let plain: Vec<u8> = content.iter().copied().filter(|&byte| byte != b'\r').collect();
    format!("{:x}", md5::compute(plain))
}

/// A manifest has no checksum of a YAML file, so one is taken now.
pub(crate) fn add_digests(definitions: &mut [Definition], project: &str, root: &Path) {
    let mut digests: FxHashMap<String, Option<String>> = FxHashMap::default();
    for definition in definitions.iter_mut().filter(|it| it.info.package == project) {
        let Some(file) = definition.build.properties.clone() else { continue };
        let read = |file: &String| fs::read(root.join(file)).ok().map(|it| digest(&it));
        definition.build.properties_digest = digests.entry(file).or_insert_with_key(read).clone();
    }
}
