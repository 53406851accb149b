//! The unit tests and contracts that settle which columns a model must have.

use lineage_core::{NodeId, UnitTestRows, text};
use lineage_edit::{Location, has_word};
use lineage_engine::Workspace;
use rustc_hash::FxHashMap;

use super::types::{Break, Diff, Reached};
use crate::ProjectVersion;
use crate::columns::column_named;
use crate::origins::last_name;

pub(super) fn add_contracts(old: &Workspace, after: &ProjectVersion, diff: &mut Diff) {
    let (new, lineage) = (&after.workspace, after.workspace.lineage());
    let changes = FxHashMap::from_iter(diff.changes.iter().filter_map(|it| Some((it.after?, it))));
    for node in after.reached() {
        let Some(definition) = new.definition(node).filter(|it| it.build.has_contract) else {
            continue;
        };
        let change = changes.get(&node);
        let has_other_columns =
            change.is_some_and(|it| it.added.len() + it.removed.len() + it.renamed.len() > 0);
        // What did not fit before either may only be beyond our understanding.
        let did_fit = || {
            let before = old.lineage().find_node(&definition.info.id);
            before.is_some_and(|it| broken_contract(old, it, &[]).is_none())
        };
        if let Some(reason) = broken_contract(new, node, change.map_or(&[], |it| &it.added))
            && (has_other_columns || did_fit())
            && diff.breaks.iter().all(|it| it.id != lineage.node(node).info.id)
        {
            let file = definition.build.properties.as_ref();
            let location = file.map(|it| Location::from_file(&lineage.node(node).project, it));
            diff.breaks.push(Break::new(lineage, node, reason, location));
        }
    }
}

/// The unit tests whose rows have gained a column that their model's SQL does not have.
pub(super) fn add_edited_fixtures(old: &Workspace, after: &ProjectVersion, diff: &mut Diff) {
    let (new, lineage) = (&after.workspace, after.workspace.lineage());
    for node in after.reached() {
        let Some(model) = new.definition(node).filter(|it| it.code().is_some()) else { continue };
        let earlier = old.lineage().find_node(&model.info.id).and_then(|it| old.definition(it));
        let earlier = earlier.map_or(&[][..], |it| &it.build.unit_tests);
        for rows in model.build.unit_tests.iter().filter(|it| !it.may_have_other_columns) {
            let is_wrong = |name: &&String| {
                earlier.iter().all(|it| it.test != rows.test || !it.columns.contains(name))
                    && lineage.node(node).columns_complete
                    && column_named(new.graph(), node, name.trim_matches(['"', '`'])).is_none()
            };
            if let Some(column) = rows.columns.iter().find(is_wrong)
                && let Some((test, _)) = unit_test(new, node, rows)
                && diff.breaks.iter().all(|it| it.id != lineage.node(test).info.id)
            {
                let label = &model.info.label;
                let reason =
                    format!("its fixture rows include `{column}`, which `{label}` does not have");
                let location = Location::from_file(&lineage.node(node).project, &rows.file);
                diff.breaks.push(Break::new(lineage, test, reason, Some(location)));
            }
        }
    }
}

/// The unit tests that have rows for what has changed in a model.
pub(super) fn add_unit_tests(new: &Workspace, diff: &mut Diff) {
    let lineage = new.lineage();
    for (change, node) in diff.changes.iter().filter_map(|it| Some((it, it.after?))) {
        let Some(definition) = new.definition(node) else { continue };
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
                    let location = Location::from_file(&lineage.node(node).project, &rows.file);
                    diff.breaks.push(Break::new(lineage, test, reason, Some(location)));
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

/// `added` are its new columns and fields.
fn broken_contract(workspace: &Workspace, node: NodeId, added: &[String]) -> Option<String> {
    let definition = workspace.definition(node).filter(|it| it.build.has_contract)?;
    let schema = Some(workspace.schema(node)).filter(|it| it.complete)?;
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
        let field =
            || added.iter().find(|it| !own.contains(&it.as_str()) && !is_promised(it)).cloned();
        let extra = lacking(&own, &promised).or_else(field)?;
        Some(format!("its SQL has `{extra}`, and its enforced contract does not"))
    })
}
