//! What decides a node's data, although no query of the node shows it.

use serde::{Deserialize, Serialize};

use crate::mention::fnv;

/// It has a hash in place of the text, which may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mark {
    pub kind: MarkKind,
    pub name: String,
    pub hash: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    /// A setting such as a seed's `delimiter`, or one that a custom materialization reads.
    Setting,
    /// The project's override of a macro with which dbt builds a table.
    Override,
    /// A function that the node calls, and that one of the project's hooks or macros creates.
    Function,
    /// A macro that the body of such a function calls.
    Macro,
    /// A var that a hook, such a function or the custom schema reads.
    Var,
    /// The node's custom schema, database and alias, as they are written.
    Place,
    /// What that gives as the custom schema and database, which may depend on the target.
    Schema,
    /// The project's `generate_schema_name` or the like.
    NamingMacro,
    /// The text of an `on-run-start` or `on-run-end` hook, or of a macro that it calls.
    Script,
}

impl Mark {
    /// The text's layout does not count.
    pub fn new(kind: MarkKind, name: &str, text: &str) -> Self {
        Self { kind, name: name.into(), hash: fnv(text.split_whitespace().flat_map(str::bytes)) }
    }
}
