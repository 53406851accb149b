//! Tables and columns that are known only because some SQL asks for them.

use std::borrow::Cow;

use lineage_core::{Definition, NodeInfo, NodeKind, TableIndex, TableName};
use lineage_sql::{Certainty, Name, Type, Use};
use rayon::prelude::*;

use super::draft::Draft;
use super::universe::{Entry, Universe};

/// A model that reads a field of its own column could otherwise ask for ever deeper ones.
const LONGEST_PATH: usize = 16;

/// Makes a node of each table that nothing describes. `s.t` and `db.s.t` are one.
pub(super) fn add_unknown_tables(universe: &mut Universe, drafts: &mut Vec<Draft>) {
    let mut reads: Vec<(TableName, usize, usize)> = Vec::new();
    for (node, draft) in drafts.iter().enumerate() {
        let unknown = draft.tables.iter().enumerate().filter(|(_, table)| table.key.is_none());
        reads.extend(unknown.map(|(position, table)| (table.name.clone(), node, position)));
    }
    reads.sort_by(|(a, ..), (b, ..)| b.parts().len().cmp(&a.parts().len()).then(a.cmp(b)));
    let mut index = TableIndex::default();
    for (name, reader, position) in reads {
        let project = universe.entries[reader].project;
        let id = format!("table.{name}");
        let known = match index.best(&name)[..] {
            [only] => Some(only),
            _ => universe.find(project, &id),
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
            let entry = Entry {
                definition: Cow::Owned(Definition { info, ..Definition::default() }),
                project,
            };
            drafts.push(Draft::declared(&entry));
            index.insert(name, drafts.len() - 1);
            universe.push(entry)
        });
        drafts[reader].tables[position].key = Some(node);
    }
}

/// Adds each column that is asked of a node with unlisted ones, and asks it in turn of the tables
/// whose star the node passes on.
pub(super) fn infer_columns(drafts: &mut [Draft]) {
    let is_unlisted = |(node, path): &(usize, &[Name])| {
        !drafts[*node].tree.follow(path).is_some_and(|(_, is_end)| is_end)
    };
    let demands = drafts.par_iter().flat_map_iter(|draft| {
        draft.all_uses().filter_map(|source| demand(draft, source)).filter(is_unlisted)
    });
    let mut asked: Vec<_> = demands.map(|(node, path)| (node, path.to_vec())).collect();
    asked.reverse();
    while let Some((node, path)) = asked.pop() {
        add_path(&mut drafts[node], &path, &mut asked);
    }
}

fn demand<'a>(draft: &Draft, source: &'a Use) -> Option<(usize, &'a [Name])> {
    let is_asked = source.certainty != Certainty::IfItExists && !source.path.is_empty();
    Some((draft.tables[source.table].key.filter(|_| is_asked)?, &source.path))
}

fn add_path(draft: &mut Draft, path: &[Name], asked: &mut Vec<(usize, Vec<Name>)>) {
    let mut along: Vec<usize> = Vec::new();
    for name in path.iter().take(LONGEST_PATH) {
        let parent = along.last().copied();
        if let Some(column) = draft.tree.find(parent, name) {
            along.push(column);
            continue;
        }
        let may_exist = parent.map_or(!draft.schema.complete, |parent| {
            *draft.tree.columns[parent].ty.innermost() == Type::Unknown
        });
        if !may_exist {
            return;
        }
        let column = draft.tree.add_inferred(parent, name.clone());
        if parent.is_none() {
            draft.tree.columns[column].uses = draft.uses_of_unlisted(name);
            let demands =
                draft.tree.columns[column].uses.iter().filter_map(|source| demand(draft, source));
            asked.extend(demands.map(|(node, path)| (node, path.to_vec())));
        }
        // A struct that is passed on whole has this field where it comes from, too.
        for (depth, &outer) in along.iter().enumerate() {
            let whole = draft.tree.columns[outer].uses.iter().filter(|source| source.fieldwise);
            let within = &path[depth + 1..=along.len()];
            asked.extend(
                whole
                    .filter_map(|source| demand(draft, source))
                    .map(|(node, start)| (node, [start, within].concat())),
            );
        }
        along.push(column);
    }
}
