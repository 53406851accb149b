//! What differs outside any query: settings, overrides, functions, and the hooks of a whole run.

use std::collections::BTreeSet;

use lineage_core::{Definition, Mark, MarkKind, NodeInfo, NodeKind, Project};
use lineage_engine::Workspace;

use super::types::{Category, NodeChange};

/// The marks that only one side has, if both have been marked.
fn unshared<'a>(old: &'a Definition, new: &'a Definition) -> Vec<&'a Mark> {
    let both = old.build.marks.as_deref().zip(new.build.marks.as_deref());
    both.map(|(was, is)| differing(was, is)).unwrap_or_default()
}

fn differing<'a>(was: &'a [Mark], is: &'a [Mark]) -> Vec<&'a Mark> {
    let only_in = |own: &'a [Mark], other: &'a [Mark]| {
        own.iter().filter(move |mark| match mark.kind {
            _ if other.contains(mark) => false,
            // A new call is an edit to the SQL, and one side may not know a var's value.
            MarkKind::Function | MarkKind::Macro | MarkKind::Var => {
                other.iter().any(|it| (it.kind, &it.name) == (mark.kind, &mark.name))
            }
            _ => true,
        })
    };
    only_in(was, is).chain(only_in(is, was)).collect()
}

fn clause(Mark { kind, name, .. }: &Mark) -> Option<String> {
    Some(match kind {
        MarkKind::Setting => format!("its setting `{name}` has changed"),
        MarkKind::Override => format!("the macro `{name}`, which dbt builds it with, has changed"),
        MarkKind::Function => format!("the function `{name}`, which it calls, has changed"),
        MarkKind::Var => format!("the var `{name}` has changed"),
        MarkKind::Script if name.is_empty() => "its SQL has changed".into(),
        MarkKind::Script | MarkKind::Macro => format!("the macro `{name}` has changed"),
        MarkKind::Place | MarkKind::Schema | MarkKind::NamingMacro => return None,
    })
}

/// A clause for each thing that may give the node other data.
pub(super) fn edited(old: &Definition, new: &Definition) -> BTreeSet<String> {
    // Another materialization calls other macros, and is reported by itself.
    let counts = |it: &&Mark| {
        it.kind != MarkKind::Override || old.info.materialized == new.info.materialized
    };
    unshared(old, new).into_iter().filter(counts).filter_map(clause).collect()
}

fn is_elsewhere(old: &Definition, new: &Definition) -> bool {
    let tables = old.info.relation.as_ref().zip(new.info.relation.as_ref());
    tables.is_some_and(|(was, is)| was.qualifiers() != is.qualifiers())
}

/// Whether an edit has put the table in another schema or database, and not just another target.
/// An edit to a naming macro can be told only if the target is known to be the same.
pub(super) fn has_moved(old: &Definition, new: &Definition, is_same_target: bool) -> bool {
    let differs = |kind| unshared(old, new).iter().any(|it| it.kind == kind);
    is_elsewhere(old, new)
        && ((differs(MarkKind::Place) && differs(MarkKind::Schema))
            || (is_same_target && differs(MarkKind::NamingMacro)))
}

/// Whether the table's name differs only because a target of its own gives it another.
pub(super) fn is_named_by_target(old: &Definition, new: &Definition) -> bool {
    let names_it = |it: &&Mark| matches!(it.kind, MarkKind::Place | MarkKind::NamingMacro);
    let has_rule = new.build.marks.iter().flatten().any(|it| names_it(&it));
    is_elsewhere(old, new)
        && has_rule
        && old.build.marks.is_some()
        && !unshared(old, new).iter().any(names_it)
}

/// It says so if an edited macro may move tables in a way that two targets cannot show.
pub(super) fn naming_note(
    old: &Workspace,
    new: &Workspace,
    changes: &[NodeChange],
) -> Option<String> {
    let mut unmoved =
        changes.iter().filter(|it| !it.has_other_table && it.category == Category::Cosmetic);
    unmoved.find_map(|change| {
        let edited = unshared(old.definition(change.before?)?, new.definition(change.after?)?);
        let name = &edited.iter().find(|it| it.kind == MarkKind::NamingMacro)?.name;
        Some(format!(
            "The macro `{name}` has changed, and may move tables. If both versions are for the same \
            target, each table with a new schema has moved. If not, parse both for one target to see which."
        ))
    })
}

/// A change for each project's `on-run-start` and `on-run-end`, if they differ.
pub(super) fn of_run_hooks(old: &Workspace, new: &Workspace) -> Vec<NodeChange> {
    fn hooks(project: &Project) -> &[(String, Vec<Mark>)] {
        project.templates.as_ref().map_or(&[], |it| &it.run_hooks)
    }
    let mut changes = Vec::new();
    for project in new.projects() {
        let earlier = old.projects().iter().filter(|it| it.name == project.name).flat_map(hooks);
        for ((kind, is), (_, was)) in hooks(project).iter().zip(earlier) {
            let reasons = BTreeSet::from_iter(differing(was, is).into_iter().filter_map(clause));
            let info = NodeInfo {
                id: format!("operation.{}.{kind}", project.name),
                kind: NodeKind::Operation,
                name: kind.clone(),
                label: kind.clone(),
                file: Some(lineage_dbt::PROJECT_FILE.into()),
                ..NodeInfo::default()
            };
            changes.extend((!reasons.is_empty()).then(|| NodeChange {
                reasons: reasons.into_iter().collect(),
                ..NodeChange::new(info, Category::Breaking)
            }));
        }
    }
    changes
}
