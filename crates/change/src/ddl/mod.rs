//! Everything that depends on the warehouse, with one file for each engine.
//!
//! An engine's file fills in an [`Engine`]. No field has a default, so the compiler lists what a
//! new engine must decide. No other code of this crate asks which dialect it has.

pub(crate) mod engine;
pub(crate) mod table_sql;

mod bigquery;
mod clickhouse;
mod databricks;
mod duckdb;
mod postgres;
mod redshift;
mod snowflake;
mod trino;
mod tsql;

use lineage_core::Dialect;

pub(crate) fn engine_of(dialect: Dialect) -> &'static engine::Engine {
    match dialect {
        Dialect::BigQuery => &bigquery::ENGINE,
        Dialect::Databricks => &databricks::ENGINE,
        Dialect::DuckDb => &duckdb::ENGINE,
        Dialect::Postgres => &postgres::ENGINE,
        Dialect::Redshift => &redshift::ENGINE,
        Dialect::Snowflake => &snowflake::ENGINE,
        Dialect::Trino => &trino::ENGINE,
        Dialect::ClickHouse => &clickhouse::ENGINE,
        Dialect::TSql => &tsql::ENGINE,
    }
}
