//! The numbers by which the parts of a graph point to each other.

use serde::{Deserialize, Serialize};

/// A position in [`crate::LineageRows::nodes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
pub struct NodeId(pub u32);

/// A position in [`crate::LineageRows::columns`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[derive(Serialize, Deserialize)]
pub struct ColumnId(pub u32);

/// A position in [`crate::LineageRows::edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeId(pub u32);
