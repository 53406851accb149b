//! The lineage of one query or script, in words.

use std::collections::BTreeSet;

/// Sources are spelled `table.column.field`, and sorted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct QuerySummary {
    /// The table that is written.
    pub target: Option<String>,
    pub columns: Vec<ColumnSummary>,
    pub auxiliary: BTreeSet<String>,
    pub mentioned: BTreeSet<String>,
    /// Every source that the SQL asks for by name.
    pub named: BTreeSet<String>,
    /// Sources whose name could belong to another table.
    pub uncertain: BTreeSet<String>,
    /// The tables that rows are taken from.
    pub rows_from: BTreeSet<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ColumnSummary {
    /// `*` stands for columns that cannot be listed.
    pub name: String,
    pub direct: BTreeSet<String>,
    pub indirect: BTreeSet<String>,
    /// The fields of a struct that the SQL builds.
    pub fields: Vec<ColumnSummary>,
}
