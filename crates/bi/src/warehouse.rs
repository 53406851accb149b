//! The tables that a model is linked to.

use lineage_core::BreakageCause::{MissingTable, UndescribedTable};
use lineage_core::{
    Dialect, NodeInfo, NodeKind, Project, Role, Subtype, TableIndex, TableName, likely_name, text,
};
use lineage_sql::{Name, ResolvedNode};
use rustc_hash::FxHashSet;

use crate::link_error::{Line, LinkError};

/// How far a column is followed back through its copies.
const MOST_COPIES: usize = 12;

/// The nodes that are resolved already, each known by its number.
pub trait Warehouse: Sync {
    fn nodes(&self) -> &[ResolvedNode];
    fn info(&self, node: usize) -> &NodeInfo;
    fn dialect(&self, node: usize) -> Dialect;
    /// The table of this name, or the shards of a wildcard.
    fn tables_called(&self, name: &TableName) -> Vec<usize>;
    /// The tables that SQL which cannot be parsed may read.
    fn tables_named_in(&self, sql: &str) -> Vec<usize>;
}

/// What a question about a change asks of linking.
#[derive(Default)]
pub struct LinkOptions<'a> {
    /// These tables are surely gone.
    pub dropped: Vec<TableName>,
    /// SQL that has this word is kept as snippets.
    pub word: Option<&'a str>,
}

/// All that lowering and linking are given.
pub struct Context<'a> {
    pub warehouse: &'a dyn Warehouse,
    pub projects: &'a [Project],
    pub options: &'a LinkOptions<'a>,
    built_schemas: FxHashSet<TableName>,
    /// The tables that nothing describes, and that models read all the same.
    undeclared: TableIndex,
}

pub fn schema_of(name: &TableName) -> TableName {
    TableName::new(name.qualifiers())
}

impl<'a> Context<'a> {
    pub fn new(
        warehouse: &'a dyn Warehouse,
        projects: &'a [Project],
        options: &'a LinkOptions,
    ) -> Self {
        let (mut built_schemas, mut undeclared) = (FxHashSet::default(), TableIndex::default());
        for (node, resolved) in warehouse.nodes().iter().enumerate() {
            let NodeInfo { kind, relation, .. } = warehouse.info(node);
            if matches!(kind, NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed) {
                built_schemas.extend(relation.as_ref().map(schema_of));
            }
            for table in resolved.tables.iter().filter(|it| it.key.is_none() && !kind.is_bi()) {
                undeclared.insert(table.name.clone(), 0);
            }
        }
        built_schemas.remove(&TableName::default());
        Self { warehouse, projects, options, built_schemas, undeclared }
    }

    /// The number of the model's first node.
    pub fn first_node(&self) -> usize {
        self.warehouse.nodes().len()
    }

    pub fn table_names(&self) -> impl Iterator<Item = &TableName> {
        (0..self.first_node()).filter_map(|node| self.warehouse.info(node).relation.as_ref())
    }

    /// A table that nothing describes is gone if a project builds its schema, and otherwise it is
    /// only unknown.
    pub fn undescribed(&self, name: &TableName, line: Line) -> LinkError {
        if self.options.dropped.iter().any(|it| it.may_be(name)) {
            return line.error(MissingTable, format!("the table `{name}` is gone"));
        }
        let (schema, table) = (schema_of(name), name.table());
        let is_built =
            !schema.parts().is_empty() && self.built_schemas.iter().any(|it| it.may_be(&schema));
        if !is_built || !self.undeclared.best(name).is_empty() || table.ends_with('*') {
            let reason = format!("no project describes the table `{name}`");
            return line.error(UndescribedTable, reason);
        }
        let moved = self.table_names().find(|it| text::eq_ignore_case(it.table(), table));
        let neighbours = self.table_names().filter(|it| schema_of(it).may_be(&schema));
        let renamed = || likely_name(table, neighbours.map(TableName::table));
        let reason = format!(
            "the table `{name}` is gone: your projects build the schema `{schema}`, but not this \
             table"
        );
        line.error(MissingTable, reason)
            .suggesting(|| moved.map(|it| it.to_string()).or_else(renamed))
    }
}

/// The likely new name of a column that is gone, among the columns of `nodes`. The surest is one
/// that is a copy of a column with the old name, as `select email as mail` makes.
pub fn likely_column<'a>(
    gone: &str,
    nodes: &[usize],
    resolved: impl Fn(usize) -> Option<&'a ResolvedNode>,
) -> Option<String> {
    let nodes = nodes.iter().filter_map(|&node| resolved(node));
    let columns = nodes.flat_map(|node| node.tree.columns.iter().map(move |it| (node, it)));
    let old = Name::new(gone);
    let renamed = columns.clone().find(|&start| {
        let copies = std::iter::successors(Some(start), |(node, column)| {
            let [only] = &column.uses[..] else { return None };
            let is_copy = only.role == Role::Direct && only.subtype == Some(Subtype::Identity);
            let parent = resolved(node.tables[only.table].key.filter(|_| is_copy)?)?;
            Some((parent, &parent.tree.columns[parent.tree.follow(&only.path)?.0]))
        });
        copies.take(MOST_COPIES).any(|(_, column)| column.name == old)
    });
    let others = columns.map(|(_, it)| it.name.as_str()).filter(|&name| name != gone);
    let renamed = renamed.map(|(_, it)| it.name.to_string()).filter(|name| name != gone);
    renamed.or_else(|| likely_name(gone, others))
}
