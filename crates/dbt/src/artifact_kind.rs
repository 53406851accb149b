//! Telling dbt's JSON files from each other, and from other JSON, by content.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use lineage_core::text;
use serde::Deserialize;

const HEAD_BYTES: u64 = 4096;

/// The keys that come first once a formatter has sorted an artifact, which buries its metadata.
const LEADING_KEYS: [&str; 7] =
    ["child_map", "disabled", "docs", "errors", "args", "elapsed_time", "nodes"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum ArtifactKind {
    #[strum(to_string = "a dbt manifest")]
    Manifest,
    #[strum(to_string = "a dbt catalog")]
    Catalog,
    #[strum(to_string = "dbt run results")]
    RunResults,
    #[strum(to_string = "other JSON")]
    Other,
}

impl ArtifactKind {
    /// Usually reads only the start of the file, so a truncated artifact is still recognised.
    pub fn of(path: &Path) -> io::Result<Self> {
        let head = text::opening(path, HEAD_BYTES)?;
        let Some(members) = head.trim_start().strip_prefix('{') else { return Ok(Self::Other) };
        if let Some((_, after)) = members.split_once("\"dbt_schema_version\"") {
            return Ok(after.split('"').nth(1).map_or(Self::Other, Self::from_schema));
        }
        if !members.split('"').nth(1).is_some_and(|key| LEADING_KEYS.contains(&key)) {
            return Ok(Self::Other);
        }

        #[derive(Deserialize)]
        struct Artifact {
            metadata: serde_json::Value,
        }
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?));
        let metadata = Artifact::deserialize(&mut json).map(|it| it.metadata).unwrap_or_default();
        Ok(metadata["dbt_schema_version"].as_str().map_or(Self::Other, Self::from_schema))
    }

    /// From a URL that ends like `dbt/manifest/v12.json`. The version does not matter.
    pub(crate) fn from_schema(url: &str) -> Self {
        let kind =
            url.split('/').map(|step| step.trim_end_matches('\\')).find_map(|step| match step {
                "manifest" => Some(Self::Manifest),
                "catalog" => Some(Self::Catalog),
                "run-results" => Some(Self::RunResults),
                _ => None,
            });
        kind.unwrap_or(Self::Other)
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Catalog => {
                "Write it again with `dbt docs generate` (on dbt v2, `dbt compile \
                 --write-catalog`), or remove it"
            }
            Self::RunResults => "Give the run_results.json of `dbt run`, `dbt build` or `dbt test`",
            _ => "Run `dbt parse` and use the manifest.json that it writes",
        }
    }
}
