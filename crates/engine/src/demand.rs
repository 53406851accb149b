//! Tables and columns that are known only because some SQL asks for them.

use lineage_core::{Definition, NodeInfo, NodeKind, TableIndex, TableName};
use lineage_sql::{Certainty, Name, ResolvedNode, Type, Use};
use rayon::prelude::*;

use crate::registry::{Held, NodeRegistry, Registered};
use crate::resolve_node::declared;

/// A model that reads a field of its own column could otherwise ask for ever deeper ones.
const LONGEST_PATH: usize = 16;

/// Makes a node of each table that nothing describes. `s.t` and `db.s.t` are one.
pub(crate) fn add_unknown_tables(
    registry: &mut NodeRegistry,
    resolved_nodes: &mut Vec<ResolvedNode>,
) {
    let mut reads: Vec<(TableName, usize, usize)> = Vec::new();
    for (node, resolved) in resolved_nodes.iter().enumerate() {
        let unknown = resolved.tables.iter().enumerate().filter(|(_, table)| table.key.is_none());
        reads.extend(unknown.map(|(position, table)| (table.name.clone(), node, position)));
    }
    reads.sort_by(|(a, ..), (b, ..)| b.parts().len().cmp(&a.parts().len()).then(a.cmp(b)));
    let mut index = TableIndex::default();
    for (name, reader, position) in reads {
        let project = registry.nodes[reader].project;
        let id = format!("table.{name}");
        let known = match index.best(&name)[..] {
            [only] => Some(only),
            _ => registry.find(project, &id),
        };
        let node = known.unwrap_or_else(|| {
            let info = NodeInfo {
                id,
                kind: NodeKind::Table,
                name: name.table().into(),
                label: name.to_string(),
                fqn: name.parts().to_vec(),
                relation: Some(name.clone()),
                ..NodeInfo::default()
            };
            let definition =
                Held::Owned(Definition { info: info.into(), ..Definition::default() }.into());
            let entry = Registered::new(definition, project);
            resolved_nodes.push(declared(&entry));
            index.insert(name, resolved_nodes.len() - 1);
            registry.push(entry)
        });
        resolved_nodes[reader].tables[position].key = Some(node);
    }
}

/// Adds each column that is asked of a node with unlisted ones, and asks it in turn of the tables
/// whose star the node passes on.
pub(crate) fn infer_columns(resolved_nodes: &mut [ResolvedNode]) {
    let is_unlisted = |(node, path): &(usize, &[Name])| {
        !resolved_nodes[*node].tree.follow(path).is_some_and(|(_, is_end)| is_end)
    };
    let demands = resolved_nodes.par_iter().flat_map_iter(|resolved| {
        resolved.all_uses().filter_map(|source| demand(resolved, source)).filter(is_unlisted)
    });
    let mut asked: Vec<_> = demands.map(|(node, path)| (node, path.to_vec())).collect();
    asked.reverse();
    while let Some((node, path)) = asked.pop() {
        add_path(&mut resolved_nodes[node], &path, &mut asked);
    }
}

fn demand<'a>(resolved: &ResolvedNode, source: &'a Use) -> Option<(usize, &'a [Name])> {
    let is_asked = source.certainty != Certainty::IfItExists && !source.path.is_empty();
    Some((resolved.tables[source.table].key.filter(|_| is_asked)?, &source.path))
}

fn add_path(resolved: &mut ResolvedNode, path: &[Name], asked: &mut Vec<(usize, Vec<Name>)>) {
    let mut along: Vec<usize> = Vec::new();
    for name in path.iter().take(LONGEST_PATH) {
        let parent = along.last().copied();
        if let Some(column) = resolved.tree.find(parent, name) {
            along.push(column);
            continue;
        }
        let may_exist = parent.map_or(!resolved.schema.complete, |parent| {
            *resolved.tree.columns[parent].ty.innermost() == Type::Unknown
        });
        if !may_exist {
            return;
        }
        let column = resolved.tree.add_inferred(parent, name.clone());
        if parent.is_none() {
            resolved.tree.columns[column].uses = resolved.uses_of_unlisted(name);
            let uses = &resolved.tree.columns[column].uses;
            let demands = uses.iter().filter_map(|source| demand(resolved, source));
            asked.extend(demands.map(|(node, path)| (node, path.to_vec())));
        }
        // A struct that is passed on whole has this field where it comes from, too.
        for (depth, &outer) in along.iter().enumerate() {
            let whole = resolved.tree.columns[outer].uses.iter().filter(|source| source.fieldwise);
            let within = &path[depth + 1..=along.len()];
            let demands = whole.filter_map(|source| demand(resolved, source));
            asked.extend(demands.map(|(node, start)| (node, [start, within].concat())));
        }
        along.push(column);
    }
}
