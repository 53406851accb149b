//! The node's own columns that its settings name.

use lineage_core::{KeepReason, KeepSetting, NodeKind};
use serde_json::Value;

use crate::json::{Meta, irrelevant, scalars};
use crate::nodes::Node;

const SNAPSHOT_COLUMNS: [&str; 5] =
    ["dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted"];

pub(crate) fn of_settings(node: &Node) -> Vec<KeepSetting> {
    use KeepReason::*;
    let (raw, config) = (node.raw, &node.raw.config);
    let settings: [(_, &Value); _] = [
        (UniqueKey, &config.unique_key),
        (PartitionKey, &config.partition_by),
        (PartitionKey, &config.partitioned_by),
        (PartitionKey, &config.properties["partitioning"]),
        (PartitionKey, &config.event_time),
        (ClusterKey, &config.cluster_by),
        (ClusterKey, &config.clustered_by),
        (ClusterKey, &config.liquid_clustered_by),
        (ClusterKey, &config.zorder),
        (ClusterKey, &config.sort),
        (ClusterKey, &config.dist),
        (Setting, &config.indexes),
        (Setting, &config.incremental_predicates),
        (Setting, &config.merge_update_columns),
        (Setting, &config.pre_hook),
        (Setting, &config.post_hook),
        (Setting, &raw.constraints),
        (Setting, &raw.loaded_at_field),
    ];
    let mut keep_settings = Vec::new();
    let mut keep = |reason, names: Vec<String>| {
        keep_settings.extend(names.into_iter().map(|names| KeepSetting { reason, names }))
    };
    settings.into_iter().for_each(|(reason, setting)| keep(reason, column_texts(setting)));
    if node.kind == NodeKind::Snapshot {
        let renamed = config.snapshot_meta_column_names.as_object().into_iter().flatten();
        keep(SnapshotKey, renamed.flat_map(|(_, name)| scalars(name)).collect());
        keep(SnapshotKey, SNAPSHOT_COLUMNS.map(Into::into).into());
        keep(SnapshotKey, scalars(&config.updated_at));
        let compares_all = *config.strategy != "timestamp" && !config.check_cols.is_array();
        let all = || vec![KeepSetting::EVERY_COLUMN.into()];
        keep(SnapshotKey, if compares_all { all() } else { scalars(&config.check_cols) });
    }
    if [&raw.meta, &config.meta, &raw.source_meta].into_iter().any(says_keep) {
        keep(KeepList, vec![KeepSetting::EVERY_COLUMN.into()]);
    }
    let kept = raw.columns.iter().filter(|(_, it)| it.metas().any(says_keep));
    keep(
        KeepList,
        kept.map(|(key, column)| column.name.as_ref().unwrap_or(key).0.to_string()).collect(),
    );
    keep_settings
}

/// The parts of a setting whose layout we know, less those that cannot name its node's columns.
pub(crate) fn column_texts(setting: &Value) -> Vec<String> {
    match setting {
        Value::Array(items) => items.iter().flat_map(column_texts).collect(),
        Value::Object(parts) => {
            // A constraint or an index has a name of its own, but a partition's is a column's.
            let is_named = parts.contains_key("type") || parts.contains_key("columns");
            let is_key = setting["type"] == "foreign_key";
            let counts = |key: &str| match key {
                "name" => !is_named,
                "expression" => !is_key,
                _ => !irrelevant::in_setting(key),
            };
            let parts = parts.iter().filter(|(key, _)| counts(key));
            parts.flat_map(|(_, it)| column_texts(it)).collect()
        }
        other => scalars(other),
    }
}

/// `lineage: {keep: true}`, `lineage_keep: true` or `keep: true`. A reason counts as true.
fn says_keep(meta: &Meta) -> bool {
    [&meta.lineage["keep"], &meta.lineage_keep, &meta.keep].into_iter().any(|value| match value {
        Value::Null => false,
        Value::Bool(keep) => *keep,
        Value::String(word) => !["", "false", "no"].contains(&&*word.trim().to_lowercase()),
        _ => true,
    })
}
