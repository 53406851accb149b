use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::{Diagnostic, DiagnosticCode, TableName};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum NodeKind {
    #[default]
    Model,
    Source,
    Seed,
    Snapshot,
    Analysis,
    Test,
    Exposure,
    SemanticModel,
    Metric,
    SavedQuery,
    /// A hook of a whole dbt run, or a macro that `dbt run-operation` may run.
    Operation,
    /// A kind that a later dbt has. It may need any column of its parents.
    Other,
    /// A function or a procedure. Whoever calls it needs all that it reads.
    Function,
    /// A table that some SQL reads or declares, but that nothing here builds.
    Table,
    /// A BI tool's named set of fields over a table.
    #[serde(rename = "view")]
    #[strum(serialize = "view")]
    Dataset,
    /// A query that a BI tool defines, for a dataset to be over.
    DerivedTable,
    /// Datasets that are joined, for charts to choose fields from.
    Explore,
    Dashboard,
    /// A saved chart that stands by itself.
    #[serde(rename = "look")]
    #[strum(serialize = "look")]
    Chart,
    /// A file of a BI tool that has diagnostics of its own.
    #[serde(rename = "lookml_file")]
    #[strum(serialize = "lookml_file")]
    BiFile,
}

impl NodeKind {
    pub fn is_bi(self) -> bool {
        use NodeKind::*;
        match self {
            Dataset | DerivedTable | Explore | Dashboard | Chart | BiFile => true,
            Model | Source | Seed | Snapshot | Analysis | Test | Exposure | SemanticModel
            | Metric | SavedQuery | Operation | Other | Function | Table => false,
        }
    }

    /// Whether such a node only uses tables, and has nothing built for others to read.
    pub fn is_consumer(self) -> bool {
        use NodeKind::*;
        matches!(self, Exposure | SemanticModel | Metric | SavedQuery | Operation | Other)
    }

    pub fn is_chart_or_dashboard(self) -> bool {
        matches!(self, Self::Dashboard | Self::Chart)
    }
}

/// How much of a node's lineage is known. Partial and opaque nodes may depend on any column of
/// their parents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Status {
    #[default]
    Resolved,
    /// Some names could not be bound.
    Partial,
    /// There is no usable SQL.
    Opaque,
}

/// What a project says about a node, whatever its SQL turns out to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeInfo {
    pub id: String,
    pub kind: NodeKind,
    /// dbt's name. A source's is its table's, and versions of a model share one.
    pub name: String,
    /// What to call it in a report: `source.table` for a source, `name.v2` for a version.
    pub label: String,
    pub package: String,
    /// dbt's fully qualified name: package, folders, a source's source, name, version.
    pub fqn: Vec<String>,
    pub relation: Option<TableName>,
    /// Other names by which a query may reach it, such as dbt's view over a model's latest version.
    /// A function has no relation, and this holds the name that it is called by.
    /// For a dashboard, each is its tool's key and an id that a log may give it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<TableName>,
    /// The file that its author edits, relative to the project.
    pub file: Option<String>,
    pub materialized: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub tags: Vec<String>,
    /// The size of its table, where the catalog has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_bytes: Option<u64>,
}

impl NodeInfo {
    /// How a table is materialized if no export says whether it is a view.
    pub const MAY_BE_VIEW: &str = "relation";
    /// How an analysis is materialized if it is a table's policy or key.
    pub const SETTING: &str = "setting";
    /// How an analysis is materialized if the warehouse may run it unasked, as it does a trigger.
    pub const AUTOMATIC: &str = "automatic";

    /// Its relation, and then its aliases.
    pub fn table_names(&self) -> impl Iterator<Item = &TableName> + Clone {
        self.relation.iter().chain(&self.aliases)
    }

    pub fn is_materialized(&self, how: &str) -> bool {
        self.materialized.as_deref() == Some(how)
    }

    /// Each dotted part of each of its names, in lower case. Whatever names it ends with one of them.
    pub fn words(&self) -> BTreeSet<String> {
        let table = self.relation.as_ref().map(TableName::table);
        let names = [&self.id, &self.name, &self.label].into_iter().chain(&self.fqn);
        let parts = names.map(String::as_str).chain(table).flat_map(|it| it.split('.'));
        let version = self.fqn.last_chunk::<2>().filter(|[name, _]| *name == self.name);
        let version = version.map(|it| it.join("_"));
        parts.chain(version.as_deref()).map(str::to_lowercase).collect()
    }

    /// Whether the node holds its own rows, so that reading it reads nothing behind it.
    pub fn is_stored(&self) -> bool {
        matches!(self.materialized.as_deref(), Some("table" | "incremental" | "snapshot" | "seed"))
    }

    /// Whether the node is known only by its table's name, from SQL or an export and not from dbt.
    pub fn is_of_warehouse(&self) -> bool {
        self.id.starts_with("table.")
    }

    /// dbt pastes its SQL into its children's, and builds nothing for it.
    pub fn is_ephemeral(&self) -> bool {
        self.materialized.as_deref() == Some("ephemeral")
    }

    /// Whether jobs of its own build it.
    pub fn has_builds(&self) -> bool {
        matches!(self.kind, NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed)
            && !self.is_ephemeral()
    }

    /// Whether a build adds to the node's table instead of replacing it.
    pub fn keeps_rows(&self) -> bool {
        matches!(self.materialized.as_deref(), Some("incremental" | "snapshot"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[derive(Serialize, Deserialize)]
pub struct Node {
    /// It leaves out empty fields, which only JSON can read back.
    #[serde(skip)]
    pub info: Arc<NodeInfo>,
    pub project: String,
    pub status: Status,
    /// Its rows of [`crate::LineageRows::columns`], struct fields included.
    pub columns: Range<u32>,
    /// False when it may have columns beyond the ones listed.
    pub columns_complete: bool,
    /// It is absent if the node has no Jinja to render.
    pub render_status: Option<crate::RenderStatus>,
    /// Why our render is not what dbt compiled, as a clause.
    pub render_difference: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Node {
    pub fn info_mut(&mut self) -> &mut NodeInfo {
        Arc::make_mut(&mut self.info)
    }

    /// What `--strict` fails on. A Python model, or a procedural routine, is opaque whatever its
    /// author does, so it passes.
    pub fn has_gaps(&self) -> bool {
        let passes = |code| matches!(code, DiagnosticCode::NotSql | DiagnosticCode::HiddenReads);
        self.diagnostics.iter().any(|found| found.code.is_gap() && !passes(found.code))
    }

    /// Whether it is a view or a routine that may read any table.
    pub fn hides_reads(&self) -> bool {
        self.diagnostics.iter().any(|it| it.code == DiagnosticCode::HiddenReads)
    }

    /// Whether it is a test that keeps its failing rows in a table, which people may read.
    pub fn stores_failures(&self) -> bool {
        self.info.kind == NodeKind::Test && !self.info.aliases.is_empty()
    }

    /// Whether it comes from a dbt package that the project has installed.
    pub fn is_installed(&self) -> bool {
        let package = &self.info.package;
        !package.is_empty() && *package != self.project && self.bi_tool().is_none()
    }

    /// dbt gives the path of an installed package's file from that package's own folder.
    pub fn path_in_project(&self, file: &str) -> String {
        match self.is_installed() {
            true => format!("dbt_packages/{}/{file}", self.info.package),
            false => file.into(),
        }
    }

    /// Why this node may read any column of its parents, if it may.
    pub fn unknown_reason(&self) -> Option<&str> {
        if self.info.kind == NodeKind::Exposure {
            return Some("an exposure names no columns");
        }
        let gap = || self.diagnostics.iter().find(|diagnostic| diagnostic.code.is_gap());
        (self.status != Status::Resolved)
            .then(|| gap().map_or("its SQL is not fully resolved", |gap| gap.message.as_str()))
    }
}
