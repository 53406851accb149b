//! What is found inside a column: the keys that SQL names, and the values that it filters on.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::ColumnId;
use lineage_graph::{Graph, Key};

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Detail {
    /// It is empty for a value of the column itself.
    pub key: String,
    pub value: Option<String>,
    /// The labels of the nodes that name it.
    pub named_by: Vec<String>,
}

/// Each is given for the column that the SQL names, and for the one that it first comes from.
pub(crate) fn details(graph: &Graph) -> Vec<(ColumnId, Detail)> {
    let lineage = graph.lineage();
    let keys =
        lineage.key_edges().filter(|it| !it.key.is_empty() && !lineage.is_test(it.edge.to_node));
    let keys = keys.map(|it| (it.edge.from, &it.key, None, it.edge.to_node));
    let values = lineage.filter_values().map(|it| (it.column, &it.key, Some(&it.value), it.node));
    let (mut found, mut places) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    for (column, key, value, node) in keys.chain(values) {
        let places = places.entry(Key { column, key: key.clone() }).or_insert_with_key(|own| {
            let is_first = |it: &Key| it == own || graph.sources_of(it.column).is_empty();
            Vec::from_iter(graph.copies_upstream(own).into_iter().filter(is_first))
        });
        for place in places.iter().filter(|it| value.is_some() || !it.key.is_empty()) {
            found.entry((place.clone(), value)).or_default().insert(&lineage.node(node).info.label);
        }
    }
    let detail =
        |((Key { column, key }, value), labels): ((Key, Option<&String>), BTreeSet<&String>)| {
            (
                column,
                Detail {
                    key,
                    value: value.cloned(),
                    named_by: labels.into_iter().cloned().collect(),
                },
            )
        };
    found.into_iter().map(detail).collect()
}
