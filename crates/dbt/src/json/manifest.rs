use std::io::BufRead;
use std::sync::Arc;

use itertools::Itertools;
use lineage_core::{ArcStr, Interned, ThinVec};
use lineage_template::quoted_strings;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::any::AnyJson;
use super::artifact::{Artifact, Metadata};
use super::loose::{code, members, nullable, scalar, texts, unless_empty};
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
    pub version: AnyJson,
    pub latest_version: AnyJson,
    pub source_name: Option<String>,
    pub path: Option<String>,
    pub original_file_path: Option<String>,
    pub compiled_path: Option<String>,
    pub patch_path: Option<String>,
    pub description: Option<String>,
    pub tags: AnyJson,
    pub group: Option<String>,
    pub owner: AnyJson,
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

    pub constraints: AnyJson,
    pub loaded_at_field: AnyJson,
    pub time_spine: AnyJson,

    pub relation_name: Option<String>,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub alias: Option<String>,
    pub identifier: Option<String>,

    pub language: Option<String>,
    pub checksum: Checksum,
    compiled: Option<bool>,
    #[serde(deserialize_with = "code")]
    compiled_code: Option<Arc<String>>,
    #[serde(deserialize_with = "code")]
    compiled_sql: Option<Arc<String>>,
    #[serde(deserialize_with = "code")]
    raw_code: Option<ArcStr>,
    #[serde(deserialize_with = "code")]
    raw_sql: Option<ArcStr>,
    #[serde(deserialize_with = "nullable")]
    pub extra_ctes: ThinVec<InjectedCte>,

    /// See [`crate::secrets`].
    #[serde(skip)]
    pub has_hidden_values: bool,

    // Generic tests.
    pub test_metadata: Option<Box<TestMetadata>>,
    pub column_name: Option<String>,
    pub attached_node: Option<String>,

    // Unit tests.
    pub given: AnyJson,
    pub expect: AnyJson,

    // Functions.
    pub arguments: AnyJson,
    pub overloads: AnyJson,

    // Saved queries.
    pub query_params: AnyJson,
    pub exports: AnyJson,

    // Semantic models.
    #[serde(deserialize_with = "nullable")]
    pub entities: ThinVec<Element>,
    #[serde(deserialize_with = "nullable")]
    pub measures: ThinVec<Element>,
    /// Old-style metrics have these too.
    #[serde(deserialize_with = "nullable")]
    pub dimensions: ThinVec<Element>,
    pub primary_entity: Option<String>,
    pub defaults: AnyJson,

    // Metrics.
    #[serde(rename = "type")]
    pub metric_type: Option<String>,
    pub type_params: Option<Box<MetricParams>>,
    pub filter: AnyJson,

    // Metrics before dbt 1.6.
    pub calculation_method: Option<String>,
    pub expression: AnyJson,
    pub sql: AnyJson,
    pub timestamp: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub filters: ThinVec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct Config {
    #[serde(skip)]
    pub others: Others,
    enabled: AnyJson,
    pub database: AnyJson,
    pub schema: AnyJson,
    pub materialized: Option<String>,
    pub tags: AnyJson,
    pub group: Option<String>,
    #[serde(deserialize_with = "nullable")]
    pub meta: Meta,
    pub sql_header: AnyJson,
    #[serde(rename = "pre-hook")]
    pub pre_hook: AnyJson,
    #[serde(rename = "post-hook")]
    pub post_hook: AnyJson,
    #[serde(rename = "where")]
    pub row_filter: AnyJson,
    pub on_schema_change: AnyJson,
    pub incremental_strategy: AnyJson,
    pub full_refresh: AnyJson,
    pub column_types: AnyJson,
    pub contract: AnyJson,
    pub grants: AnyJson,
    pub persist_docs: AnyJson,
    pub latest_version_pointer: AnyJson,

    // Keys, as the adapters call them.
    pub unique_key: AnyJson,
    pub partition_by: AnyJson,
    pub partitioned_by: AnyJson,
    pub properties: AnyJson,
    pub event_time: AnyJson,
    pub cluster_by: AnyJson,
    pub clustered_by: AnyJson,
    pub liquid_clustered_by: AnyJson,
    pub zorder: AnyJson,
    pub sort: AnyJson,
    pub dist: AnyJson,
    pub sort_type: AnyJson,
    pub indexes: AnyJson,
    pub incremental_predicates: AnyJson,
    pub merge_update_columns: AnyJson,

    // Snapshots.
    pub target_database: AnyJson,
    pub target_schema: AnyJson,
    pub strategy: AnyJson,
    pub updated_at: AnyJson,
    pub check_cols: AnyJson,
    pub hard_deletes: AnyJson,
    pub snapshot_meta_column_names: AnyJson,

    // What a rollback repeats when it creates the table or view.
    pub table_format: AnyJson,
    pub view_security: AnyJson,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, remote = "Self")]
pub(crate) struct Meta {
    #[serde(skip)]
    pub others: Others,
    pub owner: AnyJson,
    pub lineage: AnyJson,
    pub lineage_keep: AnyJson,
    pub keep: AnyJson,
    #[serde(alias = "forward-only")]
    pub forward_only: AnyJson,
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
    pub database: AnyJson,
    pub schema: AnyJson,
    pub alias: AnyJson,
    pub target_database: AnyJson,
    pub target_schema: AnyJson,
}

/// A unit test's is a mere string, and has neither part.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Checksum {
    /// How it was made, such as `sha256`.
    pub method: Option<String>,
    pub sum: Option<String>,
}

impl From<Value> for Checksum {
    fn from(value: Value) -> Self {
        Self { method: scalar(&value["name"]), sum: scalar(&value["checksum"]) }
    }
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
    pub description: Option<ArcStr>,
    pub data_type: Option<Interned>,
    pub quote: Option<bool>,
    pub constraints: AnyJson,
    #[serde(deserialize_with = "texts")]
    tags: ThinVec<String>,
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
    pub tags: ThinVec<String>,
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
            ("where", Value::clone(&self.row_filter)),
            ("materialized", self.materialized.clone().into()),
        ];
        let others = self.others.iter().map(|(key, value)| (&**key, Value::clone(value)));
        typed.into_iter().chain(renamed).chain(others).filter(|(_, value)| !value.is_null())
    }
}

impl Meta {
    pub fn entries(&self) -> impl Iterator<Item = (&str, Value)> {
        let others = self.others.iter().map(|(key, value)| (&**key, &**value));
        let all = [("owner", &*self.owner), ("keep", &self.keep)].into_iter().chain(others);
        all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, value.clone()))
    }
}

impl DocumentedColumn {
    pub fn tags(&self) -> ThinVec<String> {
        let configured = self.config.iter().flat_map(|it| &it.tags);
        self.tags.iter().chain(configured).sorted().dedup().cloned().collect()
    }

    pub fn metas(&self) -> impl Iterator<Item = &Meta> + Clone {
        self.meta.as_deref().into_iter().chain(self.config.iter().map(|it| &it.meta))
    }
}

impl RawNode {
    pub fn edit_code(&mut self, edit: impl Fn(&str) -> String) {
        let templates = [&mut self.raw_code, &mut self.raw_sql].into_iter().flatten();
        templates.for_each(|it| *it = edit(it).into());
        let queries = [&mut self.compiled_code, &mut self.compiled_sql].into_iter().flatten();
        queries.for_each(|it| *it = edit(it).into());
    }

    pub fn is_enabled(&self) -> bool {
        match &*self.config.enabled {
            Value::Bool(enabled) => *enabled,
            Value::String(word) => !word.trim().eq_ignore_ascii_case("false"),
            _ => true,
        }
    }

    pub fn is_ephemeral(&self) -> bool {
        self.config.materialized.as_deref() == Some("ephemeral")
    }

    /// Blank text counts only if dbt says that it is the result of compiling.
    pub fn shared_compiled(&self) -> Option<&Arc<String>> {
        let sql = self.compiled_code.as_ref().or(self.compiled_sql.as_ref());
        sql.filter(|sql| self.compiled == Some(true) || !sql.trim().is_empty())
    }

    pub fn compiled(&self) -> Option<&str> {
        self.shared_compiled().map(|it| it.as_str())
    }

    pub fn shared_template(&self) -> Option<&ArcStr> {
        self.raw_code.as_ref().or(self.raw_sql.as_ref()).filter(|code| !code.is_empty())
    }

    pub fn template(&self) -> Option<&str> {
        self.shared_template().map(ArcStr::as_str)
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
