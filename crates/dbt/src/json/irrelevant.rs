//! The keys that are known to need no column. Any other key that is not read may name one.
//!
//! A key that has a field in `manifest` must not be listed here, or it would be skipped.

macro_rules! keys {
    ($(#[$doc:meta])* $name:ident: $($key:literal)+) => {
        $(#[$doc])*
        pub(crate) fn $name(key: &str) -> bool {
            matches!(key, $($key)|+)
        }
    };
}

keys! { in_manifest: "docs" "disabled" "selectors" "parent_map" "child_map" "group_map" }

keys! { in_meta: "description" "docs" }

keys! {
    in_node:
    "unique_id" "resource_type" "created_at" "root_path" "build_path" "deferred" "defer_relation"
    "extra_ctes_injected" "index" "file_key_name" "config_call_dict"
    "unrendered_config_call_dict" "unrendered_database" "unrendered_schema" "docs" "doc_blocks"
    "label" "metadata" "source_description" "loader" "quoting" "access" "contract"
    "deprecation_date" "static_analysis" "static_analysis_off_reason" "materialized" "enabled"
    "node_relation" "returns" "url" "maturity"
    // `depends_on` has these too.
    "refs" "sources" "metrics" "functions"
    // dbt infers it from constraints, which are read, and from tests, which keep nothing.
    "primary_key"
}

keys! {
    in_config:
    "alias" "catalog" "catalog_name"
    "project" "dataset" "quoting" "quote_columns" "docs" "description"
    "labels" "resource_tags" "databricks_tags" "query_tag" "access" "grant_access_to"
    "on_configuration_change" "on_error" "batch_size" "lookback" "begin"
    "concurrent_batches" "static_analysis" "schema_origin" "dbt-osmosis"
    // Where and how a table is stored or built.
    "file_format" "format" "table_type" "location" "location_root" "external_volume"
    "base_location_root" "base_location_subpath" "kms_key_name" "tmp_relation_type"
    "snowflake_warehouse" "databricks_compute" "target_lag" "refresh_mode" "initialize" "schedule"
    "max_staleness" "on_table_exists"
    // Python models and functions.
    "packages" "imports" "python_version" "submission_method" "config_keys_used"
    "config_keys_defaults" "meta_keys_used" "meta_keys_defaults" "volatility" "runtime_version"
    "entry_point"
    // Tests.
    "severity" "warn_if" "error_if" "limit" "store_failures" "store_failures_as"
}

keys! {
    in_column:
    "docs" "doc_blocks" "tests" "data_tests" "test" "policy_tags" "databricks_tags" "persist_docs"
    // The semantic model that dbt makes of these is read.
    "granularity" "dimension" "entity"
}

keys! {
    /// Within a setting whose layout we know, such as `partition_by` or `external`.
    in_setting:
    "type" "data_type" "granularity" "range" "description" "meta" "transaction" "index"
    "warn_after" "error_after" "build_after" "location" "file_format" "format" "row_format"
    // A foreign key's other side is no column of this node.
    "to" "to_columns"
}
