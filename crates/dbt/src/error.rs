use std::io;
use std::path::PathBuf;

use lineage_core::{Dialect, VariantNames};

use crate::ArtifactKind;

#[derive(Debug, thiserror::Error)]
pub enum DbtError {
    #[error("cannot read {path}: {cause}. {}", lineage_core::limits::remedy(cause))]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{path} does not exist. Run `dbt parse` in the project to write it")]
    NoManifest { path: PathBuf },
    #[error("{path} is cut short: its JSON stops before the end. {}", .expected.remedy())]
    Truncated { path: PathBuf, expected: ArtifactKind },
    #[error("{path} is not valid as {expected}: {cause}. {}", .expected.remedy())]
    Malformed { path: PathBuf, expected: ArtifactKind, cause: serde_json::Error },
    #[error("{path} is not {expected}: it holds {found}. {}", .expected.remedy())]
    WrongKind { path: PathBuf, expected: ArtifactKind, found: ArtifactKind },
    #[error(
        "{path} is for adapter `{}`, whose SQL dialect is not known. \
         Pass --dialect with the closest of {}",
        .adapter.as_deref().unwrap_or("unnamed"),
        Dialect::VARIANTS.join(", ")
    )]
    UnknownAdapter { path: PathBuf, adapter: Option<String> },
    #[error("{path} is not valid YAML: {cause}. Fix it, and run `dbt parse`")]
    BadSettings { path: PathBuf, cause: String },
    #[error("cannot read the vars: {cause}. Write them as for dbt, such as `{{region: eu}}`")]
    BadVars { cause: String },
    #[error(
        "there is no dbt manifest in {path}. Give --state the folder of production's manifest.json"
    )]
    NoState { path: PathBuf },
    #[error(
        "{path} is the manifest of `{found}`, not of `{expected}`. Give --state the production \
         artifacts of the same project"
    )]
    ForeignState { path: PathBuf, expected: String, found: String },
    #[error(
        "{path} is from `dbt {command}`, which builds and tests nothing. Give the results of \
         `dbt run`, `dbt build` or `dbt test`, copied before another command replaces them"
    )]
    NotARun { path: PathBuf, command: String },
    #[error(
        "{path} gives `{id}` the status `{status}`, which is not known. Use the file \
             as dbt wrote it, or upgrade lineage"
    )]
    UnknownStatus { path: PathBuf, id: String, status: String },
    #[error("{manifest} does not exist. Name the manifest of the same run with --manifest")]
    RunWithoutManifest { manifest: PathBuf },
    #[error(
        "{path} is from another project than {manifest}, which lacks most of its nodes, such as \
         `{example}`. Name the manifest of the same run with --manifest"
    )]
    ForeignRun { path: PathBuf, manifest: PathBuf, example: String },
}
