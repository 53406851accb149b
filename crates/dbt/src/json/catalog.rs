use std::io::BufRead;
use std::sync::Arc;

use lineage_core::Interned;
use serde::Deserialize;
use serde_json::Value;

use super::artifact::{Artifact, Metadata};
use super::loose::{members, nullable, scalar};
use super::sections;
use crate::ArtifactKind;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Catalog {
    #[serde(deserialize_with = "nullable")]
    metadata: Metadata,
    #[serde(deserialize_with = "members")]
    pub nodes: Vec<(String, CatalogTable)>,
    #[serde(deserialize_with = "members")]
    pub sources: Vec<(String, CatalogTable)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CatalogTable {
    #[serde(deserialize_with = "nullable")]
    pub metadata: TableMetadata,
    #[serde(deserialize_with = "members")]
    pub columns: Vec<(Interned, CatalogColumn)>,
    #[serde(deserialize_with = "nullable")]
    stats: Stats,
}

/// What the adapters call a table's size in bytes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    num_bytes: Value,
    bytes: Value,
    size: Value,
}

impl CatalogTable {
    pub fn stored_bytes(&self) -> Option<u64> {
        let Stats { num_bytes, bytes, size } = &self.stats;
        let stated = [num_bytes, bytes, size].into_iter().filter(|stat| stat["include"] != false);
        let number = |text: String| text.trim_end_matches("bytes").trim().parse::<f64>().ok();
        stated.filter_map(|stat| number(scalar(&stat["value"])?)).next().map(|bytes| bytes as u64)
    }
}

#[derive(Default, Deserialize)]
pub(crate) struct TableMetadata {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: Option<String>,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct CatalogColumn {
    pub name: Option<Interned>,
    #[serde(rename = "type")]
    pub data_type: Option<Interned>,
    /// Some adapters write it as a decimal.
    pub index: Option<f64>,
    pub comment: Option<Arc<str>>,
}

impl Artifact for Catalog {
    const KIND: ArtifactKind = ArtifactKind::Catalog;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn parse_in_parallel(file: impl BufRead) -> Option<Self> {
        let (others, [nodes, sources]) = sections::parse(file)?;
        Some(Self { nodes, sources, ..others })
    }

    fn looks_right(&self) -> bool {
        self.nodes.iter().chain(&self.sources).any(|(_, table)| table.metadata.name.is_some())
    }
}
