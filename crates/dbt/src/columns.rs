//! A node's columns, according to the catalog and to the docs.

use std::sync::Arc;

use lineage_core::{DeclaredColumn, Dialect, Interned, NamePart, NodeKind, TableName};
use rustc_hash::FxHashMap;

use crate::json::{Catalog, CatalogTable, DocumentedColumn, trimmed};
use crate::nodes::{Node, Nodes};

/// Finds a node's entry, even in a catalog from another run.
pub(crate) struct CatalogIndex<'a> {
    dialect: Dialect,
    by_id: FxHashMap<&'a str, &'a CatalogTable>,
    by_name: ByName<'a>,
    /// Under the names that the manifest gives the seeds, which may not be the catalog's.
    seeds: ByName<'a>,
}

#[derive(Default)]
struct ByName<'a>(FxHashMap<String, Vec<(TableName, &'a CatalogTable)>>);

impl<'a> CatalogIndex<'a> {
    pub fn new(catalog: &'a Catalog, nodes: &Nodes) -> Self {
        let mut by_id = FxHashMap::default();
        let mut by_name = ByName::default();
        let entries = catalog.nodes.iter().chain(&catalog.sources);
        for (id, table) in entries.filter(|(_, table)| !table.columns.is_empty()) {
            by_id.insert(id.as_str(), table);
            let place = &table.metadata;
            let parts = [&place.database, &place.schema, &place.name];
            by_name.insert(TableName::new(parts.into_iter().flatten()), table);
        }
        let mut seeds = ByName::default();
        for seed in nodes.all().iter().filter(|node| node.kind == NodeKind::Seed) {
            if let (Some(relation), Some(table)) = (&seed.relation, by_id.get(seed.id)) {
                seeds.insert(relation.stored.clone(), table);
            }
        }
        Self { dialect: nodes.dialect, by_id, by_name, seeds }
    }

    pub fn table(&self, node: &Node) -> Option<&'a CatalogTable> {
        let name = &node.relation.as_ref()?.stored;
        let of_seed =
            || self.seeds.find(name, self.dialect).filter(|_| node.kind == NodeKind::Source);
        let by_id = self.by_id.get(node.id).copied();
        by_id.or_else(|| self.by_name.find(name, self.dialect)).or_else(of_seed)
    }

    pub fn columns(&self, table: &CatalogTable) -> Arc<[DeclaredColumn]> {
        // BigQuery lists struct fields as if they were columns; their parent's type has them too.
        let is_field =
            |it: &DeclaredColumn| self.dialect == Dialect::BigQuery && it.name.contains('.');
        match table.columns.iter().any(is_field) {
            true => table.columns.iter().filter(|it| !is_field(it)).cloned().collect(),
            false => Arc::clone(&table.columns),
        }
    }
}

impl<'a> ByName<'a> {
    fn key(name: &TableName) -> String {
        let schema_and_table = &name.parts()[name.parts().len().saturating_sub(2)..];
        schema_and_table.join(".").to_lowercase()
    }

    fn insert(&mut self, name: TableName, table: &'a CatalogTable) {
        self.0.entry(Self::key(&name)).or_default().push((name, table));
    }

    /// It gives nothing if the name could be that of several tables.
    fn find(&self, name: &TableName, dialect: Dialect) -> Option<&'a CatalogTable> {
        let case_counts = dialect.traits().table_case_matters;
        let mut found = self.0.get(&Self::key(name))?.iter().filter(|(other, _)| {
            if case_counts { name.is_spelled_like(other) } else { name.may_be(other) }
        });
        let (first, table) = found.next()?;
        found.all(|(other, _)| other.may_be(first)).then_some(table)
    }
}

pub(crate) fn documented(node: &Node) -> Vec<DeclaredColumn> {
    node.raw.columns.iter().map(|(key, column)| documented_column(key, column)).collect()
}

fn documented_column(key: &Interned, column: &DocumentedColumn) -> DeclaredColumn {
    let typed = &column.name.as_ref().unwrap_or(key).0;
    let (name, quoted) = match NamePart::enclosed(typed, &['"', '`']) {
        Some((name, "")) => (name.unescaped().into(), true),
        _ => (typed.clone(), column.quote == Some(true)),
    };
    DeclaredColumn {
        name,
        quoted,
        data_type: trimmed(column.data_type.as_ref().map(|it| &it.0)),
        description: trimmed(column.description.as_ref()),
        tags: column.tags(),
    }
}
