//! Keys inside JSON, VARIANT, SUPER and map values, and the values that models filter on.
//!
//! A key is a dotted path, such as `plan.tier`. Arrays add nothing to it, and the empty key is the
//! whole value.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::{ColumnId, Edge, NodeId, text};

/// What becomes of the keys inside a value that is read. The least dependence comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum KeyFlow {
    /// None of them matters, as in `payload is not null`.
    Ignored,
    /// The result is the value, so each key is still there under its own name.
    Kept,
    /// The result may depend on any of them.
    #[default]
    Mixed,
}

/// A read of one key. Where there are any between two columns, they are all that the ordinary
/// edges between those stand for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyEdge {
    pub key: String,
    pub edge: Edge,
}

/// A string that a node's filters or conditions compare a column with, or a key inside that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FilterValue {
    pub column: ColumnId,
    pub key: String,
    pub value: String,
    pub node: NodeId,
}

/// What is left of `key` below `outer`, if it is that key or lies inside it. Case is ignored.
pub fn key_within<'a>(key: &'a str, outer: &str) -> Option<&'a str> {
    let mut rest = key;
    for wanted in outer.split('.').filter(|_| !outer.is_empty()) {
        let (first, later) = rest.split_once('.').unwrap_or((rest, ""));
        rest = text::eq_ignore_case(first, wanted).then_some(later)?;
    }
    Some(rest)
}

/// Either part may be empty.
pub fn joined_key(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() { "" } else { "." };
    [outer, dot, inner].concat()
}
