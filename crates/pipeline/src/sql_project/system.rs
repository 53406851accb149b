//! The engine's own objects, which an export lists beside the user's.

use lineage_core::{Dialect, TableName};

/// Only names that the engine reserves count, so a user's schema called `system` stays.
pub(super) fn is_system(name: &TableName, dialect: Dialect) -> bool {
    let name = name.to_lowercase();
    let (database, schema) = match name.qualifiers() {
        [] => return false,
        [schema] => ("", &**schema),
        [.., database, schema] => (&**database, &**schema),
    };
    matches!(schema, "information_schema" | "pg_catalog")
        || match dialect {
            Dialect::Postgres | Dialect::Redshift => schema.starts_with("pg_"),
            Dialect::Snowflake => database == "snowflake",
            Dialect::Databricks | Dialect::Trino | Dialect::DuckDb => database == "system",
            _ => false,
        }
}
