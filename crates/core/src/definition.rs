//! What was read from a project, before any SQL is resolved.
//!
//! The store keeps definitions beside the graph, so that a project can be resolved again when
//! another one changes, without its files.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::mention::has_marks_of;
use crate::{
    ArcStr, BiTool, Code, DdlOptions, Diagnostic, Dialect, InputFile, KeepReason, Mark, Mention,
    NodeInfo, Template, Templates, ThinVec, interned,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ProjectKind {
    Dbt,
    Sql,
    #[serde(rename = "lookml")]
    #[strum(serialize = "lookml")]
    LookMl,
    /// Dashboards, Looks and history from Looker's API.
    LookerContent,
    Superset,
    Metabase,
    Tableau,
    PowerBi,
}

impl ProjectKind {
    pub fn bi_tool(self) -> Option<BiTool> {
        match self {
            Self::Dbt | Self::Sql => None,
            Self::LookMl | Self::LookerContent => Some(BiTool::Looker),
            Self::Superset => Some(BiTool::Superset),
            Self::Metabase => Some(BiTool::Metabase),
            Self::Tableau => Some(BiTool::Tableau),
            Self::PowerBi => Some(BiTool::PowerBi),
        }
    }

    /// The endings of the files that people write for a BI tool. What a tool saves has none.
    pub fn bi_file_endings(self) -> &'static [&'static str] {
        match self {
            Self::LookMl => &["lkml", "lookml"],
            _ => &[],
        }
    }

    pub fn is_bi(self) -> bool {
        self.bi_tool().is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Project {
    /// A project replaces the earlier one of the same name.
    pub name: String,
    pub kind: ProjectKind,
    pub dialect: Dialect,
    /// The files that it was read from.
    pub inputs: Vec<InputFile>,
    /// The definitions are stored apart, because queries do not need them.
    #[serde(skip)]
    pub definitions: Vec<Definition>,
    /// Only some of the project's files were named, so the store keeps what it has of the others.
    #[serde(skip)]
    pub is_partial: bool,
    /// These are stored apart too, and are never exported.
    #[serde(skip)]
    pub templates: Option<Arc<Templates>>,
}

impl Project {
    /// The project without its definitions.
    pub fn header(&self) -> Self {
        let (name, inputs) = (self.name.clone(), self.inputs.clone());
        Self { name, inputs, definitions: Vec::new(), is_partial: false, templates: None, ..*self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Definition {
    /// Its node in the graph shares it.
    pub info: Arc<NodeInfo>,
    pub logic: Logic,
    /// The ids of the parents that the project declares.
    pub parents: Vec<String>,
    /// What the warehouse or the DDL says the table holds, in order.
    pub catalog: Option<Arc<[DeclaredColumn]>>,
    /// What the docs say. They may be incomplete, out of date or in another order.
    pub documented: Vec<DeclaredColumn>,
    /// The checksum changes whenever the file that the author edits does.
    pub checksum: Option<String>,
    /// What went wrong while reading it.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(rename = "holds", default, skip_serializing_if = "Vec::is_empty")]
    pub keep_settings: Vec<KeepSetting>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<Mention>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub build: BuildSettings,
    /// It is present if the node has Jinja to render.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<Box<Template>>,
}

impl Definition {
    pub fn info_mut(&mut self) -> &mut NodeInfo {
        Arc::make_mut(&mut self.info)
    }

    pub fn code(&self) -> Option<&Code> {
        if let Logic::Sql(code) = &self.logic { Some(code) } else { None }
    }

    /// Its code or else, while it is yet to be rendered, that code around an empty query.
    pub fn code_or_frame(&self) -> Option<&Code> {
        self.code().or_else(|| self.template.as_ref()?.frame.as_ref())
    }

    /// Its text, if it is one file of a BI tool.
    pub fn document(&self) -> Option<&str> {
        if let Logic::Document(text) = &self.logic { Some(text) } else { None }
    }
}

/// What dbt is told about a node that bears on changing its columns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildSettings {
    /// dbt's `on_schema_change` setting, which only an incremental model has.
    pub on_schema_change: Option<String>,
    pub has_contract: bool,
    /// How an incremental model or a snapshot takes new rows.
    pub strategy: Option<String>,
    /// Its `meta` says that changes are not to be backfilled.
    pub is_forward_only: bool,
    /// Its config has `full_refresh=false`.
    #[serde(skip_serializing_if = "is_default")]
    pub refuses_full_refresh: bool,
    /// The columns that have a `not_null` constraint.
    pub not_null: Vec<String>,
    /// The YAML file that describes it.
    pub properties: Option<String>,
    /// A digest of that YAML file's content, if the file was there to be read.
    pub properties_digest: Option<String>,
    /// The text of all the node's arguments, if it is a generic test.
    pub test_arguments: Option<String>,
    /// The project's own macros that it calls, and whose SQL may not show in what was compiled.
    pub macros: Vec<Macro>,
    /// Each macro that it calls, with a mark of that and of all that it calls in turn. The mark is
    /// 0 where those all come with dbt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<(String, u32)>,
    /// They are sorted. A store of format 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marks: Option<Vec<Mark>>,
    /// The names in the first line of a seed's file, if that file is the one that dbt parsed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub header: Vec<String>,
    pub unit_tests: Vec<UnitTestRows>,
    /// Each measure, dimension, entity or metric that it defines, with that definition on one line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub semantics: Vec<(String, String)>,
    /// Few nodes have any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ddl: Option<Box<DdlOptions>>,
    /// The texts in `meta` that its Jinja may read. They are dropped before it is stored.
    #[serde(skip)]
    pub meta: Vec<String>,
}

impl BuildSettings {
    pub fn ddl(&self) -> &DdlOptions {
        static NONE: LazyLock<DdlOptions> = LazyLock::new(DdlOptions::default);
        self.ddl.as_deref().unwrap_or(&NONE)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Macro {
    pub name: String,
    pub file: String,
    /// It may hold secrets, so it is never stored. An ingest turns it into the marks below.
    #[serde(skip)]
    pub template: String,
    /// A hook or the materialization calls it, so no render of the node's query shows its SQL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs_beside: bool,
    pub mark: u32,
    /// These hold a hash of each word, and of all the text, that the node's compiled SQL does not show.
    pub words: Vec<u32>,
    pub branches: Vec<u32>,
}

impl Macro {
    pub fn may_name(&self, column: &str) -> bool {
        has_marks_of(&self.words, column)
    }
}

/// Rows that a unit test gives for a node's table, or expects of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UnitTestRows {
    pub test: String,
    pub file: String,
    pub columns: Vec<String>,
    /// The rows are SQL, whose columns are only guessed, or the test overrides a macro or a var.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_have_other_columns: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A setting that needs some of the node's own columns.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeepSetting {
    pub reason: KeepReason,
    /// The setting's value, which is a column's name or SQL that names columns.
    pub names: String,
}

impl KeepSetting {
    pub const EVERY_COLUMN: &str = "*";
}

/// How a node gets its data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Logic {
    /// Nothing to resolve: a source, a seed or an exposure.
    #[default]
    None,
    Sql(Code),
    /// Code that we cannot read. The definition's diagnostics say why.
    Opaque,
    /// One file of a BI tool. Its nodes are known only once all files are resolved together.
    Document(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeclaredColumn {
    /// The name is as the warehouse stores it. In docs it is as typed, unless `quoted` is set.
    #[serde(deserialize_with = "interned::text")]
    pub name: ArcStr,
    pub quoted: bool,
    #[serde(default, deserialize_with = "interned::optional_text")]
    pub data_type: Option<ArcStr>,
    pub description: Option<ArcStr>,
    pub tags: ThinVec<String>,
}
