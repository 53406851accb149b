//! Compares two versions of a template by our own renders, so that it does not matter which
//! branch dbt compiled, nor against which tables.

use std::collections::BTreeSet;

use lineage_core::{BranchKind, Templates};
use lineage_engine::{Exploration, RenderedQuery, WhatIf};
use lineage_sql::spelled_words;
use lineage_template::{Kind, Language, Origin, Scenario, pieces};

use super::identity::{Moves, Renames, VOLATILE};
use super::types::NodeChange;
use super::version::Version;

/// It gives nothing unless both sides render as dbt would.
pub(super) fn renders(versions: [Version; 2]) -> Option<[Exploration; 2]> {
    let render = |it: Version| {
        let all = it.workspace.resolver(it.node, &WhatIf::default()).render(&[]).ok()??;
        all.base().is_some().then_some(all)
    };
    // A template with no logic has no branches, and its SQL is all that there is to compare.
    let own = |it: Version| match it.workspace.code(it.node)? {
        code if code.rendering.is_none() => Some(Exploration::from_sql(&code.sql)),
        _ => render(it),
    };
    let has_logic = versions.iter().any(|it| it.definition.template.is_some());
    has_logic.then(|| Some([own(versions[0])?, own(versions[1])?]))?
}

pub(super) fn has_branches(version: Version) -> bool {
    version.workspace.code(version.node).is_some_and(|it| it.branches().next().is_some())
}

/// Whether both have one template, with the same macros, `config` and `model`, and no var or
/// `env_var`.
pub(super) fn is_untouched(versions: [Version; 2], moves: &Moves) -> bool {
    let [old, new] = versions.map(|it| it.definition);
    let [was, is] = versions.map(|version| {
        let own = version.definition.template.as_ref()?;
        Some((&own.config, version.without_target(&own.model, moves)))
    });
    let reads_var = |it: &Version| {
        let called = it.workspace.code(it.node).and_then(|it| it.rendering.as_deref());
        let library = it.workspace.project(it.node).and_then(|it| it.templates.as_deref());
        let called = called.zip(library).into_iter().flat_map(|(rendering, library)| {
            rendering.macros.iter().filter_map(|&at| Some(&*library.macros.get(at as usize)?.text))
        });
        called.chain([it.template()]).any(|text| text.contains("var("))
    };
    old.checksum.is_some()
        && (&old.checksum, &old.build.calls, was) == (&new.checksum, &new.build.calls, is)
        && !versions.iter().any(reads_var)
}

/// Whether dbt compiles other SQL each time, from the clock or from what a query gives.
pub(super) fn varies_by_itself(versions: [Version; 2], moves: &Moves) -> bool {
    let varies = |it: &Version| {
        let rendering = it.workspace.code(it.node).and_then(|it| it.rendering.as_deref());
        VOLATILE.iter().any(|word| it.template().contains(word))
            || rendering.is_some_and(|it| it.has_unknown_names())
    };
    // A header from dbt_project.yml is in the SQL, and no checksum covers it.
    let [was, is] = versions.map(|it| Some(it.workspace.code(it.node)?.with_query("").sql));
    versions.iter().any(varies)
        && !versions.iter().any(reads_graph)
        && (was == is || versions[1].template().contains("set_sql_header"))
        && is_untouched(versions, moves)
}

pub(super) fn reads_graph(version: &Version) -> bool {
    version.definition.template.as_ref().is_some_and(|it| it.reads_graph)
}

/// The tables that a template asks about by a name which our renders could not place.
pub(super) fn unplaced_tables<'a>(versions: [Version<'a>; 2]) -> impl Iterator<Item = &'a String> {
    let rendering = |it: Version<'a>| it.workspace.code(it.node)?.rendering.as_deref();
    let asked = versions.into_iter().filter_map(rendering).flat_map(|it| &it.asked_tables);
    asked.filter(|it| !it.is_found).filter_map(|it| it.name.as_ref())
}

/// The query that a side runs in this scenario, though its template may not test for that.
pub(super) fn query_in<'a>(all: &'a Exploration, wanted: &Scenario) -> &'a RenderedQuery {
    let fit = |it: &&RenderedQuery| {
        let own = &it.key.0;
        let target = (own.target == wanted.target, own.target.is_none());
        (own.has_own_table == wanted.has_own_table, target)
    };
    let sure =
        all.queries.iter().rev().filter(|it| it.kind == BranchKind::Query && it.chance.is_none());
    sure.max_by_key(fit).unwrap_or(&all.queries[0])
}

/// Adds what differs only in another branch than that of a full build.
pub(super) fn compare_branches(
    versions: [Version; 2],
    renders: &[Exploration; 2],
    (moves, renames): (&Moves, &Renames),
    change: &mut NodeChange,
) {
    let unrenamed = Renames::default();
    let fingerprints = |side: usize, query: &RenderedQuery| {
        let version = Version { rendered: Some(&query.sql), ..versions[side] };
        version.fingerprints(moves, if side == 0 { &unrenamed } else { renames })
    };
    let queries = |side: usize, by_chance: bool| {
        renders[side]
            .queries
            .iter()
            .filter(move |it| it.kind == BranchKind::Query && it.chance.is_some() == by_chance)
    };
    let sure = queries(0, false)
        .chain(queries(1, false))
        .map(|it| ([0, 1].map(|side| query_in(&renders[side], &it.key.0)), it));
    let turned = queries(0, true).zip(queries(1, true)).map(|(old, new)| ([old, new], new));
    let mut seen = BTreeSet::new();
    for ([old, new], condition) in
        sure.chain(turned).filter_map(|(pair, it)| Some((pair, it.condition.as_ref()?)))
    {
        if old.sql == new.sql || !seen.insert([&old.sql, &new.sql]) {
            continue;
        }
        let pair = fingerprints(0, old).zip(fingerprints(1, new));
        if !change.changes_rows && pair.as_ref().is_none_or(|(was, is)| was.rows != is.rows) {
            change.changes_rows = true;
            change.reasons.push(format!("its rows may change under `{condition}`"));
        }
        let Some((was, is)) = pair else { continue };
        for (name, earlier) in &was.columns {
            let later = is.columns.iter().find(|(own, _)| own == name);
            let lists = [&change.redefined, &change.removed];
            let is_listed = lists.iter().any(|it| it.iter().any(|it| it == name.as_str()))
                || change.was_renamed(name.as_str());
            if !is_listed && later.is_none_or(|(_, it)| it.loose != earlier.loose) {
                change.redefined.push(name.to_string());
                change.reasons.push(format!("`{name}` has changed under `{condition}`"));
            }
        }
    }
    if let Some(var) = changed_var(versions, renders) {
        change.changes_rows = true;
        change.reasons.push(format!("dbt compiled it with another value of {var}"));
    }
    let [was, is] = [0, 1].map(|side| unknown_logic(versions[side], &renders[side]));
    let has_unknowns = was.is_some() || is.is_some();
    if !change.changes_rows && has_unknowns && (was != is || !edited(versions).is_empty()) {
        change.changes_rows = true;
        change.reasons.push(
            "its Jinja has changed, and uses values that are known only when dbt runs".into(),
        );
    }
    // What these give is not known, so any change to one may change the node's rows.
    let unsure = |side: usize| {
        let all = renders[side]
            .queries
            .iter()
            .filter(|it| it.kind != BranchKind::Query || it.chance.is_some());
        let meaning = |query: &RenderedQuery| {
            let own = fingerprints(side, query)?;
            let is_side_query = query.kind == BranchKind::SideQuery;
            Some((
                own.rows,
                Vec::from_iter(
                    own.columns.iter().filter(|_| is_side_query).map(|(_, it)| it.loose),
                ),
            ))
        };
        BTreeSet::from_iter(all.map(meaning))
    };
    if !change.changes_rows && unsure(0) != unsure(1) {
        change.changes_rows = true;
        change.reasons.push(
            "a query that its Jinja runs, or the Jinja that uses the result, has changed".into(),
        );
    }
}

/// The tags that give an unknown value or may branch on one, and those that lead to these. Two such
/// values look alike in our renders, so only their Jinja tells them apart.
fn unknown_logic(version: Version, all: &Exploration) -> Option<Vec<String>> {
    let holes = all.queries.iter().flat_map(|query| {
        let unknown =
            query.runs().filter(|(_, it)| matches!(it, Origin::Unknown(_) | Origin::Environment));
        unknown.filter_map(|(span, _)| Some(query.write_around(span.start)?.1))
    });
    let holes = Vec::from_iter(holes);
    let branches = all.queries.iter().any(|it| it.chance.is_some());
    if holes.is_empty() && !branches {
        return None;
    }
    let (mut used, mut found) = (BTreeSet::new(), Vec::new());
    for tag in
        pieces(version.template(), Language::Jinja).iter().rev().filter(|it| it.kind != Kind::Text)
    {
        let decides =
            branches && spelled_words(tag.text).any(|it| ["if", "elif", "for"].contains(&it));
        let leads = tag.kind == Kind::Statement
            && spelled_words(tag.text).nth(1).is_some_and(|it| used.contains(it));
        if decides || leads || holes.iter().any(|it| it.to(tag.span) == *it) {
            used.extend(spelled_words(tag.text));
            found.push(tag.code().split_whitespace().collect::<String>().replace('"', "'"));
        }
    }
    Some(found)
}

/// Only dbt's SQL shows the value of a var that we lack.
fn changed_var<'a>(versions: [Version; 2], renders: &'a [Exploration; 2]) -> Option<&'a str> {
    let values = |side: usize| {
        let Version { workspace, node, .. } = versions[side];
        renders[side].missing_vars(workspace.code(node)?, workspace.dialect(node))
    };
    let (old, new) = (values(0)?, values(1)?);
    old.into_iter().find(|(var, was)| new.get(var).is_some_and(|is| is != was)).map(|(var, _)| var)
}

/// A clause for each macro and var that the node uses, and that is edited.
pub(super) fn edited(versions: [Version; 2]) -> Vec<String> {
    let sides = versions.map(|it| {
        Some((
            it.workspace.code(it.node)?.rendering.as_deref()?,
            it.workspace.project(it.node)?.templates.as_deref()?,
        ))
    });
    let [Some((was, old)), Some((is, new))] = sides else { return Vec::new() };
    let mut found = BTreeSet::new();
    for (rendering, own, other) in [(was, old, new), (is, new, old)] {
        for called in rendering
            .macros
            .iter()
            .filter_map(|&it| own.macros.get(it as usize))
            .filter(|it| !it.is_built_in)
        {
            let same = other
                .macros
                .iter()
                .find(|it| (&it.package, &it.name) == (&called.package, &called.name));
            if same
                .is_some_and(|it| !it.text.is_empty() && !it.text.lines().eq(called.text.lines()))
            {
                found.insert(format!("the macro `{}` has changed", called.name));
            }
        }
        for var in rendering.vars.iter().filter_map(|&it| own.vars.get(it as usize)) {
            let value = |all: &Templates| {
                all.vars
                    .iter()
                    .rfind(|it| (&it.name, &it.scope) == (&var.name, &var.scope))
                    .map(|it| it.value.clone())
            };
            if value(other).is_none_or(|it| it.is_some() && it != var.value) {
                found.insert(format!("the var `{}` has changed", var.name));
            }
        }
    }
    found.into_iter().collect()
}
