//! A struct that only gains fields is as it was for whatever reads it.

use lineage_core::{Dialect, Span};
use lineage_edit::applied;
use lineage_sql::{Field, Name, Type, lexemes};

use super::columns::REORDERED;
use super::types::{Category, NodeChange};
use super::version::Version;
use crate::columns::column_at;
use crate::shape::{Path, dotted};
use crate::struct_fields::{Argument, constructor};
use crate::type_names::types_may_be_same;

/// Moves each such column from the retyped and the redefined to the added, field by field.
/// `is_as_before` says whether the later SQL, once edited, makes a column as the earlier did.
pub(super) fn excuse_new_fields(
    [before, after]: [Version; 2],
    is_as_before: &dyn Fn(&str, &Name) -> bool,
    change: &mut NodeChange,
) {
    let dialect = after.workspace.dialect(after.node);
    let mut has_excused = false;
    for column in &after.workspace.schema(after.node).columns {
        let earlier =
            before.workspace.schema(before.node).columns.iter().find(|it| it.name == column.name);
        let mut gained = Vec::new();
        let only_gains =
            earlier.is_some_and(|it| only_gains(&it.ty, column, &[], dialect, &mut gained));
        if !only_gains || gained.is_empty() {
            continue;
        }
        let is_it = |name: &str| Name::new(name) == column.name;
        let keeps_values = || {
            let sql = after.sql().unwrap_or_default();
            is_as_before(&without_fields(sql, &gained, dialect), &column.name)
                && has_same_sources([before, after], &column.name)
        };
        if change.redefined.iter().any(|it| is_it(it)) && !keeps_values() {
            continue;
        }
        change.redefined.retain(|it| !is_it(it));
        change.retyped.retain(|it| !is_it(&it.column));
        change.added.extend(gained.iter().map(|it| dotted(it)));
        has_excused = true;
    }
    let breaks = change.alters_what_was_there()
        || change.has_other_table
        || change.reasons.iter().any(|it| it == REORDERED);
    if has_excused && !breaks && change.category == Category::Breaking {
        change.category = Category::NonBreaking;
    }
}

/// Whether `new` has all that `old` had, in order. It adds the paths of its other fields to `gained`.
fn only_gains(
    old: &Type,
    new: &Field,
    holder: &[Name],
    dialect: Dialect,
    gained: &mut Vec<Path>,
) -> bool {
    let Some((was, is)) =
        old.fields().zip(new.ty.fields()).filter(|_| old.array_depth() == new.ty.array_depth())
    else {
        return types_may_be_same(old, &new.ty, dialect);
    };
    let (path, mut earlier) =
        ([holder, std::slice::from_ref(&new.name)].concat(), was.iter().peekable());
    let keeps_all = is.iter().all(|field| match earlier.next_if(|it| it.name == field.name) {
        Some(old) => only_gains(&old.ty, field, &path, dialect, gained),
        None => {
            gained.push([&path[..], std::slice::from_ref(&field.name)].concat());
            true
        }
    });
    keeps_all && earlier.next().is_none()
}

/// An earlier field that takes in the whole of an inner struct now takes in its new field too.
fn has_same_sources([before, after]: [Version; 2], column: &Name) -> bool {
    let count = |version: Version, path: &[Name]| {
        column_at(version.workspace.graph(), version.node, path)
            .map(|it| version.workspace.graph().sources_of(it).len())
    };
    let (lineage, own) = (
        before.workspace.lineage(),
        column_at(before.workspace.graph(), before.node, std::slice::from_ref(column)),
    );
    let leaves = own
        .into_iter()
        .flat_map(|it| lineage.with_fields(it))
        .filter(|&it| lineage.with_fields(it).nth(1).is_none());
    leaves
        .map(|it| crate::columns::path_of(lineage, it))
        .all(|it| count(before, &it) == count(after, &it))
}

/// The SQL without the arguments that give structs these fields.
fn without_fields(sql: &str, fields: &[Path], dialect: Dialect) -> String {
    let (tokens, mut cuts) = (lexemes(sql, dialect), Vec::new());
    for (arguments, _) in (0..tokens.len()).filter_map(|at| constructor(sql, &tokens, at)) {
        let mut has_kept = false;
        for Argument { name, whole, .. } in arguments {
            let is_new = fields.iter().any(|it| it.last() == Some(&name));
            // It takes the comma before it or, if it comes first, the one after.
            let (first, last) =
                if has_kept { (whole.start - 1, whole.end - 1) } else { (whole.start, whole.end) };
            cuts.extend(is_new.then(|| tokens[first].span.to(tokens[last].span)));
            has_kept |= !is_new;
        }
    }
    cuts.sort_by_key(|it: &Span| it.start);
    cuts.dedup_by(|inner, outer| inner.start < outer.end);
    applied(sql, cuts.into_iter().map(|it| (it, "")))
}
