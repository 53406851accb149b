// Helpers outside `#[test]` functions fail a test by panicking too.
#![allow(clippy::unwrap_used, clippy::panic)]

mod aliases;
mod bank;
mod catalog;
mod files;
mod generic_tests;
mod models;
mod partial_builds;
mod sample;
mod semantic_layer;
mod snapshots;
