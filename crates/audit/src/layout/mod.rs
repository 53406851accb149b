//! The exports that can be read, each with its own names for the fields. `docs/logs.md` lists them.

mod bigquery;
mod clickhouse;
mod databricks;
mod fabric;
mod failure;
mod generic;
pub(crate) mod postgres;
mod postgres_line;
mod redshift;
mod search_path;
mod snowflake;
mod spec;
mod trino;

pub(crate) use bigquery::Statistics;
pub use bigquery::is_query_results;
use failure::failure;
pub(crate) use search_path::SearchPaths;
pub(crate) use spec::{Layout, Output};
use spec::{nothing_to_assemble, required, split_name};

use crate::row::{Field, Headings};

/// A layout that needs more fields comes before any that it could be taken for.
static LAYOUTS: [&Layout; 12] = [
    &bigquery::roll_up::LAYOUT,
    &bigquery::audit::LAYOUT,
    &bigquery::jobs::LAYOUT,
    &clickhouse::LAYOUT,
    &fabric::LAYOUT,
    &redshift::LAYOUT,
    &snowflake::LAYOUT,
    &databricks::LINEAGE,
    &databricks::HISTORY,
    &postgres::LAYOUT,
    &trino::LAYOUT,
    &generic::LAYOUT,
];

pub(crate) fn recognise(headings: &Headings) -> Option<&'static Layout> {
    LAYOUTS.into_iter().find(|layout| {
        let has = |wanted: &Field| {
            let mut paths = layout.fields.iter().filter(|(field, _)| field == wanted);
            paths.any(|(_, paths)| headings.find(paths).is_some())
        };
        layout.needs.iter().all(|group| group.iter().any(has))
    })
}
