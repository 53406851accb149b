//! From paths to a graph: recognises inputs, reads them as projects, and resolves all projects
//! together. From logs, it counts usage. It knows nothing of terminals, HTTP or the store.

mod build;
mod error;
mod export;
mod files;
mod inputs;
pub mod jinja;
mod logs;
mod looker_files;
mod mentions;
pub mod outdated;
mod projects;
mod schemas;
mod side_queries;
mod sketch;
mod sql_project;
pub mod template;
pub mod unread;

pub use build::{Altered, Memory, Progress, Relinked, Snippet, build, relink};
pub use error::PipelineError;
pub use inputs::{Inputs, ReadOptions, dbt_manifest, read};
pub use lineage_audit::{BadRow, FileReport};
pub use lineage_looker::{Settings as LookerSettings, fields_in as looker_fields_in};
pub use logs::{History, LogOptions, LogSummary, ingest_logs};
pub use projects::{Merge, merge, needed_of, without};
pub use schemas::schema_of;
pub use sql_project::export_as_ddl;
