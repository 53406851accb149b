//! The names by which compiled SQL calls other nodes.

use lineage_core::{Binding, TableName};
use rustc_hash::FxHashSet;

use crate::nodes::{Node, Nodes};

/// Early versions of dbt used the second.
const CTE_PREFIXES: [&str; 2] = ["__dbt__cte__", "__dbt__CTE__"];

/// Parents come before the node itself, in case they share its table.
pub(crate) fn of_compiled<'a>(node: &Node<'a>, sql: &str, nodes: &Nodes<'a>) -> Vec<Binding> {
    let tables = nodes.parents(node).chain([node]).filter_map(of_table);
    let ephemerals = inlined_ancestors(node, nodes).into_iter().map(|ephemeral| Binding {
        name: TableName::new([cte_name(ephemeral, sql, nodes)]),
        node: ephemeral.id.into(),
        inlined: true,
    });
    tables.chain(ephemerals).collect()
}

pub(crate) fn of_table(node: &Node) -> Option<Binding> {
    let name = node.relation.as_ref()?.spelled.clone();
    Some(Binding { name, node: node.id.into(), inlined: false })
}

/// Whether it is the name of an ephemeral model, though the CTE itself may be in other SQL.
pub(crate) fn is_cte(binding: &Binding) -> bool {
    binding.inlined || CTE_PREFIXES.iter().any(|it| binding.name.table().starts_with(it))
}

/// Ephemeral parents, their ephemeral parents, and so on, nearest first.
fn inlined_ancestors<'n, 'a>(node: &'n Node<'a>, nodes: &'n Nodes<'a>) -> Vec<&'n Node<'a>> {
    let mut found = vec![node];
    let mut seen = FxHashSet::default();
    let mut next = 0;
    while let Some(&child) = found.get(next) {
        let is_new = |parent: &&Node<'a>| parent.raw.is_ephemeral() && seen.insert(parent.id);
        found.extend(nodes.parents(child).filter(is_new));
        next += 1;
    }
    found.split_off(1)
}

/// dbt has named the CTE after the model and after its alias, so the SQL decides.
pub(crate) fn cte_name(ephemeral: &Node, sql: &str, nodes: &Nodes) -> String {
    if let Some((name, _)) = nodes.injected_cte(ephemeral) {
        return name.into();
    }
    let raw = ephemeral.raw;
    let versioned = raw.version().map(|version| format!("{}_v{version}", raw.name));
    let stems = [raw.alias.as_ref(), versioned.as_ref(), Some(&raw.name)].into_iter().flatten();
    let names: Vec<String> =
        stems.flat_map(|stem| CTE_PREFIXES.map(|prefix| format!("{prefix}{stem}"))).collect();
    let used = names.iter().find(|name| has_word(sql, name));
    used.or(names.first()).cloned().unwrap_or_default()
}

fn has_word(sql: &str, word: &str) -> bool {
    let continues = |letter: char| letter.is_alphanumeric() || letter == '_';
    sql.match_indices(word).any(|(at, _)| !sql[at + word.len()..].starts_with(continues))
}
