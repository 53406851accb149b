//! Reads dbt artifacts into a [`lineage_core::Project`]. It resolves no SQL.
//!
//! An ingest calls [`read`], [`apply_state`], [`summarize_templates`] and [`keep_stored_sql`], in that
//! order.

mod aliases;
mod artifact_kind;
mod artifacts;
mod bindings;
mod build_costs;
mod build_settings;
mod calls;
mod columns;
mod diagnostics;
mod edited;
mod error;
mod hooks;
mod info;
mod jinja;
mod json;
mod keep_settings;
mod logic;
mod macros;
mod marks;
mod mentions;
mod meta;
mod nodes;
mod outdated;
mod project;
mod relation;
mod run;
mod secrets;
mod seeds;
mod semantics;
mod state;
mod storage;
mod stored;
mod synthetic;
mod templates;
mod unit_tests;
mod vars;

pub use artifact_kind::ArtifactKind;
pub use artifacts::{Artifacts, PROJECT_FILE, project_root};
pub use build_costs::read_builds;
pub use build_settings::{digest, is_yaml};
pub use edited::edited_model;
pub use error::DbtError;
pub use jinja::{RenderOptions, var_in};
pub use macros::undispatched;
pub use project::read;
pub use run::{Ending, PersistedDocs, Run, RunResult, read_run};
pub use state::apply_state;
pub use stored::{incomplete_nodes, keep_stored_sql, lost_macro};
pub use synthetic::{TestArgument, test_argument};
pub use templates::summarize_templates;
