//! Compares each node with the one that it was, parents first, so that renames are known below.

use std::collections::VecDeque;

use lineage_core::{Definition, Logic, NodeId, NodeKind};
use lineage_pipeline::Altered;
use lineage_sql::{Identities, Lexeme, Name, Print, Prints, case_matters, lexemes};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::identity::{Identity, Moves, Renames};
use super::{Category, NodeChange, Retyped, settings};
use crate::{Compiler, types};

struct Comparison<'a> {
    old: &'a Compiler<'a>,
    new: &'a Compiler<'a>,
    moves: Moves,
    renames: Renames,
    /// The later nodes whose children may mean something else with the same SQL.
    reshaped: FxHashSet<NodeId>,
}

/// One node on one side.
#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub compiler: &'a Compiler<'a>,
    pub node: NodeId,
    pub definition: &'a Definition,
}

impl<'a> Version<'a> {
    fn of(compiler: &'a Compiler<'a>, node: NodeId) -> Option<Self> {
        use NodeKind::*;
        let definition = compiler
            .definition(node)
            .filter(|it| matches!(it.info.kind, Model | Snapshot | Seed | Source | Table))?;
        Some(Self { compiler, node, definition })
    }

    pub fn sql(&self) -> Option<&'a str> {
        self.compiler.code(self.node).map(|it| &*it.sql)
    }

    pub fn template(&self) -> &'a str {
        self.compiler.code(self.node).and_then(|it| it.source.as_deref()).unwrap_or_default()
    }

    fn prints(&self, moves: &Moves, renames: &Renames) -> Option<Prints> {
        let identity = Identity {
            lineage: self.compiler.graph.lineage(),
            moves,
            renames,
            template: self.template(),
        };
        self.compiler.parents(self.node, &Altered::default()).prints(self.sql()?, &identity)
    }

    /// Without layout, letter case or the target's names.
    pub fn tokens(&self, moves: &Moves) -> Vec<String> {
        let (sql, renames) = (self.sql().unwrap_or_default(), &Renames::default());
        let identity = Identity {
            lineage: self.compiler.graph.lineage(),
            moves,
            renames,
            template: self.template(),
        };
        let text = |it: Lexeme| {
            it.name.map_or(it.span.of(sql).into(), |name| name.as_str().to_lowercase())
        };
        lexemes(sql, self.compiler.dialect(self.node))
            .into_iter()
            .map(|it| identity.text(&text(it)))
            .collect()
    }

    /// For a node whose SQL says nothing: its listed columns, each the same as its namesake.
    fn listed(&self) -> Vec<(Name, Print)> {
        let columns = self.compiler.schema(self.node).columns.iter();
        columns.map(|it| (it.name.clone(), Print::of(it.name.as_str().to_lowercase()))).collect()
    }

    fn types(&self) -> FxHashMap<Name, &'a str> {
        let lineage = self.compiler.graph.lineage();
        let columns = lineage.members(self.node, None).into_iter().map(|it| lineage.column(it));
        let is_sure = lineage.node(self.node).columns_complete || self.sql().is_some();
        columns
            .filter(|_| is_sure)
            .filter_map(|it| Some((Name::new(&it.name), it.data_type.as_deref()?)))
            .collect()
    }

    fn change(&self, category: Category) -> NodeChange {
        let (added, removed, renamed, retyped, redefined, reasons) = Default::default();
        let info = self.compiler.graph.lineage().node(self.node).info.clone();
        let (before, after) = if category == Category::Removed {
            (Some(self.node), None)
        } else {
            (None, Some(self.node))
        };
        NodeChange {
            info,
            category,
            from: None,
            added,
            removed,
            renamed,
            retyped,
            redefined,
            changes_rows: false,
            reasons,
            is_edited: true,
            has_other_table: false,
            moves: Vec::new(),
            before,
            after,
        }
    }
}

/// Parents first, and then what is removed.
pub(crate) fn compare<'a>(old: &'a Compiler<'a>, new: &'a Compiler<'a>) -> Vec<NodeChange> {
    let (earlier, later) = (old.graph.lineage(), new.graph.lineage());
    let (renames, reshaped) = Default::default();
    let mut comparison =
        Comparison { old, new, moves: Moves::new(earlier, later), renames, reshaped };
    let gone =
        earlier.node_ids().filter(|&it| later.find_node(&earlier.node(it).info.id).is_none());
    let gone = gone.filter_map(|it| Version::of(old, it));
    let mut gone: Vec<_> =
        gone.map(|it| (it, it.prints(&comparison.moves, &Renames::default()))).collect();
    let levels = new.graph.levels();
    let mut nodes: Vec<Version> = later.node_ids().filter_map(|it| Version::of(new, it)).collect();
    nodes.sort_by_key(|it| levels[it.node.0 as usize]);
    let mut changes = Vec::new();
    for wave in nodes.chunk_by(|a, b| levels[a.node.0 as usize] == levels[b.node.0 as usize]) {
        let judge = |&after: &Version<'a>| match earlier
            .find_node(&later.node(after.node).info.id)
            .and_then(|it| Version::of(old, it))
        {
            Some(before) => Some((after, comparison.between(before, after)?)),
            None => Some((after, after.change(Category::Added))),
        };
        for (after, mut change) in wave.par_iter().filter_map(judge).collect::<Vec<_>>() {
            if change.category == Category::Added
                && let Some(before) = comparison.take_twin(after, &mut gone)
            {
                change = comparison.renamed(before, after);
            }
            comparison.heed(after.node, &change);
            changes.push(change);
        }
    }
    changes.extend(gone.iter().map(|(it, _)| it.change(Category::Removed)));
    changes
}

impl<'a> Comparison<'a> {
    fn heed(&mut self, node: NodeId, change: &NodeChange) {
        self.renames.nodes.extend(change.from.clone().map(|it| (node, it)));
        self.renames.columns.extend(
            change.renamed.iter().map(|(from, to)| ((node, Name::new(to)), Name::new(from))),
        );
        self.reshaped.extend((change.category < Category::Metadata).then_some(node));
    }

    /// The removed node that means the same as this new one.
    fn take_twin(
        &self,
        after: Version,
        gone: &mut Vec<(Version<'a>, Option<Prints>)>,
    ) -> Option<Version<'a>> {
        let prints = (!gone.is_empty()).then(|| after.prints(&self.moves, &self.renames))?;
        let meanings =
            |it: &Prints| (it.rows, Vec::from_iter(it.columns.iter().map(|(_, print)| *print)));
        let is_twin = |(before, theirs): &(Version, Option<Prints>)| {
            let (old, new) = (before.definition, after.definition);
            let is_same = match prints.as_ref().zip(theirs.as_ref()) {
                Some((ours, theirs)) => meanings(ours) == meanings(theirs),
                None if new.info.kind == NodeKind::Source => old.info.relation == new.info.relation,
                None => {
                    new.logic == Logic::None
                        && new.checksum.is_some()
                        && old.checksum == new.checksum
                }
            };
            is_same && old.info.kind == new.info.kind
        };
        Some(gone.remove(gone.iter().position(is_twin)?).0)
    }

    fn renamed(&self, before: Version, after: Version) -> NodeChange {
        let own = self.between(before, after).unwrap_or_else(|| after.change(Category::Renamed));
        let from = Some(self.old.graph.lineage().node(before.node).info.id.clone());
        let reasons = vec![format!("it was `{}`", before.definition.info.label)];
        NodeChange {
            category: Category::Renamed,
            from,
            reasons,
            is_edited: true,
            before: Some(before.node),
            ..own
        }
    }

    fn between(&self, before: Version, after: Version) -> Option<NodeChange> {
        let mut change =
            NodeChange { before: Some(before.node), ..after.change(Category::Cosmetic) };
        let (old, new) = (before.definition, after.definition);
        change.is_edited = old.checksum != new.checksum;
        let has_other_parents = old.parents != new.parents
            || self.new.graph.parents(after.node).any(|it| self.reshaped.contains(&it.parent));
        if before.sql().is_none() || before.sql() != after.sql() || has_other_parents {
            self.compare_meanings(before, after, &mut change);
        }
        let (old_types, new_types, dialect) =
            (before.types(), after.types(), self.new.dialect(after.node));
        for column in &after.compiler.schema(after.node).columns {
            if let Some((from, to)) = old_types.get(&column.name).zip(new_types.get(&column.name))
                && !types::may_be_same(from, to, dialect)
            {
                change.retyped.push(Retyped {
                    column: column.name.to_string(),
                    from: (*from).into(),
                    to: (*to).into(),
                });
            }
        }
        let is_breaking = change.changes_rows
            || change.removed.len()
                + change.renamed.len()
                + change.retyped.len()
                + change.redefined.len()
                > 0;
        if is_breaking {
            change.category = Category::Breaking;
        } else if !change.added.is_empty() {
            change.category = change.category.min(Category::NonBreaking);
        }
        settings::compare(before, after, &self.moves, &mut change);
        let inlines = after
            .compiler
            .code(after.node)
            .is_some_and(|it| it.bindings.iter().any(|it| it.inlined));
        let looks_different = change.is_edited
            || old.info.relation != new.info.relation
            || (before.sql() != after.sql() && !inlines);
        (change.category != Category::Cosmetic || looks_different).then_some(change)
    }

    fn compare_meanings(&self, before: Version, after: Version, change: &mut NodeChange) {
        let prints = before
            .prints(&self.moves, &Renames::default())
            .zip(after.prints(&self.moves, &self.renames));
        let Some((was, is)) = prints else {
            change.changes_rows = before.sql().zip(after.sql()).map_or(change.is_edited, |_| {
                before.tokens(&self.moves) != after.tokens(&self.moves)
            });
            change.reasons.extend(change.changes_rows.then(|| match after.definition.info.kind {
                NodeKind::Seed => "its file has other content".into(),
                _ => "its code has changed, and cannot be read on both sides".into(),
            }));
            let is_listed = |it: Version| it.compiler.schema(it.node).complete;
            if is_listed(before) && is_listed(after) {
                self.compare_columns(&before.listed(), &after.listed(), after, change);
            }
            return;
        };
        let took_other_branch = settings::took_other_branch(before, after, &self.moves);
        let has_same_rows = was.rows == is.rows;
        change.changes_rows = !has_same_rows && !took_other_branch;
        change.reasons.extend(change.changes_rows.then(|| match was.is_coarse || is.is_coarse {
            true => "its SQL has changed, and is a script, a recursion or a pipe, which are compared whole".into(),
            false => "its rows may change".into(),
        }));
        let keyed = |prints: Prints| {
            Vec::from_iter(
                prints
                    .columns
                    .into_iter()
                    .map(|(name, it)| (name, if has_same_rows { it } else { Print::of(it.loose) })),
            )
        };
        self.compare_columns(&keyed(was), &keyed(is), after, change);
    }

    fn compare_columns(
        &self,
        was: &[(Name, Print)],
        is: &[(Name, Print)],
        after: Version,
        change: &mut NodeChange,
    ) {
        let case_matters = case_matters(self.new.dialect(after.node));
        let key = |name: &Name| {
            if case_matters { name.to_string() } else { name.as_str().to_lowercase() }
        };
        let earlier: FxHashMap<String, usize> =
            was.iter().enumerate().map(|(at, (name, _))| (key(name), at)).collect();
        let later: FxHashSet<String> = is.iter().map(|(name, _)| key(name)).collect();
        let mut gone: Vec<usize> =
            (0..was.len()).filter(|&at| !later.contains(&key(&was[at].0))).collect();
        let mut order = Vec::new();
        for (name, print) in is {
            if let Some(&at) = earlier.get(&key(name)) {
                change.redefined.extend((was[at].1 != *print).then(|| name.to_string()));
                order.push(at);
            } else if let Some(twin) = gone.iter().position(|&at| was[at].1 == *print) {
                change.renamed.push((was[gone.remove(twin)].0.to_string(), name.to_string()));
            } else {
                change.added.push(name.to_string());
            }
        }
        change.removed = gone.into_iter().map(|at| was[at].0.to_string()).collect();
        change.moves.clone_from(&change.renamed);
        // Each name that a move frees may be the next one's goal.
        let mut displaced = change.redefined.clone();
        let mut free: VecDeque<String> =
            change.added.iter().chain(change.renamed.iter().map(|it| &it.0)).cloned().collect();
        while let Some(goal) =
            free.pop_front().filter(|_| !displaced.is_empty() || !change.removed.is_empty())
        {
            let print = |side: &[(Name, Print)], name: &str| {
                side.iter().find(|it| it.0 == Name::new(name)).map(|it| it.1)
            };
            let is_moved = |name: &&String| {
                print(was, name).is_some()
                    && print(was, name) == print(is, &goal)
                    && change.moves.iter().all(|it| it.0 != **name)
            };
            if let Some(from) = displaced.iter().chain(&change.removed).find(is_moved).cloned() {
                displaced.retain(|it| *it != from);
                free.push_back(from.clone());
                change.moves.push((from, goal));
            }
        }
        if !order.is_sorted() {
            change.category = Category::Breaking;
            change.reasons.push("its columns come in another order".into());
        }
    }
}
