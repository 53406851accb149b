//! Compares each node with the one that it was, parents first, so that renames are known below.

use lineage_core::{Lineage, Logic, NodeId, NodeKind, cancel};
use lineage_engine::Workspace;
use lineage_sql::{Field, Fingerprint, Fingerprints, Name};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::identity::{Moves, Renames};
use super::types::{Category, NodeChange, Retyped};
use super::version::Version;
use super::{columns, details, settings, structs, templates};
use crate::{ProjectVersion, type_names};

struct Comparison<'a> {
    old: &'a Workspace,
    new: &'a Workspace,
    moves: Moves,
    renames: Renames,
    /// The later nodes whose children may mean something else with the same SQL.
    reshaped: FxHashSet<NodeId>,
    /// A template that looks for models or sources in `graph` may find others.
    has_other_graph: bool,
    /// See [`changed_tables`].
    changed_tables: FxHashSet<String>,
}

/// Parents first, and then what is removed.
pub(crate) fn compare(old: &Workspace, after: &ProjectVersion) -> Vec<NodeChange> {
    compare_all(old, after).0
}

/// As [`compare`], with what a reviewer needs and a migration does not.
pub(super) fn compare_for_review(old: &Workspace, after: &ProjectVersion) -> Vec<NodeChange> {
    let (mut changes, Comparison { new, moves, renames, .. }) = compare_all(old, after);
    changes.par_iter_mut().filter(|it| it.alters_what_was_there()).for_each(|change| {
        let version = |workspace, node: Option<NodeId>| Version::of(workspace, node?);
        let Some((before, after)) = version(old, change.before).zip(version(new, change.after))
        else {
            return;
        };
        let is_as_before = |sql: &str, name: &Name| {
            let own = |it: Option<Fingerprints>| {
                Some(it?.columns.into_iter().find(|it| it.0 == *name)?.1)
            };
            let was = own(before.fingerprints(&moves, &Renames::default()));
            was.is_some()
                && was
                    == own(Version { rendered: Some(sql), ..after }.fingerprints(&moves, &renames))
        };
        structs::excuse_new_fields([before, after], &is_as_before, change);
        details::add([before, after], change);
    });
    changes
}

fn compare_all<'a>(
    old: &'a Workspace,
    after: &'a ProjectVersion,
) -> (Vec<NodeChange>, Comparison<'a>) {
    let new = &after.workspace;
    let (earlier, later) = (old.lineage(), new.lineage());
    let (renames, reshaped) = Default::default();
    let has_other_graph = !tagged_tables(earlier).eq(tagged_tables(later));
    let moves = Moves::new(earlier, later);
    // A table that is still read keeps its id, though nothing defines it any more.
    let remains = |id| later.find_node(id).is_some_and(|it| Version::of(new, it).is_some());
    let gone = earlier.node_ids().filter(|&it| !remains(&earlier.node(it).info.id));
    let gone = Vec::from_iter(gone.filter_map(|it| Version::of(old, it)));
    let mut nodes: Vec<Version> =
        after.reached().into_iter().filter_map(|it| Version::of(new, it)).collect();
    let twin = |it: &Version| Version::of(old, earlier.find_node(&later.node(it.node).info.id)?);
    let twins = Vec::from_iter(nodes.iter().filter_map(twin).chain(gone.iter().copied()));
    let changed_tables = changed_tables([&twins, &nodes]);
    let mut comparison =
        Comparison { old, new, moves, renames, reshaped, has_other_graph, changed_tables };
    let mut gone: Vec<_> = gone
        .into_iter()
        .map(|it| (it, it.fingerprints(&comparison.moves, &Renames::default())))
        .collect();
    let levels = new.graph().levels();
    nodes.sort_by_key(|it| levels[it.node.0 as usize]);
    let mut changes = Vec::new();
    for wave in nodes.chunk_by(|a, b| levels[a.node.0 as usize] == levels[b.node.0 as usize]) {
        let judge = |&after: &Version<'a>| match twin(&after) {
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
    (changes, comparison)
}

/// The last part, in lower case, of each table's name that has come, gone or got other columns.
fn changed_tables(sides: [&[Version]; 2]) -> FxHashSet<String> {
    let table = |it: &Version| {
        let name = it.definition.info.relation.as_ref()?.table().to_lowercase();
        let columns = it.workspace.schema(it.node).columns.iter();
        Some((name, Vec::from_iter(columns.map(|it| it.name.clone()))))
    };
    let [was, is] = sides.map(|it| FxHashSet::from_iter(it.iter().filter_map(table)));
    was.symmetric_difference(&is).map(|(name, _)| name.clone()).collect()
}

fn tagged_tables(
    lineage: &Lineage,
) -> impl Iterator<Item = (&String, &Vec<String>, &Option<String>)> {
    use NodeKind::*;
    let tables =
        lineage.nodes().filter(|it| matches!(it.info.kind, Model | Seed | Snapshot | Source));
    tables.map(|it| (&it.info.id, &it.info.tags, &it.info.materialized))
}

impl<'a> Comparison<'a> {
    fn heed(&mut self, node: NodeId, change: &NodeChange) {
        self.renames.nodes.extend(change.from.clone().map(|it| (node, it)));
        self.renames.columns.extend(
            change.renamed.iter().map(|(from, to)| ((node, Name::new(to)), Name::new(from))),
        );
        // No earlier column is the same as one that has taken over its name.
        let taken = change.added.iter().filter(|it| change.was_renamed(it));
        self.renames
            .columns
            .extend(taken.map(|it| ((node, Name::new(it)), Name::new(&format!("{it}\0")))));
        self.reshaped.extend((change.category < Category::Metadata).then_some(node));
    }

    /// The removed node that means the same as this new one, or else that built the same table.
    fn take_twin(
        &self,
        after: Version,
        gone: &mut Vec<(Version<'a>, Option<Fingerprints>)>,
    ) -> Option<Version<'a>> {
        let fingerprints =
            (!gone.is_empty()).then(|| after.fingerprints(&self.moves, &self.renames))?;
        let meanings = |it: &Fingerprints| {
            (it.rows, Vec::from_iter(it.columns.iter().map(|(_, fingerprint)| *fingerprint)))
        };
        let is_twin = |(before, theirs): &(Version, Option<Fingerprints>)| {
            let (old, new) = (before.definition, after.definition);
            let is_same = match fingerprints.as_ref().zip(theirs.as_ref()) {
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
        let has_same_table = |(before, _): &(Version, _)| {
            let (old, new) = (&before.definition.info, &after.definition.info);
            new.relation.is_some() && (&old.relation, old.kind) == (&new.relation, new.kind)
        };
        let position =
            gone.iter().position(is_twin).or_else(|| gone.iter().position(has_same_table));
        Some(gone.remove(position?).0)
    }

    fn renamed(&self, before: Version, after: Version) -> NodeChange {
        let own = self.between(before, after).unwrap_or_else(|| after.change(Category::Renamed));
        let from = Some(self.old.lineage().node(before.node).info.id.clone());
        let (old, new) = (&before.definition.info, &after.definition.info);
        let name = if old.label == new.label { &old.id } else { &old.label };
        let mut reasons = vec![format!("it was `{name}`")];
        reasons.extend(own.reasons.iter().filter(|_| own.changes_rows).cloned());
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
        cancel::checkpoint();
        let mut change =
            NodeChange { before: Some(before.node), ..after.change(Category::Cosmetic) };
        let (old, new) = (before.definition, after.definition);
        // Only dbt gives checksums.
        change.is_edited = old.checksum != new.checksum
            || (new.info.is_of_warehouse() && before.sql() != after.sql());
        let has_other_parents = old.parents != new.parents
            || self.new.graph().parents(after.node).any(|it| self.reshaped.contains(&it.parent));
        let versions = [before, after];
        let has_branches = versions.into_iter().any(templates::has_branches);
        let mut has_other_text = before.sql() != after.sql();
        let edited = templates::edited(versions);
        let has_other_jinja = new.template.is_some() && (change.is_edited || !edited.is_empty());
        let has_same_inputs = || {
            old.parents == new.parents
                && self.new.graph().ancestors([after.node]).is_disjoint(&self.reshaped)
        };
        let asked =
            templates::unplaced_tables(versions).find(|it| self.changed_tables.contains(*it));
        if let Some(table) = asked {
            // Our renders cannot show what the template makes of it.
            self.compare_meanings(before, after, &mut change);
            change.changes_rows = true;
            change
                .reasons
                .insert(0, format!("its Jinja asks about the table `{table}`, which has changed"));
        } else if has_other_text
            && templates::varies_by_itself(versions, &self.moves)
            && has_same_inputs()
        {
            has_other_text = false;
        } else if before.sql().is_none()
            || has_other_text
            || has_other_parents
            || has_branches
            || has_other_jinja
        {
            match templates::renders(versions) {
                Some(renders) => {
                    let [old, new] = renders
                        .each_ref()
                        .map(|it| &*templates::query_in(it, &renders[0].queries[0].key.0).sql);
                    has_other_text = old != new;
                    let (before, after) = (
                        Version { rendered: Some(old), ..before },
                        Version { rendered: Some(new), ..after },
                    );
                    self.compare_meanings(before, after, &mut change);
                    templates::compare_branches(
                        versions,
                        &renders,
                        (&self.moves, &self.renames),
                        &mut change,
                    );
                }
                None => self.compare_meanings(before, after, &mut change),
            }
        }
        // Both sides then have one SQL, which cannot show the edit.
        change.changes_rows |= !edited.is_empty() && versions.iter().any(Version::has_borrowed_sql);
        if !change.changes_rows && templates::reads_graph(&after) {
            let lacks_own_sql = |it: &Version| {
                it.has_borrowed_sql()
                    || it.workspace.code(it.node).is_none_or(|it| it.compiled().is_none())
            };
            // Our renders cannot see into `graph`, so only dbt's SQL shows what it gave.
            let shows_other_graph = (self.has_other_graph || !change.is_edited)
                && before.tokens(&self.moves) != after.tokens(&self.moves);
            if shows_other_graph
                || (self.has_other_graph && (has_other_text || versions.iter().any(lacks_own_sql)))
            {
                change.changes_rows = true;
                change.reasons.push(
                    "its Jinja reads `graph`, in which nodes or their settings have changed".into(),
                );
            }
        }
        change.retyped = retyped(before, after, &change);
        if change.alters_what_was_there() {
            change.category = Category::Breaking;
        } else if !change.added.is_empty() {
            change.category = change.category.min(Category::NonBreaking);
        }
        settings::compare(before, after, &self.moves, &mut change);
        let code = after.workspace.code(after.node);
        let inlines = code.is_some_and(|it| it.bindings.iter().any(|it| it.inlined));
        let looks_different = change.is_edited
            || old.info.relation != new.info.relation
            || (has_other_text && !inlines);
        (change.category != Category::Cosmetic || looks_different).then(|| {
            change.reasons.retain(|it| !edited.contains(it));
            change.reasons.splice(0..0, edited);
            change
        })
    }

    fn compare_meanings(&self, before: Version, after: Version, change: &mut NodeChange) {
        let dialect = self.new.dialect(after.node);
        // A function has no columns to compare, so any change to its body counts.
        let has_unknown_names = [before, after].iter().any(|it| {
            it.workspace
                .code(it.node)
                .and_then(|it| it.rendering.as_ref())
                .is_some_and(|it| !it.gaps.is_empty())
        });
        let fingerprints = before
            .fingerprints(&self.moves, &Renames::default())
            .filter(|_| after.definition.info.kind != NodeKind::Function && !has_unknown_names)
            .zip(after.fingerprints(&self.moves, &self.renames));
        let Some((was, is)) = fingerprints else {
            change.changes_rows = match (before.sql(), after.sql()) {
                (Some(_), Some(_)) => before.tokens(&self.moves) != after.tokens(&self.moves),
                (None, None) => change.is_edited,
                // The other side's SQL would have been taken, had nothing changed.
                _ => true,
            };
            change.reasons.extend(change.changes_rows.then(|| match after.definition.info.kind {
                NodeKind::Seed => "its file's content has changed".into(),
                NodeKind::Function => "its body has changed".into(),
                _ => "its code has changed, and at least one version cannot be analysed".into(),
            }));
            let is_listed = |it: Version| it.workspace.schema(it.node).complete;
            if is_listed(before) && is_listed(after) {
                columns::compare(&before.listed(), &after.listed(), dialect, change);
            }
            return;
        };
        let has_same_rows = was.rows == is.rows;
        change.changes_rows = !has_same_rows;
        change.reasons.extend(change.changes_rows.then(|| {
            match was.is_coarse || is.is_coarse {
                true => "its SQL has changed; scripts, recursive queries and pipe syntax are not \
                compared column by column"
                    .into(),
                false => "its rows may change".into(),
            }
        }));
        let keyed = |fingerprints: Fingerprints| {
            Vec::from_iter(fingerprints.columns.into_iter().map(|(name, it)| {
                (name, if has_same_rows { it } else { Fingerprint::of(it.loose) })
            }))
        };
        columns::compare(&keyed(was), &keyed(is), dialect, change);
    }
}

fn retyped(before: Version, after: Version, change: &NodeChange) -> Vec<Retyped> {
    if before.typed_columns().eq(after.typed_columns()) {
        return Vec::new();
    }
    let (was, is, dialect) = (before.types(), after.types(), after.workspace.dialect(after.node));
    let retyped = |Field { name, .. }: &Field| {
        let (&from, &to) = was.get(name).zip(is.get(name))?;
        (!type_names::may_be_same(from, to, dialect) && !change.was_renamed(name.as_str()))
            .then(|| Retyped { column: name.to_string(), from: from.into(), to: to.into() })
    };
    after.workspace.schema(after.node).columns.iter().filter_map(retyped).collect()
}
