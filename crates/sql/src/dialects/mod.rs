//! The dialects, each in a file of its own with its list of built-in functions beside it.

mod bigquery;
mod clickhouse;
mod clickhouse_scripts;
mod clickhouse_syntax;
mod databricks;
mod databricks_scripts;
mod duckdb;
mod duckdb_pivot;
mod postgres;
mod prelude;
mod redshift;
mod snowflake;
mod trino;
mod tsql;
mod tsql_scripts;

use std::borrow::Cow;

use lineage_core::Dialect;

use crate::capabilities::Capabilities;

pub(crate) fn capabilities(dialect: Dialect) -> &'static Capabilities {
    match dialect {
        Dialect::BigQuery => &bigquery::BIGQUERY,
        Dialect::Databricks => &databricks::DATABRICKS,
        Dialect::DuckDb => &duckdb::DUCKDB,
        Dialect::Postgres => &postgres::POSTGRES,
        Dialect::Redshift => &redshift::REDSHIFT,
        Dialect::Snowflake => &snowflake::SNOWFLAKE,
        Dialect::Trino => &trino::TRINO,
        Dialect::ClickHouse => &clickhouse::CLICKHOUSE,
        Dialect::TSql => &tsql::TSQL,
    }
}

/// The name that the warehouse stores for one that was typed like this.
pub fn stored_name(dialect: Dialect, typed: &str, quoted: bool) -> Cow<'_, str> {
    capabilities(dialect).stored_name(typed, quoted)
}

/// Whether two stored names that differ only in letter case are different columns.
pub fn case_matters(dialect: Dialect) -> bool {
    capabilities(dialect).names.case_matters
}

/// `name` is in lower case, with dots between its parts.
pub fn is_built_in(name: &str, dialect: Dialect) -> bool {
    capabilities(dialect).is_built_in(name)
}
