//! The columns that a node needs for more than their values.

use lineage_core::{HoldReason, NamedHold, NodeKind, Role};
use lineage_sql::{Name, spelled_words, words};

use super::Memory;
use super::column_tree::ColumnTree;
use super::draft::Draft;
use super::universe::Universe;
use crate::template::{ANY, uncompiled_words};

/// A column of the node or of another: the node that has it, and its place in that one's tree.
pub(super) type Held = Option<(usize, usize)>;

pub(super) fn of(
    universe: &Universe,
    drafts: &[Draft],
    node: usize,
    memory: &Memory,
) -> Vec<(Held, HoldReason)> {
    let (entry, draft) = (&universe.entries[node], &drafts[node]);
    let mut holds = Vec::new();
    if entry.definition.info.kind == NodeKind::Test {
        return holds;
    }
    let own = |column| Some((node, column));
    holds.extend(draft.held.iter().map(|&(column, reason)| (own(column), reason)));
    for hold in &entry.definition.holds {
        if hold.reason == HoldReason::KeepList && hold.names == NamedHold::EVERY_COLUMN {
            holds.push((None, hold.reason));
        }
        holds.extend(named_by(hold, &draft.tree).into_iter().map(|it| (own(it), hold.reason)));
    }
    let mentioned = super::mentions::columns(universe, drafts, node).into_iter();
    holds.extend(mentioned.map(|(table, column, reason)| (Some((table, column)), reason)));
    let column_of = |source: &lineage_sql::Use| {
        let parent = draft.tables[source.table].key?;
        Some((parent, drafts[parent].tree.follow(&source.path)?.0))
    };
    let by_position = draft.positional.iter().filter_map(column_of);
    holds.extend(by_position.map(|column| (Some(column), HoldReason::Position)));

    let code = entry.code();
    let sql = code.map_or("", |it| &it.sql);
    let template = code.and_then(|it| it.source.as_deref()).unwrap_or_default();
    let macros = &entry.definition.build.macros;
    if template.is_empty() && macros.is_empty() {
        return holds;
    }
    let reads_itself = draft.takes_rows_of(node);
    let inputs = ("uncompiled words", template, sql, reads_itself);
    let unseen = memory.get(&inputs, || uncompiled_words(template, sql, reads_itself));
    let is_unseen = |name: &Name| {
        is_among(name, |it| unseen.contains(it))
            || macros.iter().any(|it| it.may_name(name.as_str()))
    };
    let needs_any = unseen.contains(&Name::new(ANY));
    if unseen.is_empty() && macros.is_empty() {
        return holds;
    }
    let mut in_doubt = Vec::new();
    let read = draft.tables.iter().filter_map(|table| table.key);
    for table in universe.parents(node).chain(read).chain([node]) {
        let columns = drafts[table].tree.columns.iter().enumerate();
        let named = columns.filter(|(_, column)| needs_any || is_unseen(&column.name));
        in_doubt.extend(named.map(|(column, _)| (table, column)));
    }
    // The branch may use what is dead code without it, by an alias.
    let dead = draft.other_uses.iter().filter(|source| {
        source.role == Role::Mentioned && words(source.span.of(sql)).any(|word| is_unseen(&word))
    });
    in_doubt.extend(dead.filter_map(column_of));
    holds.extend(in_doubt.into_iter().map(|column| (Some(column), HoldReason::UncompiledJinja)));
    holds
}

/// A setting is a column's name, a field's path, or SQL that has columns among its words.
fn named_by(NamedHold { names, reason: _ }: &NamedHold, tree: &ColumnTree) -> Vec<usize> {
    if names == NamedHold::EVERY_COLUMN {
        return tree.top.clone();
    }
    match tree.called(&names.replace(['"', '`'], "")) {
        Some(column) => vec![column],
        None => {
            let words: Vec<Name> = words(names).collect();
            let is_named = |&it: &usize| is_among(&tree.columns[it].name, |it| words.contains(it));
            tree.top.iter().copied().filter(is_named).collect()
        }
    }
}

/// A name such as `Order Date` is several words.
fn is_among(name: &Name, has: impl Fn(&Name) -> bool) -> bool {
    let is_word = spelled_words(name.as_str()).next() == Some(name.as_str());
    if is_word { has(name) } else { words(name.as_str()).all(|it| has(&it)) }
}
