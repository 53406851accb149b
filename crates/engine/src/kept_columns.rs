//! The columns that a node needs for more than their values.

use lineage_core::{KeepReason, KeepSetting, NodeKind, Role};
use lineage_sql::{ColumnTree, Name, ResolvedNode, spelled_words, words};
use lineage_template::{ANY, uncompiled_words};

use crate::ResolveCache;
use crate::registry::NodeRegistry;

/// A column of the node or of another: the node that has it, and its place in that one's tree.
pub(crate) type KeptPosition = Option<(usize, usize)>;

pub(crate) fn of(
    registry: &NodeRegistry,
    resolved_nodes: &[ResolvedNode],
    node: usize,
    cache: &ResolveCache,
) -> Vec<(KeptPosition, KeepReason)> {
    let (entry, resolved) = (&registry.nodes[node], &resolved_nodes[node]);
    let mut kept = Vec::new();
    if entry.definition.info.kind == NodeKind::Test {
        return kept;
    }
    let own = |column| Some((node, column));
    kept.extend(resolved.kept_columns.iter().map(|&(column, reason)| (own(column), reason)));
    kept.extend(resolved.writes_elsewhere.then_some((None, KeepReason::Setting)));
    for setting in &entry.definition.keep_settings {
        if setting.reason == KeepReason::KeepList && setting.names == KeepSetting::EVERY_COLUMN {
            kept.push((None, setting.reason));
        }
        kept.extend(
            named_by(setting, &resolved.tree).into_iter().map(|it| (own(it), setting.reason)),
        );
    }
    let mentioned = super::mentions::columns(registry, resolved_nodes, node).into_iter();
    kept.extend(mentioned.map(|(table, column, reason)| (Some((table, column)), reason)));
    let column_of = |source: &lineage_sql::Use| {
        let parent = resolved.tables[source.table].key?;
        Some((parent, resolved_nodes[parent].tree.follow(&source.path)?.0))
    };
    let by_position = resolved.positional.iter().filter_map(column_of);
    kept.extend(by_position.map(|column| (Some(column), KeepReason::Position)));

    let code = entry.code();
    let sql = code.map_or("", |it| &it.sql);
    let template = code.and_then(|it| it.source.as_deref()).unwrap_or_default();
    let rendering = code.and_then(|it| it.rendering.as_deref());
    let is_whole = code.is_some_and(|it| it.is_whole());
    let template = if is_whole { "" } else { template };
    let macros = Vec::from_iter(
        entry.definition.build.macros.iter().filter(|it| it.runs_beside || !is_whole),
    );
    let rendering = rendering.filter(|it| it.may_name_any || !it.unrendered.is_empty());
    if template.is_empty() && macros.is_empty() && rendering.is_none() {
        return kept;
    }
    let reads_itself = resolved.takes_rows_of(node);
    let inputs = ("uncompiled words", template, sql, reads_itself);
    let unseen = cache.get(&inputs, || uncompiled_words(template, sql, reads_itself));
    let is_unseen = |name: &Name| {
        is_among(name, |it| unseen.contains(it))
            || rendering.is_some_and(|it| it.may_name(name.as_str()))
            || macros.iter().any(|it| it.may_name(name.as_str()))
    };
    let needs_any = unseen.contains(&Name::new(ANY));
    if unseen.is_empty() && macros.is_empty() && rendering.is_none() {
        return kept;
    }
    let mut in_doubt = Vec::new();
    let read = resolved.tables.iter().filter_map(|table| table.key);
    for table in registry.parents(node).chain(read).chain([node]) {
        let columns = resolved_nodes[table].tree.columns.iter().enumerate();
        let named = columns.filter(|(_, column)| needs_any || is_unseen(&column.name));
        in_doubt.extend(named.map(|(column, _)| (table, column)));
    }
    // The branch may use what is dead code without it, by an alias.
    let dead = resolved.other_uses.iter().filter(|source| {
        source.role == Role::Mentioned && words(source.span.of(sql)).any(|word| is_unseen(&word))
    });
    in_doubt.extend(dead.filter_map(column_of));
    kept.extend(in_doubt.into_iter().map(|column| (Some(column), KeepReason::UncompiledJinja)));
    kept
}

/// A setting is a column's name, a field's path, or SQL that has columns among its words.
fn named_by(KeepSetting { names, reason: _ }: &KeepSetting, tree: &ColumnTree) -> Vec<usize> {
    if names == KeepSetting::EVERY_COLUMN {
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
