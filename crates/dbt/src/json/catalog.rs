use std::io::BufRead;
use std::sync::Arc;

use lineage_core::{ArcStr, DeclaredColumn, Interned};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::artifact::{Artifact, Metadata};
use super::loose::{members, nullable, scalar, trimmed};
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
    /// They are in the table's order.
    #[serde(deserialize_with = "columns")]
    pub columns: Arc<[DeclaredColumn]>,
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
struct CatalogColumn {
    name: Option<Interned>,
    #[serde(rename = "type")]
    data_type: Option<Interned>,
    /// Some adapters write it as a decimal.
    index: Option<f64>,
    comment: Option<ArcStr>,
}

fn columns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[DeclaredColumn]>, D::Error> {
    let mut columns: Vec<(Interned, CatalogColumn)> = members(deserializer)?;
    columns.sort_by_key(|(_, column)| column.index.map_or(i64::MAX, |index| index as i64));
    let declared = |(key, column): (Interned, CatalogColumn)| DeclaredColumn {
        name: column.name.unwrap_or(key).0,
        data_type: trimmed(column.data_type.as_ref().map(|it| &it.0)),
        description: trimmed(column.comment.as_ref()),
        ..DeclaredColumn::default()
    };
    Ok(columns.into_iter().map(declared).collect())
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
