//! What differs between two versions of a node, other than its compiled SQL.

use std::collections::BTreeSet;

use lineage_core::{BranchKind, Definition, KeepReason, Macro, Mention, NodeKind};
use lineage_edit::has_word;
use lineage_template::uncompiled_text;

use super::identity::{Moves, VOLATILE};
use super::marks;
use super::templates::is_untouched;
use super::types::{Category, NodeChange};
use super::version::Version;

fn unseen(version: Version) -> String {
    uncompiled_text(version.template(), version.sql().unwrap_or_default())
}

/// dbt fills in what `config()` is given, which may be the target's schema or `this`.
fn setting_texts(version: Version, reasons: &[KeepReason], moves: &Moves) -> Vec<String> {
    let own = version.definition.keep_settings.iter().filter(|it| reasons.contains(&it.reason));
    own.map(|it| version.without_target(&it.names, moves)).collect()
}

pub(super) fn compare(before: Version, after: Version, moves: &Moves, change: &mut NodeChange) {
    use Category::*;
    use KeepReason::*;
    let (old, new) = (before.definition, after.definition);
    let differ = |reasons: &[KeepReason]| {
        let [was, is] = [before, after].map(|side| {
            let texts = setting_texts(side, reasons, moves).into_iter();
            Vec::from_iter(texts.map(|it| it.split_whitespace().collect::<String>()))
        });
        was != is
    };
    let macros = |it: &Definition| BTreeSet::from_iter(it.build.macros.iter().map(|it| it.mark));
    let hidden = |it: &Definition| {
        BTreeSet::from_iter(it.build.macros.iter().flat_map(|it| it.branches.clone()))
    };
    let has_other_hooks = differ(&[Setting]) && !only_stamps_differ([before, after], moves);
    let runs_other_sql = !has_other_hooks && runs_other_sql([before, after], moves);
    let is_edited = before.template() != after.template();
    let has_other_branches = match [old, new]
        .map(|it| it.code().filter(|it| it.is_whole()).and_then(|it| it.trusted()))
    {
        [Some(was), Some(is)] => {
            (is_edited || old.build.calls != new.build.calls)
                && was.unrendered_mark != is.unrendered_mark
        }
        _ => {
            (is_edited && unseen(before) != unseen(after))
                || (macros(old) != macros(new) && hidden(old) != hidden(new))
        }
    };
    let table = |it: &Definition| it.info.relation.as_ref().map(|it| it.table().to_owned());
    let is_source = new.info.kind == NodeKind::Source;
    let has_new_name = table(old).zip(table(new)).is_some_and(|(old, new)| old != new)
        && (is_source || !marks::is_named_by_target(old, new));
    let has_other_name = has_new_name || marks::has_moved(old, new, moves.has_unmoved_model);
    change.has_other_table = has_other_name;
    let keeps_rows = old.info.keeps_rows() && new.info.keeps_rows();
    let has_other_keys =
        differ(&[UniqueKey, SnapshotKey]) || old.build.strategy != new.build.strategy;
    let parts = |it: &'_ Definition| {
        it.info.relation.iter().flat_map(|it| it.parts().to_vec()).collect::<Vec<_>>()
    };
    let moved = parts(old).into_iter().zip(parts(new)).filter(|(old, new)| old != new);
    let moved =
        Vec::from_iter(moved.map(|(old, new)| format!("`{old}` is now `{new}`"))).join(", and ");
    let [is_elsewhere, is_renamed] = [
        "it points to a different table",
        if has_new_name { "its table is renamed" } else { "its table has moved" },
    ]
    .map(|it| format!("{it}: {moved}"));
    let [was, is] = [old, new].map(|it| it.info.materialized.as_deref().unwrap_or("nothing"));
    let is_built_otherwise = format!("its materialization has changed from {was} to {is}");
    // Each with its category, and whether the data may change.
    let differences = [
        (
            runs_other_sql,
            Breaking,
            true,
            "a macro or var that its hooks or materialization use has changed",
        ),
        (
            has_other_branches && !runs_other_sql,
            Breaking,
            true,
            "a Jinja branch that was not compiled has changed",
        ),
        (
            keeps_rows && has_other_keys,
            Breaking,
            true,
            "its unique key or its incremental or snapshot strategy has changed",
        ),
        (
            has_other_hooks && !is_source,
            Breaking,
            true,
            "its hooks, predicates, indexes or constraints have changed",
        ),
        (
            !is_source
                && !differ(&[Setting])
                && mentions(before, Setting) != mentions(after, Setting),
            Breaking,
            true,
            "a setting that names one of its columns has changed",
        ),
        (
            is_source && (has_other_name || !moves.explain(&old.info, &new.info)),
            Breaking,
            true,
            &is_elsewhere,
        ),
        (has_other_name && !is_source, Breaking, false, &is_renamed),
        (old.info.materialized != new.info.materialized, NonBreaking, false, &is_built_otherwise),
        (
            differ(&[PartitionKey, ClusterKey]),
            NonBreaking,
            false,
            "its partitioning or clustering has changed",
        ),
        (
            old.build.not_null != new.build.not_null,
            NonBreaking,
            false,
            "its not-null constraints have changed",
        ),
        (
            old.build.not_null == new.build.not_null
                && mentions(before, Constraint) != mentions(after, Constraint),
            NonBreaking,
            false,
            "its constraints have changed",
        ),
        (has_other_metadata(old, new), Metadata, false, NodeChange::OTHER_DOCS),
    ];
    let edited = marks::edited(old, new);
    let edited = edited.iter().map(|it| (true, Breaking, true, &**it));
    for (_, category, changes_rows, reason) in edited.chain(differences).filter(|it| it.0) {
        change.category = change.category.min(category);
        change.changes_rows |= changes_rows;
        change.is_edited |= category != Metadata;
        change.reasons.push(reason.into());
    }
}

/// Whether an unedited `config()` spells out every setting that differs, but for the target's name
/// or the time or id of the run, which dbt has filled in.
fn only_stamps_differ(versions: [Version; 2], moves: &Moves) -> bool {
    let template = versions[1].template();
    let [was, is] = versions.map(|it| setting_texts(it, &[KeepReason::Setting], moves));
    let table = versions[0].definition.info.relation.as_ref().map(|it| it.to_string());
    let fits = |(old, new): (&str, &str)| match old == new {
        true => {
            old.starts_with(|it: char| it.is_ascii_digit())
                || table.iter().map(|it| &**it).chain([template]).any(|it| has_word(it, old))
        }
        false => [old, new].iter().all(|it| it.len() < 3 || !has_word(template, it)),
    };
    let is_stamped = |(old, new): (&String, &String)| {
        let [olds, news] = [old, new]
            .map(|it| Vec::from_iter(it.split(|it: char| !it.is_alphanumeric() && it != '_')));
        old == new
            || (olds.len() == news.len()
                && olds.into_iter().zip(news).all(|it| it == ("", "") || fits(it)))
    };
    is_untouched(versions, moves)
        && VOLATILE.iter().chain(&["target."]).any(|it| template.contains(it))
        && was.len() == is.len()
        && was.iter().zip(&is).all(is_stamped)
}

/// Whether what dbt runs beside the node's query differs, though the node's settings do not.
fn runs_other_sql(versions: [Version; 2], moves: &Moves) -> bool {
    let [old, new] = versions.map(|it| it.definition);
    let is_edited = |own: &Macro| {
        let same =
            old.build.macros.iter().find(|it| (&it.name, &it.file) == (&own.name, &own.file));
        own.runs_beside && same.is_some_and(|it| it.mark != own.mark && it.branches != own.branches)
    };
    // Only the project's own macros are among those above.
    let is_upgraded = |(name, mark): &(String, u32)| {
        let mut hooks = new.keep_settings.iter().filter(|it| it.reason == KeepReason::Setting);
        old.build.calls.iter().any(|it| it.0 == *name && it.1 != *mark)
            && hooks.any(|it| has_word(&it.names, name))
    };
    let [was, is] = versions.map(|version| {
        let rendering =
            version.definition.code()?.rendering.as_deref().filter(|it| it.has_all_hooks)?;
        let hooks = rendering.branches.iter().filter(|it| it.kind == BranchKind::Hook);
        let tokens =
            hooks.flat_map(|it| Version { rendered: Some(&it.sql), ..version }.tokens(moves));
        // A string may be masked on one side alone, or hold the name of the target's table.
        Some(Vec::from_iter(tokens.filter(|it| !it.ends_with('\''))))
    });
    new.build.macros.iter().any(is_edited)
        || new.build.calls.iter().any(is_upgraded)
        || was.zip(is).is_some_and(|(was, is)| was != is)
}

/// The mentions that name a column. The text of a foreign key has the target's schema, so it is
/// told by its tables.
fn mentions<'a>(version: Version<'a>, reason: KeepReason) -> BTreeSet<(&'a [String], u32)> {
    let Definition { info, mentions, .. } = version.definition;
    let columns = &version.workspace.schema(version.node).columns;
    let signature = |it: &'a Mention| match it.tables.contains(&info.id) {
        true => columns
            .iter()
            .any(|own| it.may_name(own.name.as_str()))
            .then_some((&*it.tables, it.mark)),
        false => Some((&*it.tables, 0)),
    };
    mentions.iter().filter(|it| it.reason == reason).filter_map(signature).collect()
}

fn has_other_metadata(old: &Definition, new: &Definition) -> bool {
    let (was, is) = (&old.info, &new.info);
    (&was.description, &was.tags, &was.owner, &was.group)
        != (&is.description, &is.tags, &is.owner, &is.group)
        || old.documented != new.documented
}
