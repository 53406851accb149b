//! A dataset has a column for each of its fields, and one for each field that its joins offer.

use std::sync::Arc;

use lineage_core::{ColumnId, DeclaredColumn, Span};
use lineage_sql::{Name, Schema, Use};
use rayon::prelude::*;

use crate::link_error::Line;
use crate::model::{Dataset, Field, Join, Node};

/// A node, with what has been made of its fields or charts.
#[derive(Default)]
pub(super) struct Linking {
    pub node: Node,
    pub joins: Vec<Join>,
    /// For each column that is a field, the position of its part.
    pub parts: Vec<usize>,
    pub declared: Vec<(Option<ColumnId>, String, Line)>,
    pub documented: Vec<DeclaredColumn>,
}

/// `first` is the number of the first dataset's node.
pub(super) fn link(datasets: Vec<Dataset>, first: usize) -> Vec<Linking> {
    let with_fields = |(position, dataset): (usize, Dataset)| {
        let mut linking = Linking { joins: dataset.joins, ..Linking::new(dataset.node) };
        dataset.fields.into_iter().for_each(|field| linking.add_field(field, first + position));
        linking.node.resolved.publish_schema(dataset.is_complete);
        linking
    };
    let mut all: Vec<Linking> = datasets.into_par_iter().enumerate().map(with_fields).collect();
    let schemas = Vec::from_iter(all.iter().map(|it| Arc::clone(&it.node.resolved.schema)));
    all.par_iter_mut()
        .filter(|it| !it.joins.is_empty())
        .for_each(|it| it.add_joins(&schemas, first));
    all
}

impl Linking {
    pub fn new(node: Node) -> Self {
        Self { node, ..Self::default() }
    }

    pub fn add_field(&mut self, mut field: Field, own_node: usize) {
        let (resolved, name) = (&mut self.node.resolved, Name::new(&field.name));
        // A field's template often names that very field.
        let is_itself = |it: &Use| {
            resolved.tables[it.table].key == Some(own_node) && *it.path == [name.clone()]
        };
        field.uses.retain(|it| !is_itself(it));
        let position = resolved.tree.add_with_uses(name, field.uses);
        resolved.tree.columns[position].declared_type = field.data_type;
        resolved.kept_columns.extend(field.keep_reasons.iter().map(|&it| (position, it)));
        self.parts.push(field.part);
        let id = Some(ColumnId(position as u32));
        self.declared.extend(field.declared.map(|(name, line)| (id, name, line)));
        let Field { name, description, tags, .. } = field;
        if description.is_some() || !tags.is_empty() {
            let (name, description) = (name.into(), description.map(Into::into));
            self.documented.push(DeclaredColumn {
                name,
                description,
                tags: tags.into(),
                ..Default::default()
            });
        }
    }

    fn add_joins(&mut self, schemas: &[Arc<Schema>], first: usize) {
        let node = &mut self.node;
        for join in &self.joins {
            let Some(dataset) = join.dataset else { continue };
            node.take_rows(first + dataset);
            let names = schemas[dataset].columns.iter().map(|it| &it.name);
            for name in names.filter(|it| !join.left_out.contains(it.as_str())) {
                let source = node.use_of(first + dataset, name.clone(), Span::default());
                let name = Name::new(&format!("{}.{name}", join.alias));
                node.resolved.tree.add_with_uses(name, vec![source]);
            }
        }
        let has_all = self.joins.iter().all(|it| it.dataset.is_some());
        node.resolved.publish_schema(node.resolved.schema.complete && has_all);
    }
}
