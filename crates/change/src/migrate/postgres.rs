//! Carries what belongs to a view on PostgreSQL across its `DROP` and `CREATE`.
//!
//! The database writes the statements itself, so they also cover what dbt does not know of.

use lineage_core::Dialect::Postgres;
use lineage_core::TableName;

use super::engine::Engine;

/// Comes before the first of the views is dropped.
pub(super) fn save(views: &[&TableName]) -> String {
    let oid =
        |table| format!("to_regclass({})", Engine { dialect: Postgres, table }.name_as_text());
    let oids = Vec::from_iter(views.iter().copied().map(oid)).join(", ");
    save_where(&format!("v.oid IN ({oids})"))
}

/// The condition is on `v`, a row of `pg_class`.
pub(crate) fn save_where(condition: &str) -> String {
    format!("{}WHERE {condition};", include_str!("postgres_save.sql"))
}

/// Comes after the last of them is created.
pub(crate) fn restore() -> [String; 2] {
    [include_str!("postgres_restore.sql").trim_end().into(), "DROP TABLE lineage_saved;".into()]
}
