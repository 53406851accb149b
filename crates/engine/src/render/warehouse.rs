//! What a template finds when it asks the warehouse for a table's columns.

use std::sync::Arc;

use lineage_core::{DeclaredColumn, Dialect, Referable};
use lineage_sql::{Field, Goal, Name, Schema, Type, resolve};
use lineage_template::Warehouse;

use crate::catalog::NodeCatalog;

/// The columns that a node's table had when dbt may have compiled its children, by the node's id.
pub type BuiltTables<'a> = &'a (dyn Fn(&str) -> Option<Arc<Schema>> + Sync);

/// Every table as a build of the project would leave it.
pub(crate) struct Inferred<'a> {
    pub catalog: NodeCatalog<'a>,
    pub dialect: Dialect,
    /// A source that a catalog does not list has no table.
    pub has_catalog: bool,
}

impl Warehouse for Inferred<'_> {
    fn columns(&self, relation: &Referable) -> Option<Arc<Schema>> {
        let nodes = self.catalog.nodes;
        let schema = nodes.with_id(&relation.id).map(|it| nodes.schema(it)).unwrap_or_default();
        (schema.complete || !self.has_catalog || relation.source.is_none()).then_some(schema)
    }

    fn columns_of_query(&self, sql: &str) -> Option<Schema> {
        let resolution = resolve(sql, self.dialect, &self.catalog, Goal::Model);
        let is_known = resolution.diagnostics.iter().all(|it| !it.code.is_gap());
        let columns = resolution.output?.columns.into_iter();
        Some(Schema::new(columns.map(|it| Field { name: it.name, ty: it.ty }).collect(), is_known))
    }
}

/// The tables as they were at some earlier time.
pub(super) struct Earlier<'a> {
    pub tables: &'a dyn Fn(&Referable) -> Option<Arc<Schema>>,
    pub now: &'a dyn Warehouse,
}

impl Warehouse for Earlier<'_> {
    fn columns(&self, relation: &Referable) -> Option<Arc<Schema>> {
        (self.tables)(relation)
    }

    fn columns_of_query(&self, sql: &str) -> Option<Schema> {
        self.now.columns_of_query(sql)
    }
}

pub fn listed_schema(columns: &[DeclaredColumn]) -> Arc<Schema> {
    let field = |it: &DeclaredColumn| Field {
        name: Name::new(&it.name),
        ty: it.data_type.as_deref().map(Type::parse).unwrap_or_default(),
    };
    Schema::new(columns.iter().map(field).collect(), true).into()
}
