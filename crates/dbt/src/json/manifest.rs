use std::io::BufRead;
use std::sync::Arc;

use itertools::Itertools;
use lineage_core::Interned;
use lineage_template::quoted_strings;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::artifact::{Artifact, Metadata};
use super::loose::{Seldom, code, members, nullable, scalar, texts, unless_empty};
use super::open::{Others, keep_others};
use super::semantics::{Element, MetricParams};
use super::{irrelevant, sections};
use crate::ArtifactKind;

/// Nodes by id. They are boxed because they are large, and a growing list would copy them.
type Section = Vec<(String, Box<RawNode>)>;

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct Manifest {
    #[serde(skip)]
    pub others: Others,
    #[serde(deserialize_with = "nullable")]
    pub metadata: Metadata,
    #[serde(deserialize_with = "members")]
    pub nodes: Section,
    #[serde(deserialize_with = "members")]
    pub sources: Section,
    #[serde(deserialize_with = "members")]
    pub exposures: Section,
    #[serde(deserialize_with = "members")]
    pub semantic_models: Section,
    #[serde(deserialize_with = "members")]
    pub metrics: Section,
    #[serde(deserialize_with = "members")]
    pub groups: Section,
    #[serde(deserialize_with = "members")]
    pub macros: Vec<(String, RawMacro)>,
    #[serde(deserialize_with = "members")]
    pub unit_tests: Section,
    #[serde(deserialize_with = "members")]
    pub functions: Section,
    #[serde(deserialize_with = "members")]
    pub saved_queries: Section,
    /// What is made of `others`.
    #[serde(skip)]
    pub unknown: Section,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RawMacro {
    pub original_file_path: Option<String>,
    #[serde(deserialize_with = "code")]
    pub macro_sql: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub depends_on: DependsOn,
}

/// An entry of any section. Each kind fills the fields that it has.
#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct RawNode {
    #[serde(skip)]
    pub others: Others,
    #[serde(deserialize_with = "nullable")]
    pub name: String,
    pub package_name: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub fqn: Vec<String>,
    pub version: Value,
    pub latest_version: Seldom,
    pub source_name: Option<String>,
    pub path: Option<String>,
    pub original_file_path: Option<String>,
    pub compiled_path: Option<String>,
    pub patch_path: Option<String>,
    pub description: Option<String>,
    pub tags: Value,
    pub group: Option<String>,
    pub owner: Value,
    #[serde(deserialize_with = "nullable")]
    pub meta: Meta,
    #[serde(deserialize_with = "nullable")]
    pub source_meta: Meta,
    #[serde(deserialize_with = "nullable")]
    pub config: Config,
    #[serde(deserialize_with = "unless_empty")]
    pub unrendered_config: Option<Box<CustomPlace>>,
    #[serde(deserialize_with = "nullable")]
    pub depends_on: DependsOn,
    #[serde(deserialize_with = "members")]
    pub columns: Vec<(Interned, DocumentedColumn)>,

    pub constraints: Value,
    pub loaded_at_field: Value,
    pub time_spine: Seldom,

    pub relation_name: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub alias: Option<String>,
    pub identifier: Option<String>,

    pub language: Option<String>,
    /// An object with a `name` and a `checksum`, but a unit test's is a string.
    pub checksum: Value,
    compiled: Option<bool>,
    #[serde(deserialize_with = "code")]
    compiled_code: Option<String>,
    #[serde(deserialize_with = "code")]
    compiled_sql: Option<String>,
    #[serde(deserialize_with = "code")]
    raw_code: Option<String>,
    #[serde(deserialize_with = "code")]
    raw_sql: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub extra_ctes: Vec<InjectedCte>,

    /// See [`crate::secrets`].
    #[serde(skip)]
    pub has_hidden_values: bool,

    // Generic tests.
    pub test_metadata: Option<TestMetadata>,
    pub column_name: Option<String>,
    pub attached_node: Option<String>,

    // Unit tests.
    pub given: Seldom,
    pub expect: Seldom,

    // Functions.
    pub arguments: Seldom,
    pub overloads: Seldom,

    // Saved queries.
    pub query_params: Seldom,
    pub exports: Seldom,

    // Semantic models.
    #[serde(deserialize_with = "nullable")]
    pub entities: Vec<Element>,
    #[serde(deserialize_with = "nullable")]
    pub measures: Vec<Element>,
    /// Old-style metrics have these too.
    #[serde(deserialize_with = "nullable")]
    pub dimensions: Vec<Element>,
    pub primary_entity: Option<String>,
    pub defaults: Value,

    // Metrics.
    #[serde(rename = "type")]
    pub metric_type: Option<String>,
    pub type_params: Option<Box<MetricParams>>,
    pub filter: Value,

    // Metrics before dbt 1.6.
    pub calculation_method: Option<String>,
    pub expression: Value,
    pub sql: Value,
    pub timestamp: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub filters: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct Config {
    #[serde(skip)]
    pub others: Others,
    enabled: Value,
    pub database: Seldom,
    pub schema: Seldom,
    pub materialized: Option<String>,
    pub tags: Value,
    pub group: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub meta: Meta,
    pub sql_header: Value,
    #[serde(rename = "pre-hook")]
    pub pre_hook: Value,
    #[serde(rename = "post-hook")]
    pub post_hook: Value,
    #[serde(rename = "where")]
    pub row_filter: Value,
    pub on_schema_change: Value,
    pub incremental_strategy: Seldom,
    pub full_refresh: Value,
    pub column_types: Value,
    pub contract: Value,
    pub grants: Seldom,
    pub persist_docs: Seldom,
    pub latest_version_pointer: Seldom,

    // Keys, as the adapters call them.
    pub unique_key: Seldom,
    pub partition_by: Seldom,
    pub partitioned_by: Seldom,
    pub properties: Seldom,
    pub event_time: Seldom,
    pub cluster_by: Value,
    pub clustered_by: Seldom,
    pub liquid_clustered_by: Value,
    pub zorder: Seldom,
    pub sort: Seldom,
    pub dist: Seldom,
    pub sort_type: Seldom,
    pub indexes: Seldom,
    pub incremental_predicates: Seldom,
    pub merge_update_columns: Seldom,

    // Snapshots.
    pub target_database: Seldom,
    pub target_schema: Seldom,
    pub strategy: Value,
    pub updated_at: Seldom,
    pub check_cols: Seldom,
    pub hard_deletes: Value,
    pub snapshot_meta_column_names: Seldom,

    // What a rollback repeats when it creates the table or view.
    pub table_format: Seldom,
    pub view_security: Seldom,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct Meta {
    #[serde(skip)]
    pub others: Others,
    pub owner: Seldom,
    pub lineage: Seldom,
    pub lineage_keep: Seldom,
    pub keep: Seldom,
    #[serde(alias = "forward-only")]
    pub forward_only: Seldom,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct DependsOn {
    #[serde(deserialize_with = "nullable")]
    pub nodes: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub macros: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct CustomPlace {
    pub database: Seldom,
    pub schema: Seldom,
    pub alias: Seldom,
    pub target_database: Seldom,
    pub target_schema: Seldom,
}

/// An ephemeral model, as `NAME as (SQL)`.
#[derive(Deserialize)]
pub(crate) struct InjectedCte {
    pub id: Option<String>,
    pub sql: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct TestMetadata {
    #[serde(deserialize_with = "nullable")]
    pub name: String,
    pub namespace: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub kwargs: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct DocumentedColumn {
    #[serde(skip)]
    pub others: Others,
    pub name: Option<Interned>,
    pub description: Option<Arc<str>>,
    pub data_type: Option<Interned>,
    pub quote: Option<bool>,
    pub constraints: Value,
    #[serde(deserialize_with = "texts")]
    tags: Vec<String>,
    /// A manifest has these two for every column, and nearly all are empty.
    #[serde(deserialize_with = "unless_empty")]
    meta: Option<Box<Meta>>,
    #[serde(deserialize_with = "unless_empty")]
    pub config: Option<Box<ColumnConfig>>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct ColumnConfig {
    #[serde(skip)]
    pub others: Others,
    #[serde(deserialize_with = "texts")]
    pub tags: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub meta: Meta,
}

keep_others!(Manifest, irrelevant::in_manifest);
keep_others!(RawNode, irrelevant::in_node);
keep_others!(Meta, irrelevant::in_meta);
keep_others!(Config, irrelevant::in_config);
keep_others!(DocumentedColumn, irrelevant::in_column);
keep_others!(ColumnConfig, irrelevant::in_column);

impl Manifest {
    /// The entries of every section that has nodes.
    pub fn sections(&self) -> impl Iterator<Item = &(String, Box<RawNode>)> {
        let tables = [&self.nodes, &self.sources, &self.functions];
        let semantic_layer = [&self.semantic_models, &self.metrics, &self.saved_queries];
        let others = [&self.exposures, &self.unit_tests, &self.unknown];
        [tables, semantic_layer, others].into_iter().flatten().flatten()
    }
}

impl Artifact for Manifest {
    const KIND: ArtifactKind = ArtifactKind::Manifest;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn parse_in_parallel(file: impl BufRead) -> Option<Self> {
        let (others, [nodes, sources]) = sections::parse(file)?;
        Some(Self { nodes, sources, ..others })
    }

    fn looks_right(&self) -> bool {
        self.metadata.adapter_type.is_some()
            || self.nodes.iter().any(|(_, node)| node.package_name.is_some())
    }
}

impl Config {
    /// The settings that are set, apart from `meta`, the hooks and those known to be irrelevant.
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value)> {
        macro_rules! fields {
            ($($name:ident)*) => { [$((stringify!($name), Value::clone(&self.$name))),*] };
        }
        let typed = fields!(
            enabled database schema tags on_schema_change incremental_strategy column_types contract
            grants persist_docs unique_key partition_by partitioned_by properties event_time
            cluster_by clustered_by liquid_clustered_by zorder sort dist sort_type indexes
            incremental_predicates merge_update_columns strategy updated_at check_cols table_format
            target_database target_schema
        );
        let renamed = [
            ("where", self.row_filter.clone()),
            ("materialized", self.materialized.clone().into()),
        ];
        let others = self.others.iter().map(|(key, value)| (&**key, value.clone()));
        typed.into_iter().chain(renamed).chain(others).filter(|(_, value)| !value.is_null())
    }
}

impl Meta {
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value)> {
        let others = self.others.iter().map(|(key, value)| (&**key, value));
        let all = [("owner", &*self.owner), ("keep", &self.keep)].into_iter().chain(others);
        all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, value.clone()))
    }
}

impl DocumentedColumn {
    pub fn tags(&self) -> Vec<String> {
        let configured = self.config.iter().flat_map(|it| &it.tags);
        self.tags.iter().chain(configured).sorted().dedup().cloned().collect()
    }

    pub fn metas(&self) -> impl Iterator<Item = &Meta> + Clone {
        self.meta.as_deref().into_iter().chain(self.config.iter().map(|it| &it.meta))
    }
}

impl RawNode {
    pub fn codes_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.raw_code, &mut self.raw_sql, &mut self.compiled_code, &mut self.compiled_sql]
            .into_iter()
            .flatten()
    }

    pub fn is_enabled(&self) -> bool {
        match &self.config.enabled {
            Value::Bool(enabled) => *enabled,
            Value::String(word) => !word.trim().eq_ignore_ascii_case("false"),
            _ => true,
        }
    }

    pub fn is_ephemeral(&self) -> bool {
        self.config.materialized.as_deref() == Some("ephemeral")
    }

    /// Blank text counts only if dbt says that it is the result of compiling.
    pub fn compiled(&self) -> Option<&str> {
        let sql = self.compiled_code.as_deref().or(self.compiled_sql.as_deref());
        sql.filter(|sql| self.compiled == Some(true) || !sql.trim().is_empty())
    }

    pub fn template(&self) -> Option<&str> {
        self.raw_code.as_deref().or(self.raw_sql.as_deref()).filter(|code| !code.is_empty())
    }

    /// `call` is such as `ref('orders')` or `source('raw', 'orders')`.
    pub fn is_referred_to_by(&self, call: &str) -> bool {
        let mut names = quoted_strings(call);
        let is_of_kind = match self.source_name.as_deref() {
            Some(source) => call.contains("source") && names.next() == Some(source),
            None => call.contains("ref"),
        };
        is_of_kind && names.any(|it| it.eq_ignore_ascii_case(&self.name))
    }

    pub fn version(&self) -> Option<String> {
        scalar(&self.version)
    }
}
