//! Pieces of SQL that migrations and rollbacks both print.

use lineage_core::Dialect::{self, *};
use lineage_core::{DdlOptions, NodeInfo, TableName};

/// It has a query of its own in the warehouse, so it cannot be cloned or altered as a table.
pub(crate) fn is_view(node: &NodeInfo) -> bool {
    matches!(node.materialized.as_deref(), Some("view" | "materialized_view" | "dynamic_table"))
}

/// The last part of `schema` is the schema's own name.
pub(crate) fn create_schema(dialect: Dialect, schema: &TableName) -> String {
    // These change only the database that the session is in.
    let is_local = matches!(dialect, Postgres | Redshift);
    let name = if is_local { dialect.quote(schema.table()) } else { schema.quoted(dialect) };
    format!("CREATE SCHEMA IF NOT EXISTS {name};")
}

/// A condition that every row of a BigQuery table meets, even one that requires a partition filter.
pub(crate) fn every_row(options: &DdlOptions) -> String {
    options.required_filter.as_ref().map_or("TRUE".into(), |it| {
        let column = BigQuery.quote(it);
        format!("{column} IS NULL OR {column} IS NOT NULL")
    })
}

pub(crate) fn string_literal(dialect: Dialect, text: &str) -> String {
    match dialect {
        Postgres | DuckDb | Trino => format!("'{}'", text.replace('\'', "''")),
        Snowflake | Redshift => format!("'{}'", text.replace('\\', r"\\").replace('\'', "''")),
        BigQuery | Databricks => {
            let text = text.replace('\\', r"\\").replace('\'', r"\'");
            // BigQuery ends a literal with its line.
            format!("'{}'", text.replace('\n', r"\n").replace('\r', r"\r"))
        }
    }
}
