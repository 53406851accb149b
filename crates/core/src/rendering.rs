//! What came of rendering one node's Jinja.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::Diagnostic;
use crate::mention::has_marks_of;

/// How our render of a template compares with what dbt compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum RenderStatus {
    Same,
    /// They are the same only if the parents' tables are missing or out of date, so ours is used.
    Unbuilt,
    /// They differ, so dbt's SQL is used.
    #[default]
    Different,
    /// dbt did not compile it, so ours is used.
    Uncompiled,
    /// dbt did not compile it, and we could not render it.
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Rendering {
    pub status: RenderStatus,
    /// Why the two differ, as a clause.
    pub difference: Option<String>,
    /// dbt's query, where the code has ours.
    pub compiled: Option<String>,
    /// When the code's own SQL runs, if that is not a full build of the chosen target.
    pub condition: Option<String>,
    pub branches: Vec<Branch>,
    /// Every branch that can run was rendered and resolved, so nothing has to be guessed.
    pub is_whole: bool,
    /// Its hooks are among the branches, and do nothing that those do not show.
    pub has_all_hooks: bool,
    /// The template asks for a table's columns, so its SQL may change with them.
    pub adapts: bool,
    /// The tables beyond its parents that it asks about, which the graph does not show.
    pub asked_tables: BTreeSet<AskedTable>,
    /// A literal in the code's own SQL is masked, since it may be from `env_var`.
    pub is_masked: bool,
    /// What is unknown about it, for an export that cannot be rendered again.
    pub gaps: Vec<Diagnostic>,
    /// The positions, among the project's, of the macros and the vars that it used.
    pub macros: Vec<u32>,
    pub vars: Vec<u32>,
    /// The sorted hashes of the words in branches that no render took, and of the
    /// columns that the template looks for without naming them in its SQL.
    pub unrendered: Vec<u32>,
    /// A hash of the text of those branches.
    pub unrendered_mark: u32,
    /// In some branch, an unknown value stands where any column could.
    pub may_name_any: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AskedTable {
    /// The last part of its name, in lower case. It is absent if that could be any.
    pub name: Option<String>,
    /// It is one of the project's, so a render shows what the template makes of it.
    pub is_found: bool,
}

/// SQL that dbt can run for a node, beside or in place of the SQL that it compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Branch {
    pub kind: BranchKind,
    /// When it runs, such as `is_incremental()`. A full build of the chosen target has none.
    pub condition: Option<String>,
    pub sql: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchKind {
    /// The node's own query, as it is under another condition.
    Query,
    /// A query that the template runs, as through `run_query`.
    SideQuery,
    Hook,
}

impl Rendering {
    /// This starts a `difference`, and what is not known follows it.
    pub const UNKNOWN_NAMES: &str = "names in its SQL depend on ";

    /// Whether rendering it again gives what dbt would.
    pub fn is_trusted(&self) -> bool {
        !matches!(self.status, RenderStatus::Different | RenderStatus::Failed)
    }

    /// Whether names in its SQL come from something that only dbt can know, such as a query.
    pub fn has_unknown_names(&self) -> bool {
        !self.gaps.is_empty()
            || self.difference.iter().any(|it| it.starts_with(Self::UNKNOWN_NAMES))
    }

    pub fn may_name(&self, column: &str) -> bool {
        self.may_name_any || (!self.unrendered.is_empty() && has_marks_of(&self.unrendered, column))
    }
}

/// This is written in place of a value that is not known.
pub const UNKNOWN: &str = "__unknown__";
