//! The columns of one node of the graph and what they use, before anything is numbered.

use std::sync::Arc;

use lineage_core::{Diagnostic, KeepReason, Status};

use crate::column_tree::ColumnTree;
use crate::{Certainty, Field, FilterValue, Name, OpenColumns, Schema, TableRead, Use};

#[derive(Default)]
pub struct ResolvedNode {
    pub status: Status,
    pub diagnostics: Vec<Diagnostic>,
    pub tree: ColumnTree,
    /// What its children see.
    pub schema: Arc<Schema>,
    /// Where any further column comes from.
    pub open: Vec<OpenColumns>,
    /// What a use's `table` is a position in. Each key is a node.
    pub tables: Vec<TableRead>,
    /// Auxiliary uses and mentions.
    pub other_uses: Vec<Use>,
    /// Its own columns that the SQL cannot do without.
    pub kept_columns: Vec<(usize, KeepReason)>,
    pub positional: Vec<Use>,
    pub filter_values: Vec<FilterValue>,
    /// Nodes that SQL which could not be read may read.
    pub guessed_parents: Vec<usize>,
    /// A hook of its own changes another node's table, or copies its rows to some other table.
    pub writes_elsewhere: bool,
}

impl ResolvedNode {
    pub fn from_schema(schema: Arc<Schema>) -> Self {
        let mut tree = ColumnTree::default();
        for column in &schema.columns {
            tree.add(None, column.name.clone(), column.ty.clone());
        }
        Self { tree, schema, ..Self::default() }
    }

    /// Where a column that the SQL does not list comes from.
    pub fn uses_of_unlisted(&self, name: &Name) -> Vec<Use> {
        let candidates: Vec<_> =
            self.open.iter().filter(|open| !open.except.contains(name)).collect();
        let least = if candidates.len() > 1 { Certainty::Uncertain } else { Certainty::Sure };
        let pass_on = |source: &Use| {
            let path =
                source.path.iter().chain(source.fieldwise.then_some(name)).cloned().collect();
            Use { path, certainty: source.certainty.max(least), ..source.clone() }
        };
        candidates.into_iter().flat_map(|open| &open.uses).map(pass_on).collect()
    }

    pub fn publish_schema(&mut self, complete: bool) {
        let field = |&column: &usize| Field {
            name: self.tree.columns[column].name.clone(),
            ty: self.tree.columns[column].ty.clone(),
        };
        self.schema = Arc::new(Schema::new(self.tree.top.iter().map(field).collect(), complete));
    }

    pub fn takes_rows_of(&self, node: usize) -> bool {
        self.tables.iter().any(|table| table.key == Some(node) && table.takes_rows)
    }

    pub fn all_uses(&self) -> impl Iterator<Item = &Use> {
        self.tree.columns.iter().flat_map(|column| &column.uses).chain(&self.other_uses)
    }
}
