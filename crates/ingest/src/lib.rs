//! From paths to a published snapshot. It knows nothing of terminals or HTTP.
//!
//! `inputs` recognises what each path holds and reads it, `projects` merges that with what the
//! store has, and `transaction` resolves it, counts the logs and publishes all or nothing.

mod bi_files;
mod error;
mod export;
mod inputs;
mod listings;
mod projects;
mod run_results;
mod transaction;

pub use error::IngestError;
pub use inputs::{Inputs, ReadOptions, dbt_manifest, read};
pub use lineage_audit::{BadRow, FileReport};
pub use lineage_dbt::RenderOptions;
pub use lineage_dbt::edited_model;
pub use lineage_sql_files::export_as_ddl;
pub use lineage_usage::LogSummary;
pub use transaction::{Ingested, Mode, ingest, only_dialect};
