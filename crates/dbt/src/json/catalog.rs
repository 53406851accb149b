use serde::Deserialize;

use super::loose::{members, nullable};
use super::{Artifact, Metadata};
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
    pub columns: Vec<(String, CatalogColumn)>,
}

#[derive(Default, Deserialize)]
pub(crate) struct TableMetadata {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct CatalogColumn {
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub data_type: Option<String>,
    /// Some adapters write it as a decimal.
    pub index: Option<f64>,
    pub comment: Option<String>,
}

impl Artifact for Catalog {
    const KIND: ArtifactKind = ArtifactKind::Catalog;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn looks_right(&self) -> bool {
        self.nodes.iter().chain(&self.sources).any(|(_, table)| table.metadata.name.is_some())
    }
}
