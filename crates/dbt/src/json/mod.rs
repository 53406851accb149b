//! The parts of dbt's JSON files that we use.
//!
//! A key that is known to be irrelevant is skipped without being allocated, and a manifest's other
//! keys are kept. Every key may be missing or null, and one whose type differs between versions of
//! dbt is an `AnyJson`.

mod any;
mod artifact;
mod catalog;
pub(crate) mod irrelevant;
mod loose;
mod manifest;
mod open;
mod run_results;
mod sections;
mod semantics;
mod unknown_sections;

pub(crate) use any::AnyJson;
pub(crate) use artifact::load;
pub(crate) use catalog::{Catalog, CatalogTable};
pub(crate) use loose::{items, scalar, scalars, trimmed};
pub(crate) use manifest::{
    CustomPlace, DocumentedColumn, Manifest, Meta, RawMacro, RawNode, TestMetadata,
};
pub(crate) use run_results::RunResults;
pub(crate) use semantics::{Element, MetricParams};
