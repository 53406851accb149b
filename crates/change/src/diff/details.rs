//! Says what changed in a model's SQL: its filters and joins, and the steps of each redefined column.

use indexmap::IndexSet;
use itertools::{EitherOrBoth, Itertools};
use lineage_edit::has_word;
use lineage_sql::Name;

use super::types::{FilterChange, NodeChange, Rewrite};
use super::version::Version;
use crate::derived::{Derived, End, Filter};
use crate::origins::last_name;
use crate::shape::dotted;

pub(super) fn add(versions: [Version; 2], change: &mut NodeChange) {
    let derive = |version: Version<'_>, sql| Derived::new(version.workspace, version.node, sql);
    let [old, new] = [0, 1].map(|at| {
        Vec::from_iter(
            versions[at]
                .queries()
                .into_iter()
                .filter_map(|(condition, sql)| Some((condition, derive(versions[at], sql)?))),
        )
    });
    if old.is_empty() || new.is_empty() {
        return;
    }
    if change.changes_rows {
        change.filters = changed_filters(filters(&old), filters(&new));
    }
    if change.changes_rows && change.filters.is_empty() && change.redefined.is_empty() {
        // A window's frame and IGNORE NULLS count among the rows, though they are part of a column.
        let recipe = |query: &Derived, name: &Name| {
            let steps = query.recipe(query.column(name)?);
            Some(Vec::from_iter(steps.into_iter().filter(|it| has_word(it, "over"))))
        };
        let names = new[0].1.derivation.columns.iter().map(|(name, _)| name);
        let differs = |name: &&Name| {
            recipe(&old[0].1, name).zip(recipe(&new[0].1, name)).is_some_and(|(was, is)| was != is)
        };
        change.redefined.extend(names.filter(differs).map(Name::to_string));
    }
    let mut orphans = Vec::new();
    for column in &change.redefined {
        let [was, is] = [(&old, versions[0]), (&new, versions[1])].map(|(all, version)| {
            IndexSet::<_>::from_iter(all.iter().flat_map(|(_, it)| steps(it, version, column)))
        });
        let differing = |own: &IndexSet<Step>, other: &IndexSet<Step>| {
            Vec::from_iter(
                own.iter().filter(|it| other.iter().all(|theirs| theirs.key != it.key)).cloned(),
            )
        };
        let (was, is) = (differing(&was, &is), differing(&is, &was));
        if change.is_edited && has_only_lost_sources(&was, &is, versions[1]) {
            orphans.push(column.clone());
            continue;
        }
        // Where an expression has changed, the columns that it names go without saying. Another
        // redefined column is told in its own place.
        let has_expressions = was.iter().chain(&is).any(|it| it.source.is_none());
        let is_told = |it: &&Step, other: &[Step]| {
            let is_paired = other.iter().any(|own| own.name == it.name && !own.is_result);
            it.is_result
                || (!change.redefined.iter().any(|own| own != column && *own == it.name)
                    && (!has_expressions || it.source.is_none() || is_paired))
        };
        let [was, is] = [(&was, &is), (&is, &was)]
            .map(|(all, other)| Vec::from_iter(all.iter().filter(|it| is_told(it, other))));
        for name in is.iter().chain(&was).map(|it| &it.name).unique() {
            let [before, after] = [&was, &is]
                .map(|all| all.iter().filter(|it| it.name == *name).map(|it| it.text.clone()));
            let pairs = before.zip_longest(after).map(EitherOrBoth::left_and_right);
            change.rewrites.extend(pairs.map(|(before, after)| Rewrite {
                column: column.clone(),
                step: name.clone(),
                before,
                after,
            }));
        }
    }
    change.redefined.retain(|it| !orphans.contains(it));
}

/// A column that has lost its source seems to have another expression, though nobody touched it.
fn has_only_lost_sources(was: &[Step], is: &[Step], after: Version) -> bool {
    let is_lost = |step: &Step| {
        step.source.as_ref().is_some_and(|(id, name)| {
            let parent = after.workspace.lineage().find_node(id);
            parent.is_none_or(|it| {
                after.workspace.schema(it).columns.iter().all(|it| it.name != *name)
            })
        })
    };
    let names_lost = |step: &Step| {
        let name = Name::new(last_name(&step.text));
        step.source.is_none() && was.iter().flat_map(|it| &it.source).any(|it| it.1 == name)
    };
    !was.is_empty() && was.iter().all(is_lost) && is.iter().all(names_lost)
}

/// Each with the condition of the first branch that has it.
fn filters<'a>(queries: &[(Option<&'a str>, Derived)]) -> Vec<(Filter, Option<&'a str>)> {
    let mut found: Vec<(Filter, Option<&str>)> = Vec::new();
    for (condition, query) in queries {
        let mut own =
            query.filters(query.derivation.row_sets_behind([query.derivation.rows], false));
        own.extend(query.groupings());
        own.retain(|it| found.iter().all(|(known, _)| known.key != it.key));
        found.extend(own.into_iter().map(|it| (it, *condition)));
    }
    found
}

fn changed_filters(
    mut old: Vec<(Filter, Option<&str>)>,
    mut new: Vec<(Filter, Option<&str>)>,
) -> Vec<FilterChange> {
    new.retain(|(own, condition)| {
        old.iter()
            .position(|it| (&it.0.key, &it.1) == (&own.key, condition))
            .map(|at| old.remove(at))
            .is_none()
    });
    // Two filters are versions of one if they start with the same table or column.
    let subject = |it: &Filter| {
        let first =
            it.key.split(' ').nth(it.clause.split(' ').count()).filter(|_| it.noun() != "grouping");
        (it.noun(), first.map(String::from))
    };
    let mut found = Vec::new();
    for (after, condition) in new {
        let before =
            old.iter().position(|(it, _)| subject(it) == subject(&after)).map(|at| old.remove(at));
        // Only what its names mean has changed, and two equal lines would not show that.
        let reads_the_same = |(it, when): &(Filter, Option<&str>)| {
            (it.clause, &it.expression, *when) == (after.clause, &after.expression, condition)
        };
        if before.as_ref().is_some_and(reads_the_same) {
            continue;
        }
        found.push(FilterChange {
            before: before.map(|(it, _)| it),
            after: Some(after),
            condition: condition.map(Into::into),
        });
    }
    found.extend(old.into_iter().map(|(it, condition)| FilterChange {
        before: Some(it),
        after: None,
        condition: condition.map(Into::into),
    }));
    found
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Step {
    name: String,
    text: String,
    key: String,
    /// The parent's id and its column, if the step only names that.
    source: Option<(String, Name)>,
    /// It is the last step.
    is_result: bool,
}

/// The steps of a column within its own model.
fn steps(query: &Derived, version: Version, column: &str) -> Vec<Step> {
    let start =
        query.column(&Name::new(column)).map(|it| (column.to_owned(), (it, Vec::new()), true));
    let (mut waiting, mut seen, mut found) =
        (Vec::from_iter(start), IndexSet::<_>::new(), Vec::new());
    while let Some((name, part, is_result)) = waiting.pop() {
        for end in query.ends(part, &mut IndexSet::new()) {
            let (text, key, source) = match end {
                End::Column(parent, path) => {
                    let info = &version.workspace.lineage().node(parent).info;
                    let text = format!("{}.{}", info.label, dotted(&path));
                    let key = format!("{is_result} {name} {text}").to_lowercase();
                    (text, key, path.first().map(|it| (info.id.clone(), it.clone())))
                }
                End::Step(own) if seen.insert(own.clone()) => {
                    let named =
                        |(span, part)| (last_name(&query.written(span)).to_owned(), part, false);
                    waiting.extend(query.references(&own).into_iter().rev().map(named));
                    (query.text(&own), query.key(own.span), None)
                }
                End::Step(_) => continue,
            };
            found.push(Step { name: name.clone(), text, key, source, is_result });
        }
    }
    found
}
