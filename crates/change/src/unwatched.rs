//! The nodes whose readers are unknown, because no log has a table in their schema.

use std::collections::{BTreeMap, BTreeSet};

use lineage_analysis::readers::{self, Readers};
use lineage_core::{NodeId, NodeKind, TableName};
use rustc_hash::FxHashSet;

use crate::Compiler;

#[derive(Debug)]
pub struct Unwatched {
    pub schema: TableName,
    pub nodes: Vec<NodeId>,
    /// Some LookML reads a table there, so Looker's part is known.
    pub is_in_lookml: bool,
}

pub(crate) fn unwatched(
    compiler: &Compiler,
    nodes: &FxHashSet<NodeId>,
    readers: Option<&Readers>,
) -> Vec<Unwatched> {
    let lineage = compiler.graph.lineage();
    let schema_of =
        |node: NodeId| lineage.node(node).info.relation.as_ref().map(readers::schema_of);
    let into_looker = lineage.dependencies.iter().filter(|it| {
        matches!(lineage.node(it.child).info.kind, NodeKind::View | NodeKind::DerivedTable)
    });
    let in_lookml: BTreeSet<TableName> =
        into_looker.filter_map(|it| schema_of(it.parent)).collect();
    let mut by_schema: BTreeMap<TableName, Vec<NodeId>> = BTreeMap::new();
    for &node in nodes {
        schema_of(node).into_iter().for_each(|it| by_schema.entry(it).or_default().push(node));
    }
    let has = |schemas: &BTreeSet<TableName>, schema: &TableName| {
        schemas
            .iter()
            .any(|it| it.parts().is_empty() == schema.parts().is_empty() && it.may_be(schema))
    };
    by_schema.retain(|schema, _| !readers.is_some_and(|it| has(&it.schemas, schema)));
    let group = |(schema, mut nodes): (TableName, Vec<NodeId>)| {
        nodes.sort_unstable();
        Unwatched { is_in_lookml: has(&in_lookml, &schema), schema, nodes }
    };
    by_schema.into_iter().map(group).collect()
}
