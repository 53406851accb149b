//! Compares the measures, dimensions, entities and metrics of dbt's semantic layer.

use lineage_core::{Definition, NodeId, NodeKind};
use lineage_edit::{applied, occurrences};
use lineage_engine::Workspace;

use super::types::{Category, NodeChange, Rewrite};
use super::version::Version;

/// `models` are the changes to the tables that the layer stands on.
pub(super) fn compare(old: &Workspace, new: &Workspace, models: &[NodeChange]) -> Vec<NodeChange> {
    let same =
        |own: Version, other| version(other, other.lineage().find_node(&own.definition.info.id)?);
    let all = |workspace| {
        Vec::from_iter(
            Workspace::lineage(workspace).node_ids().filter_map(|it| version(workspace, it)),
        )
    };
    let gone = all(old)
        .into_iter()
        .filter(|&it| same(it, new).is_none())
        .map(|it| it.change(Category::Removed));
    let others = all(new).into_iter().filter_map(|after| match same(after, old) {
        Some(before) => between(before, after, models),
        None => Some(after.change(Category::Added)),
    });
    others.chain(gone).collect()
}

fn version(workspace: &Workspace, node: NodeId) -> Option<Version<'_>> {
    let is_wanted =
        |it: &&Definition| matches!(it.info.kind, NodeKind::SemanticModel | NodeKind::Metric);
    Some(Version {
        workspace,
        node,
        definition: workspace.definition(node).filter(is_wanted)?,
        rendered: None,
    })
}

fn between(before: Version, after: Version, models: &[NodeChange]) -> Option<NodeChange> {
    let (old, new) = (before.definition, after.definition);
    let mut change = NodeChange { before: Some(before.node), ..after.change(Category::Breaking) };
    let parents = Vec::from_iter(models.iter().filter(|it| new.parents.contains(&it.info.id)));
    let is_on_same_model = old.parents == new.parents
        || parents.iter().any(|it| it.from.as_ref() == old.parents.first());
    if new.info.kind == NodeKind::SemanticModel && !is_on_same_model {
        change.changes_rows = true;
        change.reasons.push("it describes another model".into());
    }
    let (was, is) = (&old.build.semantics, &new.build.semantics);
    // An earlier release stored only the SQL that stands for the definitions.
    if was.is_empty() != is.is_empty() {
        let has_other_sql = before.sql().zip(after.sql()).is_some_and(|(old, new)| old != new);
        change.changes_rows |= has_other_sql;
        change.reasons.extend(has_other_sql.then(|| "its definition has changed".into()));
        return change.changes_rows.then_some(change);
    }
    let renamed = |text: &str| {
        let renames = parents.iter().flat_map(|it| &it.renamed);
        let mut edits =
            Vec::from_iter(renames.flat_map(|(from, to)| {
                occurrences(text, from).into_iter().map(move |it| (it, &**to))
            }));
        edits.sort_by_key(|(span, _)| span.start);
        applied(text, edits)
    };
    // An entity and a measure may share a name.
    let texts = |all: &'_ [(String, String)], name: &str| {
        Vec::from_iter(all.iter().filter(|it| it.0 == name).map(|it| it.1.clone())).join("; ")
    };
    for name in itertools::Itertools::unique(is.iter().chain(was).map(|(name, _)| name)) {
        match [was, is].map(|it| texts(it, name)) {
            [old, _] if old.is_empty() => change.added.push(name.clone()),
            [_, new] if new.is_empty() => change.removed.push(name.clone()),
            [old, new] if old == new || renamed(&old) == new => {}
            [old, new] => {
                change.redefined.push(name.clone());
                change.rewrites.push(Rewrite {
                    column: name.clone(),
                    step: name.clone(),
                    before: Some(old),
                    after: Some(new),
                });
            }
        }
    }
    if !change.alters_what_was_there() {
        change.category = Category::NonBreaking;
    }
    (change.alters_what_was_there() || !change.added.is_empty()).then_some(change)
}
