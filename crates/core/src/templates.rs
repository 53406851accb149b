//! What a dbt project's Jinja needs to be rendered again, without the project's files.

use serde::{Deserialize, Serialize};

use crate::{Code, Mark};

/// What all of a project's templates share. Macros and vars may hold secrets, so the store keeps
/// only those that nodes reach, and nothing shows or exports them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Templates {
    /// dbt's name for the adapter, such as `postgres`.
    pub adapter: String,
    pub dbt_version: String,
    /// The root project's name.
    pub project: String,
    /// The chosen target's name, if it is known.
    pub target: Option<String>,
    /// What the profile says of that target, such as its `schema`. No credential is among these.
    pub target_settings: Vec<(String, String)>,
    pub macros: Vec<MacroDefinition>,
    /// Of those that apply to a node, the last wins.
    pub vars: Vec<Var>,
    /// Each macro namespace that `dispatch` configures, with its search order.
    pub dispatch: Vec<(String, Vec<String>)>,
    /// The packages whose dbt_project.yml was read, so that their vars are known.
    pub configured: Vec<String>,
    /// All that `ref`, `source` and `function` can give, sorted by id.
    pub relations: Vec<Referable>,
    /// `on-run-start` and `on-run-end`, each with the marks of the root project's hooks of that kind.
    pub run_hooks: Vec<(String, Vec<Mark>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct MacroDefinition {
    pub package: String,
    /// As the manifest has it, so that of a generic test starts with `test_`.
    pub name: String,
    /// The path within its package.
    pub file: String,
    /// How many lines of the file come before it, if the file was read.
    pub lines_before: Option<u32>,
    /// It comes with dbt or with the adapter.
    pub is_built_in: bool,
    /// Only hooks call it, so its text is not stored.
    #[serde(skip)]
    pub is_for_hooks: bool,
    /// The whole block, from `{% macro … %}` to its end.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Var {
    pub name: String,
    /// The package whose nodes see it. Without one, all nodes do.
    pub scope: Option<String>,
    /// The package whose dbt_project.yml sets it. One from `--vars` has none.
    pub set_by: Option<String>,
    /// A template that gives the value. A string is its own template, and any other value is
    /// written as `{{ return(['a', 1]) }}`. It is absent if no node read the var.
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Referable {
    /// It starts with the kind, as in `model.shop.orders`.
    pub id: String,
    pub package: String,
    pub name: String,
    /// The source that a source's table is in.
    pub source: Option<String>,
    pub version: Option<String>,
    /// It has a version, and a `ref` with none means another.
    pub is_superseded: bool,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub identifier: String,
    /// What `{{ ref(…) }}` writes. For an ephemeral model, it is the name of its CTE.
    pub sql: String,
    pub materialized: Option<String>,
}

impl Templates {
    pub fn relation(&self, id: &str) -> Option<&Referable> {
        self.relations.get(self.relations.binary_search_by_key(&id, |it| &it.id).ok()?)
    }
}

/// What one node's Jinja reads of the node itself. The template is its code's `source`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Template {
    /// These three are Jinja's dict literals, or empty. They have only the keys that the node's
    /// templates name. A key whose value is not known has `__unknown__` as that value.
    pub config: String,
    pub model: String,
    /// The arguments of a generic test.
    pub arguments: String,
    /// The node's code with an empty query, for as long as it has no SQL.
    pub frame: Option<Code>,
    /// Its SQL is from an earlier compile, when its parents may have had other columns.
    pub has_borrowed_sql: bool,
    /// Its template, or a macro or a var that this leads to, has `env_var`.
    pub may_read_environment: bool,
    /// It is the root project's, and its template or a macro goes through the nodes of `graph`.
    pub reads_graph: bool,
    /// dbt put values of `env_var` in its settings, or in an ephemeral model within its SQL.
    pub has_hidden_values: bool,
    /// Each hook's kind and template. They may hold secrets, so they are never stored.
    #[serde(skip)]
    pub hooks: Vec<(&'static str, String)>,
}
