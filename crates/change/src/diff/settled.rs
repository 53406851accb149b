//! The unit tests and contracts that settle which columns a model must have.

use lineage_core::{Definition, NodeId, UnitTestRows, text};
use lineage_edit::{Location, has_word};
use lineage_engine::Workspace;

use super::types::{Break, Diff, NodeChange, Reached};
use crate::origins::last_name;

pub(super) fn add(new: &Workspace, diff: &mut Diff) {
    let lineage = new.lineage();
    for (change, node) in diff.changes.iter().filter_map(|it| Some((it, it.after?))) {
        let Some(definition) = new.definition(node) else { continue };
        let at =
            |file: Option<&String>| Some(Location::from_file(&lineage.node(node).project, file?));
        if let Some(reason) = broken_contract(new, node, definition, change)
            .filter(|_| diff.breaks.iter().all(|it| it.id != change.info.id))
        {
            diff.breaks.push(Break::new(
                lineage,
                node,
                reason,
                at(definition.build.properties.as_ref()),
            ));
        }
        let lost = Vec::from_iter(change.lost_names());
        for rows in &definition.build.unit_tests {
            let Some((test, is_own)) = unit_test(new, node, rows) else { continue };
            let (id, label) = (&lineage.node(test).info.id, &change.info.label);
            let is_in_rows =
                |name: &&String| rows.columns.iter().any(|it| text::eq_ignore_case(it, name));
            let reason = match (
                lost.iter().copied().find(is_in_rows),
                change.redefined.iter().find(is_in_rows),
            ) {
                _ if diff.breaks.iter().any(|it| it.id == *id) => continue,
                (Some(column), _) => {
                    let reason = format!(
                        "its fixture rows include `{column}`, which `{label}` no longer has"
                    );
                    diff.breaks.push(Break::new(lineage, test, reason, at(Some(&rows.file))));
                    continue;
                }
                // A unit test has its own rows in the place of a parent's data.
                _ if !is_own || diff.reached.iter().any(|it| it.node.info.id == *id) => continue,
                (None, Some(column)) => {
                    format!("it expects values of `{label}.{column}`, which is redefined")
                }
                _ if change.changes_rows => {
                    format!("it expects the rows of `{label}`, which may change")
                }
                _ => continue,
            };
            diff.reached.push(Reached::new(lineage, test, reason));
        }
    }
}

/// The test that has these rows, and whether it tests this very node.
fn unit_test(workspace: &Workspace, node: NodeId, rows: &UnitTestRows) -> Option<(NodeId, bool)> {
    let (graph, lineage) = (workspace.graph(), workspace.lineage());
    let is_it = |it: &NodeId| {
        let id = &lineage.node(*it).info.id;
        id.starts_with("unit_test.") && id.splitn(4, '.').last() == Some(&rows.test)
    };
    let of = |model: NodeId| graph.children(model).map(|it| it.child).find(is_it);
    of(node)
        .map(|it| (it, true))
        .or_else(|| graph.children(node).find_map(|it| of(it.child)).map(|it| (it, false)))
}

fn broken_contract(
    workspace: &Workspace,
    node: NodeId,
    definition: &Definition,
    change: &NodeChange,
) -> Option<String> {
    let schema = workspace.schema(node);
    let has_other_columns = change.added.len() + change.removed.len() + change.renamed.len() > 0;
    (definition.build.has_contract && schema.complete && has_other_columns).then_some(())?;
    // A contract lists a struct's fields as `a.b`.
    let promised = Vec::from_iter(definition.documented.iter().map(|it| {
        if it.quoted { &it.name } else { it.name.split('.').next().unwrap_or_default() }
    }));
    let own = Vec::from_iter(schema.columns.iter().map(|it| it.name.as_str()));
    let lacking = |all: &[&str], others: &[&str]| {
        let is_same = |a: &str, b: &str| {
            text::eq_ignore_case(a.trim_matches(['"', '`']), b.trim_matches(['"', '`']))
        };
        all.iter()
            .find(|it| !others.iter().any(|other| is_same(it, other)))
            .map(ToString::to_string)
    };
    let missing = lacking(&promised, &own)
        .map(|it| format!("its enforced contract has `{it}`, and its SQL does not"));
    let is_promised = |path: &str| {
        let (column, field) = (path.split('.').next().unwrap_or_default(), last_name(path));
        definition.documented.iter().any(|it| {
            let types_it = || has_word(it.data_type.as_deref().unwrap_or_default(), field);
            text::eq_ignore_case(&it.name, path)
                || (text::eq_ignore_case(&it.name, column) && types_it())
        })
    };
    missing.or_else(|| {
        let field = || {
            change.added.iter().find(|it| !own.contains(&it.as_str()) && !is_promised(it)).cloned()
        };
        let extra = lacking(&own, &promised).or_else(field)?;
        Some(format!("its SQL has `{extra}`, and its enforced contract does not"))
    })
}
