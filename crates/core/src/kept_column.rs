//! Columns that a node needs although their values may feed nothing.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::{ColumnId, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum KeepReason {
    /// dbt's `meta` says to keep it, whether or not the node is in use.
    KeepList,
    UniqueKey,
    PartitionKey,
    ClusterKey,
    SnapshotKey,
    /// Another setting names it, such as a hook or an index.
    Setting,
    /// A constraint is on it, or another node's foreign key points to it.
    Constraint,
    /// DISTINCT, or a set operation that compares whole rows.
    Distinct,
    GroupingKey,
    /// Columns that come through a star are paired by position.
    Position,
    /// Its expression decides how many rows there are, as `unnest` does.
    RowCount,
    /// Another part of the query calls it by its alias.
    Alias,
    /// The template names it where the compiled SQL does not.
    UncompiledJinja,
}

/// For as long as `node` is in use, removing `column` would break it or change its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeptColumn {
    pub node: NodeId,
    /// The column may be another node's. There is none where the keep-list has the whole node, or
    /// where the node's hook writes another table.
    pub column: Option<ColumnId>,
    pub reason: KeepReason,
}
