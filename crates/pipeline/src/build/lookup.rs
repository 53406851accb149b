//! The catalog that one node's SQL is resolved against.

use std::cell::RefCell;
use std::sync::Arc;

use lineage_core::{Bindings, TableName};
use lineage_sql::{Catalog, Schema, Table};

use super::universe::Universe;

pub(super) struct Lookup<'a> {
    pub universe: &'a Universe<'a>,
    pub node: usize,
    pub bindings: &'a Bindings<'a>,
    /// What each node's children see, once it is resolved.
    pub schemas: &'a [Option<Arc<Schema>>],
    /// What the node sees of its own table.
    pub own: &'a dyn Fn() -> Arc<Schema>,
    /// The nodes that the SQL reads but that are not resolved yet.
    pub awaited: RefCell<Vec<usize>>,
}

impl Lookup<'_> {
    fn table(&self, node: usize) -> Table {
        let schema = match &self.schemas[node] {
            _ if node == self.node => (self.own)(),
            Some(schema) => Arc::clone(schema),
            None => {
                self.awaited.borrow_mut().push(node);
                Arc::default()
            }
        };
        Table { key: node, schema }
    }

    fn bound(&self, name: &TableName, inlined: bool) -> Option<usize> {
        let binding = self.bindings.best(name, inlined)?;
        self.universe.find(self.universe.entries[self.node].project, &binding.node)
    }
}

impl Catalog for Lookup<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        let nodes = self
            .bound(name, false)
            .map_or_else(|| self.universe.tables_called(name), |node| vec![node]);
        nodes.into_iter().map(|node| self.table(node)).collect()
    }

    fn inlined(&self, cte: &str) -> Option<Table> {
        Some(self.table(self.bound(&TableName::new([cte]), true)?))
    }
}
