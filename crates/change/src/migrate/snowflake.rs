//! Snowflake commits each DDL statement, so a table is changed as a clone and then swapped in.
//!
//! A clone has the keys, defaults, comments, clustering, tags and policies of its source.

use lineage_core::DdlOptions;

use super::engine::Engine;
use super::guard::none_in;

/// What a clone does not get from its source must be as the table's config says.
pub(super) fn guards(engine: &Engine, options: &DdlOptions) -> Vec<String> {
    let mut differences = vec!["table_owner <> CURRENT_ROLE()"];
    differences.extend((!options.is_permanent).then_some("is_transient = 'NO'"));
    differences.extend(options.cluster_keys.is_empty().then_some("clustering_key IS NOT NULL"));
    let differs = format!("{}\n    AND ({})", engine.rows_in("TABLES"), differences.join(" OR "));
    let is_referenced = format!(
        "{} WHERE (unique_constraint_schema, unique_constraint_name) IN\n    \
         (SELECT constraint_schema, constraint_name FROM {})",
        engine.information_schema("REFERENTIAL_CONSTRAINTS"),
        engine.rows_in("TABLE_CONSTRAINTS")
    );
    vec![
        engine.require(
            &[none_in(&differs)],
            "has another owner, or is permanent or clustered though its config does not say so. \
             Use the role that owns it, or correct the config.",
        ),
        engine.require(
            &[none_in(&is_referenced)],
            "is named by a foreign key. Drop that first, and add it again afterwards.",
        ),
    ]
}

/// dbt's tables are transient by default, and a transient table has no permanent clone.
pub(super) fn clone(engine: &Engine, copy: &Engine, options: &DdlOptions) -> String {
    let kind = if options.is_permanent { "TABLE" } else { "TRANSIENT TABLE" };
    format!("CREATE {kind} {} CLONE {} COPY GRANTS;", copy.name(), engine.name())
}

/// Snowflake cannot say which columns a key is on, so the keys are counted.
pub(super) fn require_same_keys(engine: &Engine, copy: &Engine) -> String {
    let [ours, theirs] = [engine, copy]
        .map(|it| format!("(SELECT COUNT(*) FROM {})", it.rows_in("TABLE_CONSTRAINTS")));
    engine.require(
        &[format!("{ours} =\n  {theirs}")],
        "would lose a key. Drop its clone and that key, and add the key again afterwards.",
    )
}

pub(super) fn swap(engine: &Engine, copy: &Engine) -> [String; 2] {
    [engine.alter(format!("SWAP WITH {}", copy.name())), format!("DROP TABLE {};", copy.name())]
}
